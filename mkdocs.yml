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
nav:
  - Quick start: index.md
  - Using it:
      - Records and slates: records.md
      - Choosing a tuning: tunings.md
      - Curves and embeddings: curves.md
      - Known prices and costs: prices.md
      - Serving: serving.md
      - Embedding in C and C++: embedding.md
      - The command line: cli.md
      - Offline evaluation: offline.md
      - Long logs and many machines: scaling.md
      - Migrating: migrating.md
  - Beyond one reward:
      - Preferences: preferences.md
      - Outcomes and assortments: choices.md
      - MDPs: mdp.md
      - Infinite arm sets: regions.md
  - Benchmarks:
      - Speed: speed.md
      - The field: field.md
      - Simulation: simulation.md
  - Reference:
      - API: api.md
      - The maths: maths.md
      - Developing: developing.md
