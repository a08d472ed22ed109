"""The commands about the book itself."""

import os
import textwrap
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


def claims(
    names: Annotated[
        list[str] | None, Argument(metavar="[ID | PAPER]...", help="Such as G6, or he, wang, han or ours.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Judge the claims on the stored runs: a summary, a paper's claims, or all that is known of one."""
    from ..catalogue import verdicts
    from ..core.book import summary

    results, asked = verdicts(*names or ()), {name.upper() for name in names or ()}
    paragraphs = []
    for title, own in summary.by_paper(results).items():
        if asked.isdisjoint(one.id.upper() for one in own):
            paragraphs.append(_wrapped(f"{title} ({summary.tally(own)}). {summary.paragraph(own)}"))
        for one in own if asked else ():
            lines = [one.why]
            if one.id.upper() in asked:
                lines = [
                    f"{mark} {text}: {value}; needs {needs}{count and f'; {count}'}"
                    for mark, text, value, needs, count in summary.rows(one)
                ]
                lines += [f"{name}: {text}" for name, text in summary.facts(one).items()]
            head = _wrapped(f"{one.id}, {one.label}. {one.statement}")
            paragraphs.append("\n".join([head, *(_wrapped(line, "  ") for line in lines)]))
    report([one.document() for one in results], as_json, "\n\n".join(paragraphs))


def _wrapped(text: str, indent: str = "") -> str:
    return textwrap.fill(text, 110, initial_indent=indent, subsequent_indent=2 * indent)


def handout(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Write a class's copy of the notebooks, with no solutions."""
    from .chapters import write_handout

    print(f"{write_handout(folder)} notebooks are in {folder}.")


def stamp(
    url: Annotated[str | None, Argument(help="The repository's address. Default: the one in _config.yml.")] = None,
) -> None:
    """In the book's checkout, write the repository's address into the Colab buttons and the notebooks."""
    from . import address

    print(f"{len(address.stamp(Path.cwd(), url))} files changed.")
