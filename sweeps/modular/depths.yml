# The diagram's top row at other depths.
recipe: modular-phase
grid:
  depth: [1, 4, 6]
  n_tasks: [8, 32, 128]
