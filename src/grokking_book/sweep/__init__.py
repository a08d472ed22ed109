"""Many runs from one file, on local cores or on Slurm."""

from .manage import describe, retrain, run_sweep
from .plan import Sweep, read_sweep
from .table import export

__all__ = ["Sweep", "describe", "export", "read_sweep", "retrain", "run_sweep"]
