# Composition with fewer and with more inferred facts.
recipe: composition
grid: {phi: [3.6, 12.6]}
