# More seeds for the cell of the two-block diagram that comes nearest to i.d. generalisation.
recipe: modular-phase
set: {n_tasks: 12}
seeds: [1, 2]
