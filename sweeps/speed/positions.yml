# The modular recipe with the paper's positions: slower rotation and no role embedding.
recipe: modular
set: {roles: 0, rotary_speed: 1}
seeds: 3
