"""What no paper owns: the model, hooks, training, stored runs and claims."""

from ..errors import DivergedError, InputError
from .activations import answers, hooks, patch, run_with_cache
from .analysis import by_label, collect, correlation, decodability, lens_ranks, pca, planted, probe, shuffled, states
from .book.claims import Finding, claims_of, final
from .book.criteria import Measure
from .book.experiments import Model, Parameters, Series
from .book.study import Paper, Study
from .config import ModelConfig, Recipe, RunConfig, Shape, TaskConfig, TrainConfig
from .model import Transformer
from .store.parents import start_from
from .store.run import Run
from .store.training import find_run, get_run
from .task import Batch, Task

__all__ = [
    "Batch",
    "DivergedError",
    "Finding",
    "InputError",
    "Measure",
    "Model",
    "ModelConfig",
    "Paper",
    "Parameters",
    "Recipe",
    "Run",
    "RunConfig",
    "Series",
    "Shape",
    "Study",
    "Task",
    "TaskConfig",
    "TrainConfig",
    "Transformer",
    "answers",
    "by_label",
    "claims_of",
    "collect",
    "correlation",
    "decodability",
    "final",
    "find_run",
    "get_run",
    "hooks",
    "lens_ranks",
    "patch",
    "pca",
    "planted",
    "probe",
    "run_with_cache",
    "shuffled",
    "start_from",
    "states",
]  # fmt: skip
