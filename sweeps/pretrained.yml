# Two language models on both families of tasks, as they come and with the task named. These records ship.
recipe: pretrained
grid:
  model: [HuggingFaceTB/SmolLM2-135M, openai-community/gpt2]
  family: [pos, bitwise]
  condition: [plain, named]
