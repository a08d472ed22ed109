# Comparison with fewer and with more inferred facts.
recipe: comparison
grid: {phi: [3.6, 12.6]}
