"""Carry out an experiment: from a model's name to the numbers that a record keeps."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...core.analysis import by_label, decodability, neighbour_map, shuffled
from ...errors import InputError
from ..operators import NULL
from .checking import check, check_spelling
from .experiment import Experiment
from .loading import load, require
from .own import read_tasks
from .prompts import Prompt
from .reader import Patch, Reader, Reading
from .tuning import matrices, tune

VOTERS = 10


def prompts_of(experiment: Experiment, shots: int | None = None, purpose: str = "test") -> list[Prompt]:
    """Every condition of a model gets the same prompts. There are half as many donors, on other questions."""
    count = experiment.n_prompts if purpose == "test" else math.ceil(experiment.n_prompts / 2)
    prompts = experiment.prompts(count, shots or max(experiment.measured_shots), purpose)
    return [prompt.named() for prompt in prompts] if experiment.condition == "named" else prompts


def labels_of(prompts: Sequence[Prompt], tasks: Sequence[str]) -> Tensor:
    return torch.tensor([tasks.index(prompt.task) for prompt in prompts])


def from_answers_alone(bags: Sequence[Sequence[int]], labels: Tensor) -> Tensor:
    """Whether a classifier tells each prompt's task from a count of its answers' tokens."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    tallies = [Counter(map(str, bag)) for bag in bags]
    counts = DictVectorizer(sparse=False).fit_transform(tallies)  # [prompts, tokens]
    classifier, folds = LogisticRegression(max_iter=1000), min(5, int(labels.bincount().min()))
    with warnings.catch_warnings():  # few prompts look to scikit-learn like a regression
        warnings.simplefilter("ignore", UserWarning)
        guesses = cross_val_predict(classifier, counts, labels.numpy(), cv=folds)
    return torch.from_numpy(guesses) == labels


def vote_on(states: Tensor, labels: Tensor, groups: Tensor, control: bool = False) -> Tensor:
    """Whether each prompt's neighbours in other groups vote for its task, as [layers + 1, prompts].

    No more vote than there are of its own task, or those could be the nearest and still be outvoted.
    """
    kin = (labels[:, None] == labels) & (groups[:, None] != groups)
    if not (voters := min(VOTERS, int(kin.sum(1).min()))):
        raise InputError("All of one task's prompts have the same query, so none can vote. Raise n_prompts.")
    return torch.stack(
        [decodability(layer, shuffled(labels) if control else labels, voters, groups) for layer in states]
    )


def groups_of(prompts: Sequence[Prompt], experiment: Experiment, shots: int) -> Tensor:
    """A short file repeats its queries, and prompts that share one would be neighbours for that reason alone."""
    if not (experiment.tasks or (experiment.treebank and experiment.family == "pos")):
        return torch.arange(len(prompts))
    queries = [prompt.examples[shots].question for prompt in prompts]
    return torch.tensor([queries.index(query) for query in queries])


def best_block(vote: Any) -> int:
    """The layer that is most decodable over the tasks, leaving out the embedding, which has seen no example."""
    return 1 + int(np.asarray(vote, dtype=float)[1:].mean(1).round(4).argmax())  # of equals, the lowest


def task_vectors(states: Tensor, labels: Tensor, layer: int, experiment: Experiment) -> dict[str, Patch]:
    """The four patches, from the donor prompts' states [layers + 1, B, D]."""
    tasks, shots = experiment.task_names, experiment.main_shots
    means = by_label(states[layer].T, labels).T  # [tasks, D]

    patches = {}
    for way, vectors in (("add", means - means.mean(0)), ("replace", means)):
        own = dict(zip(tasks, vectors, strict=True))
        null = dict.fromkeys(tasks, own[NULL])
        patches[f"{way} own"] = Patch(shots, layer, own, replace=way == "replace")
        patches[f"{way} Null"] = Patch(shots, layer, null, replace=way == "replace")
    return patches


def prepare(experiment: Experiment, device: torch.device) -> tuple[Reader, str | None]:
    """A reader of the experiment's model, which has passed every check, and the model's commit."""
    model, tokenizer, commit = load(experiment.model, experiment.revision, device)
    tasks = read_tasks(experiment.tasks) if experiment.tasks else {}
    answers = {task: [answer for _, answer in rows.test + rows.shown] for task, rows in tasks.items()}
    reader = Reader(model, tokenizer, answers)
    if experiment.tuned:
        matrices(reader, experiment.condition)
    check(reader, prompts_of(experiment), experiment.measured_shots)
    check_spelling(reader, prompts_of(experiment, purpose="donor"))
    return reader, commit


def _results(
    reader: Reader, experiment: Experiment, prompts: list[Prompt], reading: Reading, shots: int, vote: Tensor
) -> Any:
    """What a record holds for one number of shots."""
    states, labels = reading.states[shots], labels_of(prompts, experiment.task_names)
    groups = groups_of(prompts, experiment, shots)
    answers = [[f" {answer}" for _, answer in prompt.examples[:shots]] for prompt in prompts]
    bags = [[token for text in texts for token in reader.encode(text)] for texts in answers]
    return {
        "decodability": by_label(vote_on(states, labels, groups), labels),
        "donors": vote,
        "shuffled": vote_on(states, labels, groups, control=True).float().mean(1),
        "answers_alone": by_label(from_answers_alone(bags, labels), labels),
        "true": [prompt.examples[shots].answer for prompt in prompts],
        "said": reading.answers[shots],
        "map": neighbour_map(states[best_block(vote)]).round(decimals=2) if experiment.condition == "plain" else None,
        "first_norms": states[:, 0].norm(dim=-1),  # by which a few seconds' work can check a record
    }


def measure(experiment: Experiment, device: torch.device) -> dict[str, Any]:
    """Everything that a record holds but its provenance."""
    if experiment.tuned:
        require("transformers", "peft")
    reader, commit = prepare(experiment, device)
    losses = tune(reader, experiment) if experiment.tuned else []
    shots, main = experiment.measured_shots, experiment.main_shots
    by_shots, patches, patched = dict[str, Any](), dict[str, Patch](), dict[str, list[str]]()
    for together in [(count,) for count in shots] if experiment.tasks else [shots]:
        donors, prompts = (prompts_of(experiment, max(together), purpose) for purpose in ("donor", "test"))
        states, labels = reader.read(donors, together, answer=False).states, labels_of(donors, experiment.task_names)
        votes = {  # which choose the layer, so that the test prompts only score it
            count: by_label(vote_on(states[count], labels, groups_of(donors, experiment, count)), labels)
            for count in together
        }
        if experiment.condition == "plain" and main in together:
            patches = task_vectors(states[main], labels, best_block(votes[main]), experiment)
        reading = reader.read(prompts, together, patches)
        for count in together:
            by_shots[str(count)] = _results(reader, experiment, prompts, reading, count, votes[count])
        patched |= {name: reading.answers[name] for name in patches if name in reading.answers}
    return {
        "commit": commit,
        "precision": str(reader.model.dtype).removeprefix("torch."),
        "layers": reader.layers,
        "shots": by_shots,
        "patch_layer": next((patch.layer for patch in patches.values()), None),
        "patched": patched,
        "losses": losses,
        **({"tasks": experiment.task_names} if experiment.tasks else {}),
    }
