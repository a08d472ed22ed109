# Its weights in attention alone, at four times the depth.
recipe: modular-phase
set: {heads: 4, mlp_ratio: 4, steps: 5000, evaluations: 25, watch: clocks, mlp: none, depth: 8}
seeds: [0, 1, 2]
