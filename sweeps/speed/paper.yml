# The paper's optimiser, architecture and batches at the size of the modular recipe, with twice
# its steps. The learning rate rises as the width falls, and the weight decay falls to match.
recipe: modular-paper
set: {p: 23, n_tasks: 320, alpha: 0.8, examples: 16, width: 96, mlp_ratio: 3, batch: 48, steps: 4800,
      warmup: 240, lr: 8e-4, weight_decay: 0.375, evaluations: 24, eval_size: 128, snapshots: []}
seeds: 3
