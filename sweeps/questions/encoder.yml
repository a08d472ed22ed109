# Task encoding across the phase transition, with two blocks.
recipe: modular-phase
set: {watch: tasks, evaluations: 4}
grid:
  n_tasks: [4, 128, 8, 16, 32]
seeds: [0, 1, 2]
