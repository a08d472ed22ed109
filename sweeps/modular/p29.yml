# The model at the paper's modulus, which chapters 4 and 5 take apart.
recipe: modular-p29
seeds: [0, 1, 2]
ships: weights
