"""The commands about one model."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from .common import Compile, Device, Fresh, Json, Precision, compute_with, named_once, report, table

if TYPE_CHECKING:
    from ..core.config import RunConfig
    from ..core.store.run import Run

RunName = Annotated[
    str, Argument(metavar="RUN", help="A recipe, FILE.py:NAME, a key, a run's folder, or a checkpoint of He et al.")
]


def _run_table(run: "Run") -> str:
    known: dict[str, Any] = {"key": run.key, "path": run.path}
    if run.config.parent:
        known["parent"] = run.config.parent.key
    if not run.finished:
        known["unfinished"] = f"at step {run.metrics['step']} of {run.config.train.steps}"
    rows = table(known | {"seconds": run.provenance["seconds"], **run.metrics, "flops": float(run.provenance["flops"])})
    return f"{rows}\n\nWarning: {run.missed_stage}" if run.missed_stage else rows


def _plotted(name: str, file: Path) -> "Run":
    from ..display import learning_curves
    from ..display.figure import file_for
    from ..display.marks import COLUMNS
    from ..lookup import open_run
    from ..outputs import check_table, check_writable

    file = file_for(file)  # so that a bad name is refused before anything trains
    check_writable(file, "--plot")
    if file.suffix.lower() == ".csv":
        check_table(file, COLUMNS[0], "--plot")
    run = open_run(name)
    learning_curves(run).save(file)
    return run


def _in_asked_precision(config: "RunConfig") -> "Run | None":
    """If the user has chosen a precision, the finished run in it. One in another is neither given nor resumed."""
    from ..core import store
    from ..core.machine.device import asked_precision, precision_name
    from ..core.store.files import read_notes
    from ..core.store.run import CHECKPOINT
    from ..core.store.training import Training

    if not (precision := asked_precision()):
        return None
    job, asked, others = Training(config), precision_name(precision), set()
    for root in (store.SHIPPED, store.user_runs()):
        if (run := job.stored_in(root)) and run.holds("last"):
            if run.provenance.get("precision") == asked:
                return run
            others.add(run.provenance.get("precision", "an unknown precision"))
    if not others and (run := job.unfinished()):
        others = set(read_notes(run.path / CHECKPOINT).get("precisions", ())) - {asked}
    if others:
        raise InputError(
            f"{job.config.key} was trained in {' and '.join(sorted(others))}, not {asked}. "
            "Add --fresh to train it from nothing, or give --precision auto to take it as it is."
        )
    return None


def recipes(as_json: Json = False) -> None:
    """List the named configs."""
    from ..catalogue import RECIPES
    from ..core.store.training import find_run

    rows = [
        {
            "name": name,
            "summary": recipe.summary,
            "stored": find_run(recipe.config) is not None,
            "config": recipe.config.to_dict(),
        }
        for name, recipe in RECIPES.items()
    ]
    report(rows, as_json, table({name: recipe.summary for name, recipe in RECIPES.items()}))


def train(
    name: Annotated[
        str | None, Argument(metavar="RECIPE", help="Or FILE.py:NAME, or a run's key or folder, for its settings.")
    ] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None,
    fresh: Fresh = False,
    device: Device = "auto",
    as_json: Json = False,
    origin: Annotated[
        str | None, Option("--from", metavar="RUN", help="Start from its last weights and, with no RECIPE, settings.")
    ] = None,
    precision: Precision = None,
    compiled: Compile = None,
) -> None:
    """Train a recipe, unless its run is stored. An interrupted run resumes."""
    from ..core.config import RunConfig
    from ..core.store.parents import start_from
    from ..core.store.training import get_run
    from ..lookup import config_of, parent_of
    from ..yamlfile import parse_values, refuse_ambiguous

    compute_with(precision, compiled)
    pairs = []
    for change in changes or []:
        key, equals, text = change.partition("=")
        if not equals:
            raise InputError(f"--set {change} has no value. Write it as KEY=VALUE.")
        pairs.append((key.strip(), text))
    if (name := name or origin) is None:
        raise InputError("Give a recipe to train, or --from RUN. `grokking-book recipes` lists the recipes.")
    parent = None if origin is None else parent_of(origin)
    start = config_of(name)
    if not isinstance(start, RunConfig):
        raise InputError(f"{name} measures a pretrained model. Repeat it with: grokking-book retrain {name}")
    values = parse_values(named_once(pairs), start.flat())
    refuse_ambiguous(values, lambda other: start.set(**values | other))
    config = start.set(**values) if parent is None else start_from(parent, start.set(**values))
    with redirect_stdout(sys.stderr):  # a user's task may print
        stored = None if fresh else _in_asked_precision(config)
        trained = stored or get_run(config, weights=True, fresh=fresh, device=device)
    report(trained.summary(), as_json, _run_table(trained))


def show(
    name: RunName,
    as_json: Json = False,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save its curves as .pdf, .svg, .png or .csv.")] = None,
) -> None:
    """Print a run's settings and latest metrics; with --json, its splits too."""
    from ..core.config import RunConfig
    from ..core.store.files import plain
    from ..core.store.run import Run
    from ..lookup import find, train_if_short
    from ..modular import load_checkpoint

    with redirect_stdout(sys.stderr):
        found = _plotted(name, plot) if plot else find(name)
        if isinstance(found, RunConfig):
            found = train_if_short(name, found)
        described = found.task.describe() if isinstance(found, Run) and found.has_task else {}
    if isinstance(found, Path):
        model = load_checkpoint(found)
        known = {"path": str(found.absolute()), "p": model.shape.outputs}
        unrecorded: dict[str, Any] = {"metrics": {}, **dict.fromkeys(("seconds", "flops", "ood_tasks", "test_inputs"))}
        report(
            known | {"config": {"model": dict(model.config)}} | unrecorded, as_json, table(known | dict(model.config))
        )
    elif not isinstance(found, Run):
        row = {"path": str(found.path), **plain(found.row())}
        report(row, as_json, table(row))
    else:
        found.check_weights()  # a damaged run should not look healthy
        if found.holds("last"):
            found.model()
        settings = found.config.flat()
        if isinstance(settings.get("curriculum"), list | tuple):
            settings["curriculum"] = len(settings["curriculum"])
        report(found.summary() | described, as_json, f"{table(settings)}\n\n{_run_table(found)}")


