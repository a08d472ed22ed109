# Six blocks on few tasks, trained long past their best step for unseen tasks.
recipe: modular-phase
set: {depth: 6, n_tasks: 16, steps: 4500, evaluations: 30}
