# The 2-block encoder that generalises, on the first draw of tasks whose four tested ones have no b = 0.
recipe: modular-phase
set: {watch: tasks, evaluations: 4, depth: 2, data_seed: 1}
seeds: [0, 1, 2]
