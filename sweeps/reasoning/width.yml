# Composition with a smaller and a larger model.
recipe: composition
grid: {width: [48, 96]}
