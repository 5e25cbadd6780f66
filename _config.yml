title: Tensor Recipes
author: the Tensor Recipes authors
copyright: "2026"
logo: book/_static/logo.svg
exclude_patterns:
  [".*", "**/.*", _build, README.md, benchmarks, dist, node_modules, src, tests, book/recipe-template.ipynb]

execute:
  # The site shows the stored outputs; `tensor-recipes check` is what proves them.
  execute_notebooks: "off"

parse:
  # Recipes must read the same in JupyterLab and on GitHub. Definition lists are for the indexes.
  myst_enable_extensions: [deflist]

html:
  favicon: book/_static/logo.svg

sphinx:
  extra_extensions: [tensor_recipes.publishing.extension]
  config:
    language: en
    # Anything else in a clone, such as a virtual environment or the reader's notes, is no page.
    include_patterns: ["book/**", "notebooks/**"]
    html_title: Tensor Recipes
    html_static_path: [book/_static]
    html_css_files: [site.css, search.css]
    html_js_files: [language.js, site.js, [search/forms.js, {type: module}]]
    html_use_index: false
    templates_path: [book/_templates]
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the drawing code
    nb_code_prompt_hide: Hide the drawing code
    nb_merge_streams: true
    # Stored errors are one message with no frames, and Keras colours its messages.
    nb_render_error_lexer: myst-ansi
    # Curly quotes and dashes would spoil the error messages and flags that the prose names.
    smartquotes: false
    html_theme_options:
      logo: {text: Tensor Recipes, alt_text: ""}
      search_bar_text: Paste an error, or describe the problem
      toc_title: On this page
      article_header_end: [language-switch.html, article-header-buttons.html]
      home_page_in_toc: false
      use_download_button: false
      use_fullscreen_button: false
      # With anything here, the menu does not open on a phone.
      navbar_persistent: []
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
      extra_footer: The code is free to copy, under the MIT license.
