# The four-block model with a curriculum of sums.
recipe: modular-sums
ships: weights
