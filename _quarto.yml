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
      - { href: 05_experiments.ipynb, text: "5. What holds up?" }
      - { href: guide/pricing.ipynb, text: "How to set a price" }
      - { href: guide/survey.ipynb, text: "How to test a survey" }
      - { href: guide/sorting.ipynb, text: "How to learn a rule" }
      - { href: experiments/reproduction.ipynb, text: "How to reproduce the results" }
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
      - section: Experiments
        contents:
          - experiments/runner.ipynb
          - experiments/choice.ipynb
          - experiments/iia.ipynb
          - experiments/mcda.ipynb
          - experiments/peers.ipynb
          - experiments/records.ipynb
          - experiments/tables.ipynb
          - experiments/figures.ipynb
          - experiments/estimates.ipynb
          - experiments/choice_claims.ipynb
          - experiments/iia_claims.ipynb
          - experiments/mcda_claims.ipynb
      - section: Shared parts
        contents: [saving.ipynb, errors.ipynb, display.ipynb, threads.ipynb, demo.ipynb, cli.ipynb, lazy.ipynb, apidoc.ipynb]
      - guide/limits.ipynb
      - guide/benchmarks.ipynb
      - guide/ledger.ipynb
