# The phase diagram at the paper's depth.
recipe: modular-phase
set: {depth: 6}
grid:
  alpha: [0.9, 0.7, 0.5, 0.3]
  n_tasks: [4, 8, 12, 16, 32, 128]
