# Task encoding with six blocks, where a memoriser also solves unseen inputs.
recipe: modular-phase
set: {watch: tasks, evaluations: 4, depth: 6}
grid:
  n_tasks: [12, 128, 32]
seeds: [0, 1, 2]
