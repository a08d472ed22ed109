# The top row with no curriculum, at the modulus where that trains.
recipe: modular-plain
grid:
  n_tasks: [4, 8, 12, 16, 32]
