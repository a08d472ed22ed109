# The diagram's top row at other moduli.
recipe: modular-phase
grid:
  p: [7, 11]
  n_tasks: [4, 8, 12, 16, 32]
