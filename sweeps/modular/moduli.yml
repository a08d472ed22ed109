# The diagram's top row at another modulus.
recipe: modular-phase
grid:
  p: 7
  n_tasks: [4, 8, 12, 16, 32]
