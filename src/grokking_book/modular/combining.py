"""How a deep model combines examples: two heads each fetch a slope z/x, from a line that is a multiple of the query's.

An example's line is y/x, and its multiple is that line divided by the query's. An example on an axis has none, so 0.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.activations import answers
from ..core.analysis import collect
from ..core.config import stream
from ..core.model import Hook, Transformer
from .arithmetic import examples, inverses, primitive_roots, tokens
from .behaviour import corrupt
from .data import Data
from .oracles import regression
from .scoring import predict, score

SHOTS, PROMPTS = 8, 512
TRIES = 8  # two-example prompts for each pair of multiples
DRAWS = 4  # a stream of randomness, after those of `splits` and `quantities`


def written_regression(prompt: np.ndarray, p: int, tables: np.ndarray) -> int:
    """The answer to a prompt x y z ... x y. Each of two heads has a table [p] of how much it wants each multiple."""
    inverse = np.array([0] + [pow(n, -1, p) for n in range(1, p)])
    x, y, z = prompt[0::3], prompt[1::3], prompt[2::3]
    # Block 1 divides, as it does for ratio matching.
    line = y * inverse[x] % p
    slope = z * inverse[x[:-1]] % p
    # In block 2, each head fetches the slope whose multiple it wants most. They take two.
    multiple = line[:-1] * inverse[line[-1]] % p
    first = tables[0, multiple].argmax()
    others = multiple != multiple[first]
    second = np.where(others, tables[1, multiple], -np.inf).argmax()
    (w1, w2), (c1, c2) = slope[[first, second]], multiple[[first, second]]
    # The MLPs go along the straight line through the two, to the multiple 1.
    share = (1 - c1) * inverse[(c2 - c1) % p]
    return int((w1 + share * (w2 - w1)) * x[-1] % p)


def multiples(triples: Tensor, p: int) -> Tensor:
    """[B, N - 1]: each example's multiple, for the last query."""
    lines = triples[..., 1] * inverses(p)[triples[..., 0]] % p
    return lines[:, :-1] * inverses(p)[lines[:, -1:]] % p


def with_multiples(tasks: Tensor, wanted: Tensor, p: int, random: np.random.RandomState) -> Tensor:
    """Triples [B, k + 1, 3] whose examples have the multiples [B, k], on random lines and with random x."""
    line, *x = torch.tensor(random.randint(1, p, size=(wanted.shape[1] + 2, len(wanted)), dtype=np.int64))
    sizes, lines = torch.stack(x, 1), line[:, None] * torch.nn.functional.pad(wanted, (0, 1), value=1)
    chosen = tasks[random.randint(len(tasks), size=len(wanted), dtype=np.int64)]
    return examples(chosen, torch.stack([sizes, sizes * lines % p], -1), p)


def unmatchable_prompts(data: Data, tested: bool) -> Tensor:
    """Triples of the hardest set's tasks, or else of the familiar one's, with each input on a line of its own."""
    random, name = stream(0, DRAWS, int(tested)), data.hardest if tested else data.familiar
    wanted = 2 + random.rand(PROMPTS, data.p - 2).argsort(1)[:, : min(SHOTS, data.shots)]
    return with_multiples(data.tasks[name], torch.tensor(wanted), data.p, random)


def last_answers(model: Transformer, triples: Tensor) -> Tensor:
    return predict(model, triples)[:, -1].argmax(-1)


def _share(values: Tensor) -> float:
    return float(values.float().mean())


def _written(triples: Tensor, p: int, tables: Tensor) -> Tensor:
    return torch.tensor([written_regression(prompt, p, tables.numpy()) for prompt in tokens(triples).numpy()])


def scrambled(triples: Tensor, p: int) -> Tensor:
    """A copy with every z drawn at random. No rule fits it, so each pair of examples points to another answer."""
    return corrupt(triples, torch.ones(triples.shape[:2], dtype=torch.bool), p)


