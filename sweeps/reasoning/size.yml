# Twice the world, for as many epochs.
recipe: composition
set: {n_entities: 160, steps: 18000}
