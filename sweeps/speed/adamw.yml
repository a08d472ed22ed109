# The modular recipe with AdamW in place of Muon.
recipe: modular
set: {optimizer: adamw, lr: 3e-3}
seeds: 3
