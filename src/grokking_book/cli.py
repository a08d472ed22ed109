"""The `grokking-book` command. Each subcommand imports what it needs, so that `--help` is instant."""

import json
import signal
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .errors import ChapterError, DivergedError, InputError, unknown

if TYPE_CHECKING:
    from .core.store import Run

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    help="Rerun the book's chapters, and train and query its models.",
)

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]
Fresh = Annotated[bool, Option("--fresh", help="Train again, ignoring finished runs.")]
Jobs = Annotated[int | None, Option(min=1, help="Most runs at once. Default: one a core, or one a GPU.")]
RunName = Annotated[str, Argument(metavar="RUN", help="A recipe, a run's folder, or a checkpoint of He et al.")]


def _print(document: Any, as_json: bool, text: str) -> None:
    print(json.dumps(document, allow_nan=False) if as_json else text)


def _table(rows: dict[str, Any]) -> str:
    width = max(map(len, rows))
    shown = {
        name: f"{value:.4g}" if isinstance(value, float) else "-" if value is None else value
        for name, value in rows.items()
    }
    return "\n".join(f"{name:{width}}  {value}" for name, value in shown.items())


def _run_table(run: "Run") -> str:
    table = _table(
        {"path": run.path, "seconds": run.provenance["seconds"], **run.metrics, "flops": float(run.provenance["flops"])}
    )
    return f"{table}\n\nWarning: {run.missed_stage}" if run.missed_stage else table


