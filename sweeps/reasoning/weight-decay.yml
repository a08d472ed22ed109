# Composition with less weight decay.
recipe: composition
set: {weight_decay: 0.1}
