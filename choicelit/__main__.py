from choicelit.cli import main

main()