def _values(pairs: list[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, text in pairs:
        if name in values:
            raise InputError(f"{name!r} is given twice. Keep one.")
        values[name] = text
    return values


def _open(name: str, weights: bool) -> "Run | Path":
    """The run that a name stands for, or the path of what should be the authors' checkpoint."""
    from .catalogue import RECIPES
    from .core.runs import get_run
    from .core.store import Run

    if name in RECIPES:
        return get_run(RECIPES[name].config, weights=weights)
    path = Path(name).expanduser()
    if path.is_dir():
        run = Run.open(path)
        return get_run(run.config, weights=True) if weights and not run.snapshots else run
    if path.exists():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"{name} does not exist. Give a recipe, a run's folder or a checkpoint file.")
    raise unknown("recipe", name, RECIPES)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def run(
    words: Annotated[
        list[str], Argument(metavar="CHAPTER [-p NAME VALUE]...", help="3, 03 or 03_shot_scaling, then any parameters.")
    ],
    file: Annotated[Path | None, Option("--file", "-f", help="A YAML file of parameters; -p overrides it.")] = None,
    out: Annotated[Path, Option(help="The folder for the .ipynb and .html.")] = Path("reruns"),
) -> None:
    """Execute a chapter with your own parameters."""
    from .chapters import rerun
    from .yamlfile import read_mapping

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
    for path in rerun(names[0], (read_mapping(file) if file else {}) | _values(pairs), out):
        print(path)


@app.command()
def recipes(as_json: Json = False) -> None:
    """List the named configs."""
    from .catalogue import RECIPES
    from .core.runs import find_run

    rows = [
        {
            "name": name,
            "summary": recipe.summary,
            "stored": find_run(recipe.config) is not None,
            "config": recipe.config.to_dict(),
        }
        for name, recipe in RECIPES.items()
    ]
    _print(rows, as_json, _table({name: recipe.summary for name, recipe in RECIPES.items()}))


@app.command()
def train(
    name: Annotated[str, Argument(metavar="RECIPE")],
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None,
    fresh: Fresh = False,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Train a recipe, unless its run is stored. An interrupted run resumes."""
    from .catalogue import recipe
    from .core.runs import get_run
    from .yamlfile import parse_value

    pairs = []
    for change in changes or []:
        key, equals, text = change.partition("=")
        if not equals:
            raise InputError(f"--set {change} has no value. Write it as KEY=VALUE.")
        pairs.append((key.strip(), text))
    config = recipe(name).config.set(**{key: parse_value(text) for key, text in _values(pairs).items()})
    trained = get_run(config, weights=True, fresh=fresh, device=device)
    _print(trained.summary(), as_json, _run_table(trained))


@app.command()
def show(name: RunName, as_json: Json = False) -> None:
    """Print a run's settings and final metrics; with --json, its splits too."""
    from .modular import load_checkpoint

    found = _open(name, weights=False)
    if isinstance(found, Path):
        model = load_checkpoint(found)
        known = {"path": str(found.absolute()), "p": model.shape.outputs}
        unrecorded: dict[str, Any] = {"metrics": {}, **dict.fromkeys(("seconds", "flops", "ood_tasks", "test_inputs"))}
        _print(
            known | {"config": {"model": dict(model.config)}} | unrecorded, as_json, _table(known | dict(model.config))
        )
    else:
        if found.snapshots:
            found.model()  # a damaged run should not look healthy
        settings = {key: len(value) if key == "curriculum" else value for key, value in found.config.flat().items()}
        _print(found.summary() | found.task.describe(), as_json, f"{_table(settings)}\n\n{_run_table(found)}")


@app.command()
def predict(
    name: RunName,
    file: Annotated[Path | None, Argument(help="One prompt a line, x y z ... x y. Default: standard input.")] = None,
    as_json: Json = False,
) -> None:
    """Answer prompts with a modular model."""
    from .core.files import decode, read_text
    from .modular import ModularConfig, answer_prompts, load_checkpoint

    found = _open(name, weights=True)
    if not isinstance(found, Path) and not isinstance(found.config.task, ModularConfig):
        raise InputError(f"{name} is a {found.config.task.kind} run, and predict needs a modular one.")
    model = load_checkpoint(found) if isinstance(found, Path) else found.model()
    text = decode(sys.stdin.buffer.read(), "The input") if file in (None, Path("-")) else read_text(file)
    answers = answer_prompts(model, text)
    _print(
        answers,
        as_json,
        "\n".join(f"{row['answer']}  (probability {max(row['probabilities']):.3f})" for row in answers),
    )


@app.command()
def sweep(
    file: Annotated[Path, Argument(help="A YAML file with recipe, set, grid, seeds and slurm.")],
    jobs: Jobs = None,
    slurm: Annotated[bool, Option("--slurm", help="Submit a job array, and wait for it.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List the runs and estimate their time.")] = False,
    csv: Annotated[Path | None, Option(help="Where the results go. Default: FILE's name with .csv, here.")] = None,
    ship: Annotated[bool, Option("--ship", help="Copy the finished runs into the package (for contributors).")] = False,
    fresh: Fresh = False,
    device: Device = "auto",
) -> None:
    """Train every run of a grid that is not stored, and export the results."""
    from .sweep import describe, read_sweep, run_sweep

    plan = read_sweep(file)
    if dry_run:
        print(describe(plan, jobs, device, fresh))
        return
    table = csv or Path(f"{file.stem}.csv")
    failed = run_sweep(plan, table, jobs=jobs, slurm=slurm, device=device, fresh=fresh, ship=ship)
    print(table)
    raise typer.Exit(1 if failed else 0)


@app.command()
def retrain(
    keys: Annotated[list[str], Argument(metavar="KEY...", help="Runs, as named under a figure or on the scorecard.")],
    jobs: Jobs = None,
    device: Device = "auto",
) -> None:
    """Train the runs behind a figure or a claim again, and print where the new ones are."""
    from . import sweep

    paths = sweep.retrain(keys, jobs, device).values()
    for path in filter(None, paths):
        print(path)
    raise typer.Exit(0 if all(paths) else 1)


@app.command()
def stamp(
    url: Annotated[str | None, Argument(help="The repository's address. Default: the one in _config.yml.")] = None,
) -> None:
    """In the book's checkout, write the repository's address into the Colab buttons and the notebooks."""
    from . import address

    print(f"{len(address.stamp(Path.cwd(), url))} files changed.")


@app.command()
def claims(as_json: Json = False) -> None:
    """Judge every claim on the stored runs."""
    from .catalogue import verdicts

    results = verdicts()
    text = "\n".join(
        f"{row.id:4} {row.verdict:15} {'Ours: ' * row.ours}{row.statement}\n{'':21}{row.value}" for row in results
    )
    _print([asdict(row) for row in results], as_json, text)


@app.command()
def bench(
    threads: Annotated[int, Option(min=1, max=1024, help="CPU threads. A sweep gives each run one.")] = 1,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Time a training step beside a Hugging Face model of the same shape."""
    import torch

    from .bench import benchmark
    from .catalogue import RECIPES

    torch.set_num_threads(threads)
    shapes = {
        name: benchmark(RECIPES[name].config, device)
        for name in ("modular", "modular-paper", "composition", "regression")
    }
    text = "\n\n".join(_table({"recipe": name, **figures}) for name, figures in shapes.items())
    _print({**shapes["modular"], "shapes": shapes}, as_json, text)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that a sweep still stops its runs
    try:
        app()
    except (InputError, DivergedError, ChapterError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
