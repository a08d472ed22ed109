# Two-token names, each token shared by four entities.
recipe: composition
set: {phi: 12.6, name_sharing: 4, steps: 5000}
ships: weights
