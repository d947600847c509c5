site_name: mlopt
theme: readthedocs
validation:
  anchors: warn
nav:
  - index.md
  - worked-example.md
  - from-scikit-learn.md
  - Methods:
      - clustering.md
      - least-squares.md
      - linear-models.md
      - direct-search.md
      - gradient-methods.md
      - constraints.md
  - using.md
  - large-data.md
  - api.md
  - benchmarks.md
  - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warnings: false }
            heading_level: 3
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_source: false
