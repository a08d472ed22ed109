"""Carry out an experiment: from a model's name to the numbers that a record keeps."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ...core.analysis import by_label, decodability, neighbour_map, shuffled
from ..operators import NULL
from .checking import check
from .experiment import Experiment
from .loading import load, require
from .prompts import TASKS, Prompt, draw
from .reader import Patch, Reader
from .tuning import matrices, tune


def prompts_of(experiment: Experiment) -> list[Prompt]:
    """Every condition of a model gets the same prompts."""
    prompts = draw(
        experiment.family, experiment.n_prompts, max(experiment.shots), experiment.seed, "test", experiment.treebank
    )
    return [prompt.named() for prompt in prompts] if experiment.condition == "named" else prompts


def labels_of(prompts: Sequence[Prompt], tasks: Sequence[str]) -> Tensor:
    return torch.tensor([tasks.index(prompt.task) for prompt in prompts])


def from_answers_alone(bags: Sequence[Sequence[int]], labels: Tensor) -> Tensor:
    """Whether a classifier tells each prompt's task from a count of its answers' tokens. It is cross-validated."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    counts = DictVectorizer(sparse=False).fit_transform([Counter(map(str, bag)) for bag in bags])
    folds = min(5, int(labels.bincount().min()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # few prompts look to scikit-learn like a regression
        guesses = cross_val_predict(LogisticRegression(max_iter=1000), counts, labels.numpy(), cv=folds)
    return torch.from_numpy(guesses) == labels


def task_vectors(reader: Reader, experiment: Experiment) -> dict[str, Patch]:
    """The four patches. Their layer and vectors come from donor prompts, which share no question with the test."""
    tasks, shots = TASKS[experiment.family], experiment.main_shots
    count = -(-experiment.n_prompts // 2)
    donors = draw(experiment.family, count, shots, experiment.seed, "donor", experiment.treebank)
    states, labels = reader.read(donors, [shots], answer=False).states[shots], labels_of(donors, tasks)
    layer = 1 + int(decodability(states[1:], labels, min(10, count - 1)).float().mean(1).argmax())
    means, patches = by_label(states[layer].T, labels).T, {}
    for way, vectors in (("add", means - means.mean(0)), ("replace", means)):
        own = dict(zip(tasks, vectors, strict=True))
        patches[f"{way} own"] = Patch(shots, layer, own, way == "replace")
        patches[f"{way} Null"] = Patch(shots, layer, dict.fromkeys(tasks, own[NULL]), way == "replace")
    return patches


def prepare(experiment: Experiment, device: torch.device) -> tuple[Reader, str | None]:
    """A reader of the experiment's model, which has passed every check, and the model's commit."""
    model, tokenizer, commit = load(experiment.model, experiment.revision, device)
    reader = Reader(model, tokenizer)
    if experiment.tuned:
        matrices(reader, experiment.condition)
    check(reader, prompts_of(experiment), experiment.measured_shots)
    return reader, commit


def measure(experiment: Experiment, device: torch.device) -> dict[str, Any]:
    """Everything that a record holds but its provenance."""
    require("transformers", *["peft"] * experiment.tuned)
    reader, commit = prepare(experiment, device)
    prompts, plain = prompts_of(experiment), experiment.condition == "plain"
    labels = labels_of(prompts, TASKS[experiment.family])
    losses = tune(reader, experiment) if experiment.tuned else []
    patches = task_vectors(reader, experiment) if plain else {}
    reading, by_shots = reader.read(prompts, experiment.measured_shots, patches), {}
    for count, states in reading.states.items():
        right = torch.stack([decodability(layer, labels) for layer in states])
        answers = [[f" {answer}" for _, answer in prompt.examples[:count]] for prompt in prompts]
        bags = [[token for text in texts for token in reader.encode(text)] for texts in answers]
        by_shots[str(count)] = {
            "decodability": by_label(right, labels),
            "shuffled": [decodability(layer, shuffled(labels)).float().mean() for layer in states],
            "answers_alone": by_label(from_answers_alone(bags, labels), labels),
            "true": [prompt.examples[count].answer for prompt in prompts],
            "said": reading.answers[count],
            "map": neighbour_map(states[right.float().mean(1).argmax()]).round(decimals=2) if plain else None,
            "first_norms": states[:, 0].norm(dim=-1),  # by which a few seconds' work can check a record
        }
    return {
        "commit": commit,
        "precision": str(reader.model.dtype).removeprefix("torch."),
        "layers": reader.layers,
        "shots": by_shots,
        "patch_layer": next((patch.layer for patch in patches.values()), None),
        "patched": {name: reading.answers[name] for name in patches},
        "losses": losses,
    }
