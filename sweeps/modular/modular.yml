# The everyday model.
recipe: modular
seeds: [0, 1, 2]
ships: weights
