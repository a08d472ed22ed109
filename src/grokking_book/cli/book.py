"""The commands about the book itself."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from .common import Jobs, Json, named_once, report


def run(
    words: Annotated[
        list[str], Argument(metavar="CHAPTER [-p NAME VALUE]...", help="3, 03 or 03_shot_scaling, then any parameters.")
    ],
    file: Annotated[Path | None, Option("--file", "-f", help="A YAML file of parameters; -p overrides it.")] = None,
    out: Annotated[Path, Option(help="The folder for the .ipynb and .html.")] = Path("reruns"),
    dry_run: Annotated[bool, Option("--dry-run", help="List what would train, with the total time.")] = False,
    jobs: Jobs = None,
) -> None:
    """Execute a chapter with your own parameters."""
    from ..core.machine.capacity import JOBS, asked_jobs
    from ..yamlfile import read_mapping
    from .chapters import describe, rerun

    pairs, names = [], []
    while words:  # typer has no option that both repeats and takes two values
        word, *words = words
        if word not in ("-p", "--parameter"):
            names.append(word)
        elif len(words) < 2:
            raise InputError("-p takes a name and a value, as in: -p seed 1")
        else:
            pairs.append((words[0], words[1]))
            words = words[2:]
    if len(names) != 1:
        raise InputError(f"Expected one chapter, not {' '.join(names)!r}. Set parameters with -p NAME VALUE.")
    parameters = (read_mapping(file) if file else {}) | named_once(pairs)
    if dry_run:
        print(describe(names[0], parameters))
        return
    if jobs := jobs or asked_jobs():
        os.environ[JOBS] = str(jobs)  # for the chapter's kernel
    for path in rerun(names[0], parameters, out):
        print(path)


def claims(as_json: Json = False) -> None:
    """Judge every claim on the stored runs."""
    from ..catalogue import verdicts

    results = verdicts()
    text = "\n".join(
        f"{row.id:4} {row.verdict:15} {'Ours: ' * row.ours}{row.statement}{' (With teaching.)' * row.taught}\n{'':21}{row.value}"
        for row in results
    )
    report([asdict(row) for row in results], as_json, text)


def stamp(
    url: Annotated[str | None, Argument(help="The repository's address. Default: the one in _config.yml.")] = None,
) -> None:
    """In the book's checkout, write the repository's address into the Colab buttons and the notebooks."""
    from . import address

    print(f"{len(address.stamp(Path.cwd(), url))} files changed.")
