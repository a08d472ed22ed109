# The paper's own setting at three task counts, a GPU for each. Name your partition, and pass --slurm.
recipe: modular-paper
grid: {n_tasks: [128, 256, 512]}
slurm: {partition: gpu, gpus: 1, time: "8:00:00"}
