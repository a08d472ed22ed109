title: The Grokking Book
author: The grokking-book contributors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, venv, reruns, src, tests]
execute:
  execute_notebooks: "off"  # papermill executes the chapters before the site is built
sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  recursive_update: true
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []  # otherwise the menu does not open on a phone
    myst_heading_anchors: 3
    nb_render_markdown_format: myst  # so that tables in outputs are rendered
    nb_merge_streams: true
