# Two blocks on the deep model's data, for comparing depths under wrong labels.
recipe: modular-deep
set: {depth: 2, steps: 2000}
seeds: [0, 1, 2]
ships: weights
