"""The commands that make many runs side by side."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .common import Device, Fresh, Jobs


def sweep(
    file: Annotated[Path, Argument(help="A YAML file with recipe, from, set, grid, seeds and slurm.")],
    jobs: Jobs = None,
    slurm: Annotated[bool, Option("--slurm", help="Submit a job array, and wait for it.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and estimate their time.")] = False,
    csv: Annotated[Path | None, Option(help="Where the results go. Default: FILE's name with .csv, here.")] = None,
    fresh: Fresh = False,
    device: Device = "auto",
) -> None:
    """Train every run of a grid that is not stored, and export the results."""
    from ..sweep import describe, read_sweep, run_sweep

    plan = read_sweep(file)
    if dry_run:
        print(describe(plan, jobs, device, fresh))
        return
    table = csv or Path(f"{file.stem}.csv")
    failed = run_sweep(plan, table, jobs=jobs, slurm=slurm, device=device, fresh=fresh)
    print(table)
    raise typer.Exit(1 if failed else 0)


def retrain(
    keys: Annotated[
        list[str], Argument(metavar="KEY...", help="Keys as the book prints them, recipes, FILE.py:NAME or folders.")
    ],
    jobs: Jobs = None,
    device: Device = "auto",
) -> None:
    """Train the runs behind a figure or a claim again, and print where the new ones are."""
    from .. import sweep

    paths = sweep.retrain(keys, jobs, device).values()
    for path in filter(None, paths):
        print(path)
    raise typer.Exit(0 if all(paths) else 1)


def ship(
    jobs: Jobs = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would be made and removed.")] = False,
    device: Device = "auto",
) -> None:
    """Make the package's runs exactly those that the papers declare (for contributors)."""
    from ..sweep.shipping import ship_declared

    raise typer.Exit(0 if ship_declared(jobs, device, dry_run) else 1)
