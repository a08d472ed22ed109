# Chapter 9's model on both families of tasks, as it comes and with the task named. These records ship.
recipe: pretrained
set:
  model: HuggingFaceTB/SmolLM2-360M-Instruct
  vocabulary: ambiguous
  shots: [1, 2, 4]
  n_prompts: 100
  seed: 10
grid:
  family: [pos, bitwise]
  condition: [plain, named]
