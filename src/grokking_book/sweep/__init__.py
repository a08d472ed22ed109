"""Many runs from one file, on local cores or on Slurm."""

from .manage import describe, export, run_sweep
from .plan import Sweep, read_sweep

__all__ = ["Sweep", "describe", "export", "read_sweep", "run_sweep"]
