# More seeds for the cells of the phase diagram that agree with neither neighbour.
recipe: modular-phase
grid: {n_tasks: 16, alpha: [0.7, 0.9]}
seeds: [1, 2]
