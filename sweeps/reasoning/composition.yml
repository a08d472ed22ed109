# The composition models that chapters 6 and 7 open.
recipe: composition
seeds: [0, 1, 2]
ships: weights
