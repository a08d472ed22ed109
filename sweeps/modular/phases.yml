# The phase diagram with two blocks.
recipe: modular-phase
grid:
  alpha: [0.9, 0.7, 0.5, 0.3]
  n_tasks: [4, 8, 12, 16, 32, 128]
