# A small phase diagram with six blocks: when does a model stop memorising its tasks? These runs ship.
recipe: modular-phase
set: {depth: 6, seed: 10}
grid:
  n_tasks: [4, 16, 128]
  alpha: [0.3, 0.9]