def predict(
    name: RunName,
    file: Annotated[Path | None, Argument(help="One prompt a line, x y z ... x y. Default: standard input.")] = None,
    as_json: Json = False,
) -> None:
    """Answer prompts with a modular model, or with one of your own task."""
    from ..core.config import RunConfig, is_own
    from ..core.machine.cost import sizes
    from ..core.machine.device import quick_float32
    from ..core.model import Transformer
    from ..core.store.files import decode, read_text
    from ..core.store.own import UnimportedConfig
    from ..core.store.run import Run
    from ..lookup import find, train_if_short
    from ..modular import AdditionConfig, ModularConfig, load_checkpoint
    from ..prompts import answer, read_prompts

    model: Transformer | None
    with redirect_stdout(sys.stderr):
        found = find(name, weights=True)
        if isinstance(found, Path):
            model, is_modular = load_checkpoint(found), True
        elif isinstance(found, Run | RunConfig):
            config = found.config if isinstance(found, Run) else found
            is_modular = isinstance(config.task, ModularConfig)
            adds = isinstance(config.task, AdditionConfig)
            if not (is_modular or adds or is_own(type(config.task)) or isinstance(config, UnimportedConfig)):
                raise InputError(f"{name} is a {config.task.kind} run, and predict needs a modular one.")
            model = found.model() if isinstance(found, Run) else None
        else:
            raise InputError(f"{name} measures a pretrained model, and predict needs a modular run.")
        shape = model.shape if model else sizes(config).shape
        if shape.vectors:
            raise InputError(f"{name} reads vectors, and predict needs a task that reads tokens.")
        text = decode(sys.stdin.buffer.read(), "The input") if file in (None, Path("-")) else read_text(file)
        prompts = read_prompts(text, shape, examples=is_modular)
        model = model or train_if_short(name, config).model()
        with quick_float32(model):
            answers = answer(model, prompts)
    report(
        answers,
        as_json,
        "\n".join(f"{row['answer']}  (probability {max(row['probabilities']):.3f})" for row in answers),
    )


def bench(
    threads: Annotated[int, Option(min=1, max=1024, help="CPU threads. A sweep gives each run one.")] = 1,
    device: Device = "auto",
    as_json: Json = False,
    precision: Precision = None,
    compiled: Compile = None,
    names: Annotated[
        list[str] | None, Argument(metavar="[RECIPE]...", help="Or FILE.py:NAME. Default: the book's shapes.")
    ] = None,
) -> None:
    """Time a training step beside a Hugging Face model of the same shape."""
    import torch

    from .bench import SHAPES, benchmark, trainable

    compute_with(precision, compiled)
    torch.set_num_threads(threads)
    configs = {name: trainable(name) for name in names or SHAPES}
    shapes = {name: benchmark(config, device) for name, config in configs.items()}
    text = "\n\n".join(table({"recipe": name, **figures}) for name, figures in shapes.items())
    report({**next(iter(shapes.values())), "shapes": shapes}, as_json, text)
