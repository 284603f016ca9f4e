"""The sorting rule, and its explanation, words, SQL and files."""
