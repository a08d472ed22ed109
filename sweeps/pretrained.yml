# Two of chapter 9's models on both families of tasks, as they come and with the task named. These records ship.
recipe: pretrained
set:
  vocabulary: ambiguous
  seed: 3
grid:
  model: [HuggingFaceTB/SmolLM2-135M, openai-community/gpt2]
  family: [pos, bitwise]
  condition: [plain, named]
