# More seeds for the cells of the two-block diagram that lie on the threshold.
recipe: modular-phase
grid: {n_tasks: 16, alpha: [0.7, 0.9]}
seeds: [1, 2]
