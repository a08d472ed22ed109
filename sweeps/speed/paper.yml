# The paper's optimiser, architecture and batches at the size of the modular recipe, with three times
# its steps. The learning rate rises as the width falls, and the weight decay falls to match.
recipe: modular-paper
set: {p: 13, n_tasks: 128, alpha: 0.85, examples: 16, width: 64, batch: 48, steps: 9000, warmup: 450,
      lr: 1.2e-3, weight_decay: 0.25, evaluations: 30, snapshots: []}