def fit_tables(weights: Tensor, multiple: Tensor, p: int) -> tuple[Tensor, Tensor]:
    """From attention weights [heads, B, k] on the examples' z: tables [heads, p], and the share that each explains.

    A softmax ignores what all its scores share, so scores and tables alike are taken about each prompt's mean.
    """
    scores = weights.double().clamp(min=1e-30).log()
    scores = (scores - scores.mean(-1, keepdim=True)).flatten(1).T  # [B k, heads]
    present = torch.nn.functional.one_hot(multiple, p).double()
    present = (present - present.mean(1, keepdim=True)).flatten(0, 1)  # [B k, p]
    tables = torch.linalg.pinv(present, rtol=1e-8) @ scores
    explained = 1 - (scores - present @ tables).square().sum(0) / scores.square().sum(0).clamp(min=1e-30)
    tables[:2] = tables.amin(0) - 1  # no head wants an axis, and a match is not combined
    return tables.T.float(), explained.float()


class Circuit(NamedTuple):
    """What a model's heads want, found on training tasks."""

    layer: int  # whose heads most follow their tables
    heads: list[int]  # the two of that layer whose tables best give the model's answers
    tables: Tensor  # [all that layer's heads, p]
    explained: Tensor  # [those heads]: the share of each one's scores that its table explains
    on_slopes: Tensor  # [those heads]: each one's weight on the examples' z
    known: Tensor  # [p, p]: accuracy after just two examples, by their multiples

    @property
    def pair(self) -> Tensor:
        return self.tables[self.heads]

    def fetched(self, triples: Tensor) -> Tensor:
        """[B, 2]: the example that each of the two heads should fetch for the last query."""
        multiple = multiples(triples, len(self.known))
        first = self.pair[0, multiple].argmax(1, keepdim=True)
        second = self.pair[1, multiple].masked_fill(multiple == multiple.gather(1, first), -torch.inf)
        return torch.cat([first, second.argmax(1, keepdim=True)], 1)

    def solves(self, triples: Tensor) -> Tensor:
        """[B]: whether the model should solve each last query, if it is unmatchable, from the lines alone."""
        first, second = multiples(triples, len(self.known)).gather(1, self.fetched(triples)).T
        return self.known[first, second] >= 0.5


