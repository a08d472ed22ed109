# Composition with the paper's optimiser.
recipe: composition
set: {optimizer: adamw}
