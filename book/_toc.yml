format: jb-book
root: index
parts:
  - caption: Chapters
    chapters:
      - file: notebooks/why_numeracy
      - file: notebooks/fermat_zero_shot
      - file: notebooks/fermat_audit
      - file: notebooks/fermat_protocol
      - file: notebooks/your_model
      - file: notebooks/chat_models
      - file: notebooks/fine_tuning
      - file: notebooks/testbed
      - file: notebooks/augmentation
      - file: notebooks/bootstrap
      - file: notebooks/pretraining
      - file: notebooks/digit_aggregation
      - file: notebooks/findings
      - file: notebooks/advice
  - caption: Do it yourself
    chapters:
      - file: start
      - file: notebooks/own_method
  - caption: Look closer
    chapters:
      - file: notebooks/explorer
      - file: notebooks/coverage
      - file: departures
      - file: glossary
      - file: references
  - caption: Manual
    chapters:
      - file: docs/evaluating
      - file: docs/dataframes
      - file: docs/problems
      - file: docs/harness
      - file: docs/training
      - file: docs/digits
      - file: docs/testbed
      - file: docs/bootstrapping
      - file: docs/pretraining
      - file: docs/scoring
      - file: docs/api
      - file: docs/rerunning
      - file: docs/sweeps
      - file: docs/data
      - file: docs/runs
      - file: docs/developing
