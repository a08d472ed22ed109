# Comparison with fewer inferred facts.
recipe: comparison
set: {phi: 3.6}
