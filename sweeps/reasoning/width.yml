# Composition with a smaller model.
recipe: composition
set: {width: 48}
