# The four-block model.
recipe: modular-deep
seeds: [0, 1, 2]
ships: weights
