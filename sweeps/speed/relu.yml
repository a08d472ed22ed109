# The modular recipe with the paper's kind of MLP, and as many weights.
recipe: modular
set: {mlp: relu, mlp_ratio: 3}
seeds: 3
