format:
  html:
    theme: default
    css: styles.css
    toc: true
    html-math-method: mathml
    code-overflow: scroll
    grid:
      body-width: 900px

website:
  search: true
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - { href: index.ipynb, text: Quick start }
      - { href: 00_data.ipynb, text: "0. Choices as data" }
      - { href: 01_sda_model.ipynb, text: "1. Set-dependent aggregation" }
      - { href: 02_theory_checks.ipynb, text: "2. The theory, checked" }
      - { href: 03_iia_tests.ipynb, text: "3. Testing IIA" }
      - { href: 04_mcda_learners.ipynb, text: "4. Rules and values" }
      - { href: guide/pricing.ipynb, text: "How to set a price" }
      - { href: guide/survey.ipynb, text: "How to test a survey" }
      - { href: guide/sorting.ipynb, text: "How to learn a rule" }
      - guide/benchmarks.ipynb
      - section: Data
        contents: data/*.ipynb
      - section: Choice models
        contents: choice/*.ipynb
      - section: Theory
        contents: theory/*.ipynb
      - section: IIA
        contents: iia/*.ipynb
      - section: Sorting
        contents: mcda/*.ipynb
      - section: Shared parts
        contents: [saving.ipynb, errors.ipynb, display.ipynb, demo.ipynb, cli.ipynb, lazy.ipynb, apidoc.ipynb]
