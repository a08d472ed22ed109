# The control for the attention-only models.
recipe: modular-phase
set: {heads: 4, mlp_ratio: 4, steps: 5000, evaluations: 25, watch: clocks}
seeds: [0, 1, 2]
