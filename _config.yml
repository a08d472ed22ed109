title: The Grokking Book
author: The grokking-book contributors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, venv, reruns, src, tests]
execute:
  execute_notebooks: "off"  # papermill executes the chapters before the site is built
html:
  favicon: book/_static/favicon.svg
sphinx:
  local_extensions:
    dotted_search: book/_ext
    front_page: book/_ext
  recursive_update: true
  config:
    extensions:  # in full, to leave out Jupyter Book's sphinx_thebe, whose script fails on every page
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx.ext.intersphinx
      - sphinx_design
      - sphinx_book_theme
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - dotted_search
      - front_page
    html_static_path: [book/_static]
    html_css_files: [book.css, lesson.css, narrow.css]
    html_js_files: [narrow.js, print.js, search.js]
    html_context:
      default_mode: auto  # light or dark, as the reader's system is
    html_theme_options:
      navbar_persistent: []  # otherwise the menu does not open on a phone
    highlight_language: none  # a block with no language is a command or an output
    myst_heading_anchors: 3
    nb_render_markdown_format: myst  # so that tables in outputs are rendered
    nb_merge_streams: true
    autodoc_default_options:
      members: true
      undoc-members: true
      exclude-members: model_config, kinds, experiments
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    add_module_names: false
    default_role: literal
repository:
  url: ""  # the one place for the address; `grokking-book stamp` copies it to the buttons and the notebooks
  branch: main
launch_buttons:
  colab_url: ""  # written by `grokking-book stamp`
