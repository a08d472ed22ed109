# The rectangle rule and balanced batches, with the curriculum. The embeddings' clocks are watched as they form.
recipe: modular-phase
set: {n_tasks: 32, batch: 64, watch: clocks, evaluations: 40}
grid:
  task_rule: [random, rectangle]
  balanced: [false, true]
seeds: [0, 1, 2]
reseed_data: true
