"""Modular models that run in the reader's browser, with no server and no kernel."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.store.files import write_bytes
from ..core.store.run import Run
from ..errors import InputError

# What transformer.js implements.
ARCHITECTURE = {"mlp": "swiglu", "positions": "rotary", "tied": True, "norm_bias": False, "loops": 1}


@dataclass(frozen=True, repr=False)
class Playground:
    data: dict[str, Any]

    def _repr_html_(self) -> str:
        page, *scripts = (
            Path(__file__).with_name(name).read_text(encoding="utf-8")
            for name in ("playground.html", "transformer.js", "playground.js")
        )
        data = json.dumps(self.data).replace("<", "\\u003c")  # so that no name can close the script
        # Notebooks run a script apart from its place in the page, so it looks for a box that is not yet taken.
        start = "const root = document.querySelector('.playground:not([aria-busy])');"
        code = f"{''.join(scripts)}{start} playground(root, {data});"
        # The attribute stops JupyterLab from taking the arrow keys.
        return f'<div class="playground" data-lm-suppress-shortcuts>{page}</div><script>{{{code}}}</script>'

    def __repr__(self) -> str:
        return f"<Playground: {', '.join(model['name'] for model in self.data['models'])}>"


def _weights(run: Run, step: int) -> dict[str, str]:
    return {
        name: base64.b64encode(weight.numpy().astype("<f2").tobytes()).decode()
        for name, weight in run.model(step).state_dict().items()
    }


def write_weights(runs: Sequence[Run], folder: Path) -> None:
    """A file for each snapshot. They are scripts, since a page that is opened from disk may load no other data."""
    for run in runs:
        for step in run.snapshots:
            script = f"document.currentScript.weights = {json.dumps(_weights(run, step))};"
            write_bytes(folder / f"{run.key}-{step}.js", script.encode())


def _packed(name: str, run: Run, embedded: bool) -> dict[str, Any]:
    if any(getattr(run.config.model, setting) != value for setting, value in ARCHITECTURE.items()):
        raise InputError(f"The playground runs models with {ARCHITECTURE}, which {name!r} does not have.")
    return {
        "key": run.key,
        "seed": run.config.seed,
        "config": dict(run.config.model),
        "examples": run.config.flat()["examples"] - 1,
        "tasks": run.task.describe()["id_tasks"],
        "snapshots": run.snapshots,
        "last": run.weights_step,
        "weights": _weights(run, run.weights_step) if embedded else None,
    }


def playground(runs: Mapping[str, Run | Sequence[Run]], files: str = "") -> Playground:
    """Controls for a secret rule and its examples, and two grids of every answer, from modular runs or oracles.

    A name stands for a run, or for a run of each seed. Their last weights are put in the page. With `files`, the
    address of the built book's folder of weights, only the first seed's are: other seeds and snapshots load from there.
    """
    seeds = {name: [given] if isinstance(given, Run) else list(given) for name, given in runs.items()}
    every = [run for group in seeds.values() for run in group]
    moduli = {run.config.flat().get("p") for run in every}
    if len(moduli) != 1 or None in moduli:
        raise InputError("The playground needs modular runs that all have the same p.")
    if len(set(map(len, seeds.values()))) != 1:
        raise InputError("The playground needs the same number of runs under each name, one for each seed.")
    models = [
        {"name": name, "runs": [_packed(name, run, not (files and index)) for index, run in enumerate(group)]}
        for name, group in seeds.items()
    ]
    split = every[0].task.describe()
    return Playground(
        {
            "p": split["p"],
            "unseen": split["ood_tasks"],
            "inputs": split["train_inputs"],
            "models": models,
            "files": files,
        }
    )
