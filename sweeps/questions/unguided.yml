# The same with no curriculum, at the modulus where that trains.
recipe: modular-plain
set: {batch: 64, watch: clocks, steps: 5000, evaluations: 50}
grid:
  task_rule: [random, rectangle]
  balanced: [false, true]
seeds: [0, 1, 2]
reseed_data: true
