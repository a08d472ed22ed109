# Its weights in attention alone, at twice the width.
recipe: modular-phase
set: {heads: 4, mlp_ratio: 4, steps: 5000, evaluations: 25, watch: clocks, mlp: none, width: 128}
seeds: [0, 1, 2]
