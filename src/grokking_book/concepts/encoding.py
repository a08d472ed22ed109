"""What a regression model knows of the basis, and whether it uses that. Layer i follows block i."""

from itertools import permutations
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..core.activations import hooks, outputs, patch
from ..core.analysis import by_label, collect, correlation, decodability, shuffled
from ..core.model import Hook, Transformer
from . import mixture
from .config import RegressionConfig
from .mixture import Problems

X_TOKENS, Y_TOKENS = slice(0, None, 2), slice(1, None, 2)
SITES = {"x": -2, "y": -1}  # the last example's two tokens
SHOTS = 10  # at which one error stands for the whole curve
DONORS = 300  # sequences of each basis in a task vector
UNSURE_SHOTS = slice(3, 8)  # while the examples are still settling the basis, so that a planted one has a say


def inputs_of(model: Transformer, problems: Problems) -> Tensor:
    return mixture.tokens(problems.x, problems.y, repeat_x=model.shape.inputs > problems.x.shape[-1])


def predict(model: Transformer, problems: Problems) -> Tensor:
    """[B, examples]: entry k is the prediction after k shots."""
    return outputs(model, inputs_of(model, problems), X_TOKENS)[..., 0]


def squared_error(predictions: Tensor, problems: Problems) -> Tensor:
    """[bases, examples]: the mean squared error after each number of shots."""
    return by_label((predictions - problems.y).square().T, problems.basis).T


def errors(model: Transformer, problems: Problems) -> Tensor:
    return squared_error(predict(model, problems), problems)


