# Composition with less and with more weight decay.
recipe: composition
grid: {weight_decay: [0.1, 0.6]}
