# From the checkout: micromamba create -f environment.yml
name: numeracy
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c constraints.txt
      - -e .[dev]
