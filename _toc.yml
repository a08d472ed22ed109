format: jb-book
root: book/index.ipynb
parts:
  - caption: Start here
    chapters:
      - file: book/00_the_model.ipynb
      - file: book/teachers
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
  - caption: Concept encoding
    chapters:
      - file: book/08_concept_encoding.ipynb
      - file: book/09_concepts_in_language_models.ipynb
  - caption: Beyond the papers
    chapters:
      - file: book/10_open_questions.ipynb
      - file: book/small_questions.ipynb
      - file: book/in_common.ipynb
  - caption: Look up
    chapters:
      - file: book/scorecard.ipynb
      - file: book/glossary
      - file: book/bibliography
  - caption: Guide
    chapters:
      - file: book/guide/rerun
      - file: book/guide/colab
      - file: book/guide/gpu
      - file: book/guide/recipes
      - file: book/guide/pretrained
      - file: book/guide/sweeps
      - file: book/your_own_task.ipynb
      - file: book/guide/export
      - file: book/guide/library
      - file: book/guide/settings
      - file: book/guide/architecture
      - file: book/guide/reference
      - file: book/guide/performance
      - file: book/guide/contributing
