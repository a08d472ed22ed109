# The model with no curriculum that the chapters open.
recipe: modular-plain
ships: weights
