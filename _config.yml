title: numeracy
author: The numeracy maintainers
copyright: "2026"

execute:
  # `numeracy book` executes the notebooks with papermill first, so that nothing is ever cached.
  execute_notebooks: "off"
  stderr_output: remove

parse:
  myst_enable_extensions: [deflist, dollarmath]

sphinx:
  config:
    # Jupyter Book's own list, less what is unused. Its Thebe script throws an error on each page.
    extensions:
      - jupyter_book
      - myst_nb
      - numeracy.render.pages
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_external_toc
    html_context:
      default_mode: auto
    html_math_renderer: mathml
    # The address that "Get started" gives to git and pip.
    numeracy_repository: ""
    # So that the text between two prices is no formula.
    myst_dmath_allow_digits: false
    myst_dmath_allow_space: false
    myst_heading_anchors: 3
    nb_code_prompt_show: Show code
    nb_code_prompt_hide: Hide code
    html_theme_options:
      home_page_in_toc: true
      navbar_persistent: []
      use_download_button: false
