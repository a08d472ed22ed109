format: jb-book
root: book/index.ipynb
parts:
  - caption: Learning to grok
    chapters:
      - file: book/01_task_construction.ipynb
      - file: book/02_phase_transitions.ipynb
      - file: book/03_shot_scaling.ipynb
      - file: book/04_skill_decomposition.ipynb
      - file: book/05_circle_of_circles.ipynb
  - caption: Implicit reasoning
    chapters:
      - file: book/06_implicit_reasoning.ipynb
      - file: book/07_reasoning_circuits.ipynb
  - caption: Verdicts
    chapters:
      - file: book/scorecard.ipynb
  - caption: Guide
    chapters:
      - file: book/guide/rerun
      - file: book/guide/recipes
      - file: book/guide/sweeps
      - file: book/guide/library
      - file: book/guide/performance
      - file: book/guide/contributing
