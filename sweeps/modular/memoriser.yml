# Its control: too few tasks to generalise from.
recipe: modular-p29
set: {n_tasks: 4, examples: 16, snapshots: []}
ships: weights
