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


def steer(vector: Tensor, at: slice) -> Hook:
    """A hook that adds `vector` [tokens, width] to the states at positions `at`."""

    def add(stream: Tensor) -> Tensor:
        moved = stream.clone()
        moved[:, at] += vector[at].to(stream.device)
        return moved

    return add


def error_with(model: Transformer, problems: Problems, name: str, hook: Hook) -> Tensor:
    """Each basis's late error, while a hook changes the activation of this name."""
    with hooks(model, {name: hook}):
        return late(errors(model, problems))


def donors_and_hosts(problems: Problems) -> tuple[Problems, Problems]:
    """Two halves, so that no sequence is given a vector that it helped to make."""
    n_bases = len(problems.basis.unique())
    half = len(problems.basis) // (2 * n_bases) * n_bases
    return problems.first(half), problems.after(half)


def mirrored(problems: Problems) -> Problems:
    """Each sequence, and its twin with the opposite weights. In a mean, whatever follows the sign of y cancels."""
    return Problems(problems.x.repeat(2, 1, 1), torch.cat([problems.y, -problems.y]), problems.basis.repeat(2))


def ways_to_plant(means: Tensor) -> dict[str, list[Hook]]:
    """For each way, a hook for each basis's mean state [bases, tokens, width].

    `add` moves a state by the donor's mean less the mean of all bases, and `random` by a random vector of that length.
    """
    shifts = means - means.mean(0)
    noise = torch.from_numpy(np.random.RandomState(0).randn(len(shifts), 1, shifts.shape[-1])).to(means)
    noise = noise / noise.norm(dim=-1, keepdim=True) * shifts.norm(dim=-1, keepdim=True)
    return {
        "add": [steer(vector, slice(None)) for vector in shifts],
        "add at x": [steer(vector, X_TOKENS) for vector in shifts],
        "add at y": [steer(vector, Y_TOKENS) for vector in shifts],
        "replace at x": [patch(mean[X_TOKENS], np.s_[:, X_TOKENS]) for mean in means],
        "replace at y": [patch(mean[Y_TOKENS], np.s_[:, Y_TOKENS]) for mean in means],
        "random": [steer(vector, slice(None)) for vector in noise],
    }


def _patched_layer(model: Transformer, problems: Problems) -> int:
    return read_layer(_decodable(last_states(model, problems)["y"], problems.basis).mean(1).numpy())


def unsure_errors(model: Transformer, problems: Problems) -> Tensor:
    """[B]: each sequence's mean squared error over 3 to 7 shots."""
    return (predict(model, problems) - problems.y)[:, UNSURE_SHOTS].square().mean(1)


def steering(model: Transformer, donors: Problems, hosts: Problems) -> dict[str, Any]:
    """What planting each basis's mean state does to the hosts' error over 3 to 7 shots.

    For each way, `changes` is [true basis, donor basis]. `own` and `other` are the mean over hosts with their own
    basis's state and with the others', and `gap` is the second less the first. Each comes with half of its 95%
    interval over the hosts. The donors choose the layer. The sham is `add` with their labels shuffled.
    """
    layer = _patched_layer(model, donors)
    donors, hosts = donors.cut(UNSURE_SHOTS.stop), hosts.cut(UNSURE_SHOTS.stop)
    real, sham = (
        ways_to_plant(task_vectors(model, mirrored(one))[layer - 1].to(model.device))
        for one in (donors, Problems(donors.x, donors.y, shuffled(donors.basis)))
    )
    before = unsure_errors(model, hosts)

    def change(hook: Hook) -> Tensor:
        with hooks(model, {f"blocks.{layer - 1}.resid_post": hook}):
            return unsure_errors(model, hosts) - before

    found: dict[str, Any] = {"changes": {}, "own": {}, "other": {}, "gap": {}}
    for way, each_donor in (real | {"sham": sham["add"]}).items():
        changes = torch.stack([change(hook) for hook in each_donor])  # [donor bases, hosts]
        own = changes.take_along_dim(hosts.basis[None], 0)[0]
        other = (changes.sum(0) - own) / (len(changes) - 1)
        found["changes"][way] = by_label(changes, hosts.basis).T
        for name, values in (("own", own), ("other", other), ("gap", other - own)):
            found[name][way] = [values.mean(), 1.96 * values.std() / len(values) ** 0.5]
    return found | {"layer": layer, "before": by_label(before, hosts.basis)}


def patching(model: Transformer, problems: Problems) -> dict[str, Any]:
    """The change in late error, [true basis, donor basis], with half of the sequences as donors and no mirror images.

    Of so few donors, a mean is mostly sampling noise. `steering` is the sharper test.
    """
    (donors, hosts), layer = donors_and_hosts(problems), _patched_layer(model, problems)
    before, name = late(errors(model, hosts)), f"blocks.{layer - 1}.resid_post"
    changes = {
        way: torch.stack([error_with(model, hosts, name, hook) - before for hook in each_donor], 1)
        for way, each_donor in ways_to_plant(task_vectors(model, donors)[layer - 1].to(model.device)).items()
    }
    return {"layer": layer, "before": before, "changes": changes}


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