def find_circuit(model: Transformer, data: Data) -> Circuit:
    p, triples = data.p, unmatchable_prompts(data, tested=False)
    weights = collect(model, tokens(triples), "pattern")[..., -1, 2::3].transpose(1, 2)  # [layers, heads, B, k]
    fits, on_slopes = [fit_tables(one, multiples(triples, p), p) for one in weights], weights.sum(-1).mean(-1)
    layer = max(range(len(fits)), key=lambda index: float(fits[index][1] @ on_slopes[index]))
    no_rule = scrambled(triples[: PROMPTS // 2], p)
    said, choices = last_answers(model, no_rule), itertools.product(range(model.config.heads), repeat=2)
    heads = max(choices, key=lambda two: _share(_written(no_rule, p, fits[layer][0][list(two)]) == said))
    pairs = torch.tensor(list(itertools.permutations(range(2, p), 2)), dtype=torch.long).view(-1, 2).repeat(TRIES, 1)
    two = with_multiples(data.tasks[data.familiar], pairs, p, stream(0, DRAWS, TRIES))
    right = (last_answers(model, two) == two[:, -1, 2]).float()
    known = torch.zeros(p, p).index_put(tuple(pairs.T), right / TRIES, accumulate=True)
    return Circuit(layer, list(heads), *fits[layer], on_slopes[layer], (known + known.T) / 2)


def by_table(tables: Tensor, multiple: Tensor) -> Hook:
    """A hook on a pattern, by which the query shares out its weight on the examples' z as the tables say."""

    def replace(pattern: Tensor) -> Tensor:  # [B, heads, tokens, tokens]
        shares = tables[:, multiple].softmax(-1).transpose(0, 1).to(pattern)  # [B, heads, k]
        pattern = pattern.clone()
        pattern[:, :, -1, 2::3] = shares * pattern[:, :, -1, 2::3].sum(-1, keepdim=True)
        return pattern

    return replace


def interventions(model: Transformer, data: Data, circuit: Circuit) -> dict[str, float]:
    """Shares of unmatchable queries, on the hardest set's tasks. Each test comes before its control."""
    p, triples = data.p, unmatchable_prompts(data, tested=True)
    truth, multiple, no_rule = triples[:, -1, 2], multiples(triples, p), scrambled(triples, p)
    places, fetched = torch.arange(triples.shape[1]), circuit.fetched(triples)
    first, either = places == fetched[:, :1], (places == fetched[..., None]).any(1)
    planted, others_wrong = corrupt(triples, first, p), corrupt(triples, ~either, p)
    turned = circuit.tables[:, torch.arange(p) * primitive_roots(p)[0] % p]  # each head wants its lines' neighbours

    def with_tables(tables: Tensor) -> float:
        replace = {f"blocks.{circuit.layer}.pattern": by_table(tables, multiple)}
        return _share(answers(model, tokens(triples), replace) == truth)

    said, moved = last_answers(model, no_rule), last_answers(model, planted)
    return {
        "intact": _share(last_answers(model, triples) == truth),
        "no rule, program": _share(said == _written(no_rule, p, circuit.pair)),
        "no rule, other tables": _share(said == _written(no_rule, p, turned[circuit.heads])),
        "tables": with_tables(circuit.tables),
        "other tables": with_tables(turned),
        "one fetched wrong": _share(moved == truth),
        "all others wrong": _share(last_answers(model, others_wrong) == truth),
        "planted, as predicted": _share(moved == _written(planted, p, circuit.pair)),
    }


def forecast(model: Transformer, data: Data, circuit: Circuit) -> dict[str, Any]:
    """On the hardest set, what the lines present say of the model's accuracy and of its errors.

    `curve` is by shots, with a lucky guess for one in p of the rest. `solved` and `failed` are the model's accuracy on
    the unmatchable queries that it should solve and on those that it should not, up to `SHOTS` examples.
    """
    triples = data.sets[data.hardest]
    marks = score(model, triples)
    solves = torch.stack([circuit.solves(triples[:, : shots + 1]) for shots in range(1, data.shots + 1)], 1)
    solves = torch.nn.functional.pad(solves, (1, 0))
    expected = torch.where(marks.matchable | solves, 1, 1 / data.p)
    hard = ~marks.matchable & (torch.arange(data.shots + 1) >= 2) & (torch.arange(data.shots + 1) <= SHOTS)
    return {
        "curve": marks._replace(right=expected).by_shot()["accuracy"],
        "solved": _share(marks.right[hard & solves]),
        "failed": _share(marks.right[hard & ~solves]),
    }


def rests_on(model: Transformer, triples: Tensor) -> Tensor:
    """[B, N - 1]: whether a lone wrong label on each example leaves the answer wrong."""
    p, places = model.shape.outputs, torch.arange(triples.shape[1])
    lied = [last_answers(model, corrupt(triples, places == place, p)) for place in places[:-1]]
    return torch.stack(lied, 1) != triples[:, -1:, 2]


def through_two(model: Transformer, triples: Tensor, needed: Tensor) -> dict[str, float]:
    """For prompts whose right answers need just two examples, marked in `needed`: do those two alone give the answer?

    The control takes the first two of the others.
    """
    names = "no rule, its two", "no rule, another two", "all but its two wrong"
    if not len(triples) or needed.shape[1] < 4:
        return dict.fromkeys(names, np.nan)
    p, others = model.shape.outputs, ~needed & ((~needed).cumsum(1) <= 2)
    kept, decoys = (torch.nn.functional.pad(two, (0, 1), value=True) for two in (needed, others))  # with the query
    no_rule = scrambled(triples, p)
    said = last_answers(model, no_rule)
    agree = [said == regression(no_rule[two].view(-1, 3, 3), p)[:, -1].argmax(-1) for two in (kept, decoys)]
    right = last_answers(model, corrupt(triples, ~kept, p)) == triples[:, -1, 2]
    return dict(zip(names, map(_share, [*agree, right]), strict=True))


def combining(model: Transformer, data: Data) -> dict[str, Any]:
    """The circuit, and every test of it. `rests_on` is the share of right answers that rest on 0, 1, 2... examples."""
    circuit, triples = find_circuit(model, data), unmatchable_prompts(data, tested=True)
    right = triples[last_answers(model, triples) == triples[:, -1, 2]]
    needed = rests_on(model, right)
    two = needed.sum(1) == 2
    return {
        "circuit": circuit._asdict(),
        "rests_on": needed.sum(1).bincount(minlength=triples.shape[1]) / len(right),
        "interventions": interventions(model, data, circuit) | through_two(model, right[two], needed[two]),
        "forecast": forecast(model, data, circuit),
    }
