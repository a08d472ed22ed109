# The modular recipe with the paper's MLP.
recipe: modular
set: {mlp: relu, mlp_ratio: 4}