def late(error: Tensor | np.ndarray) -> Any:
    """The mean error over the second half of the shots, by when the examples have settled the basis."""
    return error[..., error.shape[-1] // 2 :].mean(-1)


def last_states(model: Transformer, problems: Problems) -> dict[str, Tensor]:
    """States [layers, B, width] at the last x and y tokens. Entry 0 is layer 1."""
    both = collect(model, inputs_of(model, problems), "resid_post", slice(-2, None))
    return {site: both[:, :, at] for site, at in SITES.items()}


def _decodable(states: Tensor, labels: Tensor) -> Tensor:
    return by_label(torch.stack([decodability(layer, labels) for layer in states]), labels)


def separation(model: Transformer, problems: Problems) -> dict[str, Tensor]:
    """Decodability [layers, bases] at each site, and at the y token for two other labellings.

    `shuffled` is the control, and `halves` asks only which half of the bases a sequence is from.
    """
    states, basis = last_states(model, problems), problems.basis
    return {site: _decodable(states[site], basis) for site in SITES} | {
        "shuffled": _decodable(states["y"], shuffled(basis)),
        "halves": _decodable(states["y"], (2 * basis > basis.max()).long()),
    }


def read_layer(by_layer: np.ndarray) -> int:
    """The most decodable layer, from 1, among those that a later block reads."""
    return 1 + int(by_layer[: max(1, len(by_layer) - 1)].argmax())


def metrics(model: Transformer, test: Problems, sample: Problems, config: RegressionConfig) -> dict[str, float]:
    """Errors, and decodability at the y token: of each layer, and of each basis in the best layer."""
    error, found = errors(model, test), separation(model, sample)
    layers = found["y"].mean(1)
    values = {"error": error.mean(), "late_error": late(error).mean(), "decodability": layers.max()}
    if config.examples > SHOTS:
        values[f"error_at_{SHOTS}"] = error[:, SHOTS].mean()
    values |= {f"{name}_decodability": found[name].mean(1).max() for name in ("x", "halves", "shuffled")}
    for name, own_error, own in zip(mixture.names(config), late(error), found["y"][layers.argmax()], strict=True):
        values |= {f"late_error/{name}": own_error, f"decodability/{name}": own}
    values |= {f"decodability/{layer}": value for layer, value in enumerate(layers, 1)}
    return {name: value.item() for name, value in values.items()}


def task_vectors(model: Transformer, problems: Problems) -> Tensor:
    """[layers, bases, tokens, width]: each basis's mean state."""
    inputs, labels = inputs_of(model, problems), problems.basis
    groups = [inputs[labels == basis] for basis in labels.unique()]
    return torch.stack([collect(model, one, "resid_post").mean(1) for one in groups], 1)


def error_with(model: Transformer, problems: Problems, name: str, hook: Hook) -> Tensor:
    """Each basis's late error, while a hook changes the activation of this name."""
    with hooks(model, {name: hook}):
        return late(errors(model, problems))


def mirrored(problems: Problems) -> Problems:
    """Each sequence, and its twin with the opposite weights. In a mean, whatever follows the sign of y cancels."""
    return Problems(problems.x.repeat(2, 1, 1), torch.cat([problems.y, -problems.y]), problems.basis.repeat(2))


def _patched_layer(model: Transformer, problems: Problems) -> int:
    return read_layer(_decodable(last_states(model, problems)["y"], problems.basis).mean(1).numpy())


def unsure_errors(model: Transformer, problems: Problems) -> Tensor:
    """[B]: each sequence's mean squared error over 3 to 7 shots."""
    return (predict(model, problems) - problems.y)[:, UNSURE_SHOTS].square().mean(1)


def steering(model: Transformer, donors: Problems, hosts: Problems) -> dict[str, Any]:
    """What adding each basis's mean state, less that of all, does to the hosts' error over 3 to 7 shots.

    `own` and `other` are the mean change with a host's own basis's vector and with the others', each with half of its
    95% interval over the hosts. The donors choose the layer.
    """
    layer = _patched_layer(model, donors)
    donors, hosts = donors.cut(UNSURE_SHOTS.stop), hosts.cut(UNSURE_SHOTS.stop)
    means, before = task_vectors(model, mirrored(donors))[layer - 1], unsure_errors(model, hosts)

    def change(vector: Tensor) -> Tensor:
        added = {f"blocks.{layer - 1}.resid_post": lambda stream: stream + vector.to(stream.device)}
        with hooks(model, added):
            return unsure_errors(model, hosts) - before

    changes = torch.stack([change(vector) for vector in means - means.mean(0)])  # [donor bases, hosts]
    own = changes.take_along_dim(hosts.basis[None], 0)[0]
    effects = {"own": own, "other": (changes.sum(0) - own) / (len(changes) - 1)}
    return {name: {"add": [one.mean(), 1.96 * one.std() / len(one) ** 0.5]} for name, one in effects.items()}


def task_lines(model: Transformer, problems: Problems) -> Tensor:
    """[layers, bases, width]: the unit direction in which each basis's states move as y grows."""
    states = collect(model, inputs_of(model, problems), "resid_post", Y_TOKENS)
    signed = (states * problems.y[..., None])[:, :, UNSURE_SHOTS].mean(2)  # [layers, B, width]
    lines = torch.stack([signed[:, problems.basis == basis].mean(1) for basis in problems.basis.unique()], 1)
    return lines / lines.norm(dim=-1, keepdim=True)


def reroute(source: Tensor, target: Tensor) -> Hook:
    """A hook that moves what the y tokens hold along `source` to `target`."""

    def move(stream: Tensor) -> Tensor:
        along = stream[:, Y_TOKENS] @ source.to(stream.device)
        moved = stream.clone()
        moved[:, Y_TOKENS] += along[..., None] * (target - source).to(stream.device)
        return moved

    return move


def rerouting(model: Transformer, donors: Problems, hosts: Problems, regressions: Tensor) -> dict[str, float]:
    """Over all pairs of bases, how much more the first's answers are like the second's regression than like its own.

    `regressions` is [hosts, examples, bases]. The first's direction is `moved` to the second's after the middle block,
    left `unmoved`, or moved to a `random` one. `in_the_means` is the share of the variance between the bases' means.
    """
    block, cut = model.config.layers // 2, UNSURE_SHOTS.stop
    lines = task_lines(model, donors.cut(cut))[block]
    anywhere = F.normalize(torch.from_numpy(np.random.RandomState(0).randn(*lines.shape)).to(lines), dim=1)
    leads: dict[str, list[float]] = {"moved": [], "unmoved": [], "random": []}
    for own, other in permutations(range(len(lines)), 2):
        chosen = hosts.basis == own
        theirs = regressions[chosen, UNSURE_SHOTS].flatten(0, 1).T[[own, other]]
        for name, target in zip(leads, (lines[other], lines[own], anywhere[other]), strict=True):
            with hooks(model, {f"blocks.{block}.resid_post": reroute(lines[own], target)}):
                said = predict(model, hosts.where(chosen).cut(cut))[:, UNSURE_SHOTS].flatten()
            leads[name].append(float(correlation(said, theirs[1]) - correlation(said, theirs[0])))
    states = last_states(model, hosts)["y"][_patched_layer(model, donors) - 1]
    in_the_means = by_label(states.T, hosts.basis).var(1, correction=0).sum() / states.var(0).sum()
    return {name: float(np.mean(values)) for name, values in leads.items()} | {"in_the_means": float(in_the_means)}


def pruning(model: Transformer, problems: Problems) -> Tensor:
    """[layers, heads, bases]: the change in late error when one head is silenced."""
    before, changes = late(errors(model, problems)), []
    for layer, head in np.ndindex(model.config.layers, model.config.heads):
        silence = patch(0.0, np.s_[:, :, head])  # z is [B, tokens, heads, head width]
        changes.append(error_with(model, problems, f"blocks.{layer}.z", silence) - before)
    return torch.stack(changes).unflatten(0, (model.config.layers, -1))
