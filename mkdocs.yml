site_name: glb_fast
site_dir: build/site
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions:
  - tables
  - pymdownx.superfences
  - pymdownx.highlight
  - pymdownx.snippets:
      check_paths: true
  - toc:
      permalink: true
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_", "!^(starts|first_slots)$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Quick start: index.md
  - Tutorial: tutorial.md
  - Choose a learner:
      - Records and slates: records.md
      - Curves and embeddings: curves.md
      - Known prices and costs: prices.md
      - Large catalogues and batches: catalogues.md
      - Beyond one reward: beyond.md
      - Choosing a tuning: tunings.md
      - Coming from another library: migrating.md
  - Try it on a log:
      - The command line: cli.md
      - Long logs and many machines: scaling.md
  - Serve it:
      - The server and the loop: serving.md
      - Launching: launching.md
      - Operating: operating.md
      - In your own service: production.md
  - Embed it: embedding.md
  - Read the results: offline.md
  - Compare it:
      - Speed: speed.md
      - Learning: learning.md
      - Other algorithms: field.md
      - Simulation: simulation.md
  - Reference:
      - API: api.md
      - The maths: maths.md
      - Developing: developing.md
