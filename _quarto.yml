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
        contents:
          - auto: data/*.ipynb
          - section: Reading files
            contents: data/read/*.ipynb
          - section: Layouts
            contents: data/layouts/*.ipynb
          - section: Catalog
            contents: data/catalog/*.ipynb
      - section: Choice models
        contents:
          - auto: choice/*.ipynb
          - section: Logits
            contents: choice/logit/*.ipynb
          - section: Networks
            contents: choice/neural/*.ipynb
          - section: Evaluation
            contents: choice/evaluation/*.ipynb
          - section: Markets
            contents: choice/markets/*.ipynb
      - section: Theory
        contents: theory/*.ipynb
      - section: IIA
        contents:
          - auto: iia/*.ipynb
          - section: The exact test
            contents: iia/exact/*.ipynb
          - section: Repeated answers
            contents: iia/people/*.ipynb
          - section: The posterior
            contents: iia/bayes/*.ipynb
          - section: Diagnostics
            contents: iia/diagnostics/*.ipynb
      - section: Sorting
        contents:
          - auto: mcda/*.ipynb
          - section: Reading cases
            contents: mcda/read/*.ipynb
          - section: Rules
            contents: mcda/rules/*.ipynb
          - section: Learning a rule
            contents: mcda/learning/*.ipynb
          - section: Value functions
            contents: mcda/value/*.ipynb
      - section: Experiments
        contents:
          - experiments/runner.ipynb
          - experiments/records.ipynb
          - experiments/tables.ipynb
          - experiments/estimates.ipynb
          - section: Studies
            contents: experiments/studies/*.ipynb
          - section: Figures
            contents: experiments/figures/*.ipynb
          - section: Verdicts
            contents: experiments/verdicts/*.ipynb
      - section: Shared parts
        contents: [ragged.ipynb, saving.ipynb, errors.ipynb, display.ipynb, threads.ipynb, demo.ipynb, cli.ipynb, lazy.ipynb, apidoc.ipynb]
      - guide/limits.ipynb
      - guide/benchmarks.ipynb
      - guide/ledger.ipynb
