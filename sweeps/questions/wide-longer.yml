# The wide attention-only model for three times the steps, to tell slow from unable. No verdict rests on it.
recipe: modular-phase
set: {heads: 4, mlp_ratio: 4, steps: 15000, evaluations: 25, watch: clocks, mlp: none, width: 128}
seeds: [0, 1, 2]
