# The comparison models that chapters 6 and 7 open.
recipe: comparison
seeds: [0, 1, 2]
ships: weights
