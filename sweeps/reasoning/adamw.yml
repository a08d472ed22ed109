# Composition with the paper's optimiser, which needs more steps.
recipe: composition
set: {optimizer: adamw, steps: 22500}
