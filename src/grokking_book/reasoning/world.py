"""A world: its vocabulary, and its facts as token sequences, split by split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.config import stream
from ..errors import unknown
from .config import EVALUATION, MAX_ENTITIES, TRACING, WorldConfig


@dataclass(frozen=True)
class Format:
    """How a kind of fact is written. A word in angle brackets is a fixed token, and any other is a slot."""

    prompt: str
    answer: str


@dataclass(frozen=True)
class Facts:
    """Facts of one format. Each slot holds a number for every fact: an entity's, a relation's, and so on."""

    format: Format
    slots: Mapping[str, np.ndarray]  # may hold more than is written, such as the bridge

    def __len__(self) -> int:
        return len(next(iter(self.slots.values())))

    def __getitem__(self, rows: np.ndarray | slice) -> "Facts":
        return Facts(self.format, {name: column[rows] for name, column in self.slots.items()})

    def replace(self, **slots: np.ndarray) -> "Facts":
        return Facts(self.format, {**self.slots, **slots})

    def numbers(self) -> Tensor:
        """A number for each question, which is the same in any world. A comparison and its reverse share one."""
        slots = dict(self.slots)
        if "e2" in slots:
            slots["e1"], slots["e2"] = np.sort([slots["e1"], slots["e2"]], 0)
        asked = [slots[word] for word in sorted(self.format.prompt.split()) if word in slots]
        return torch.as_tensor(np.ravel_multi_index(asked, [MAX_ENTITIES] * len(asked)))


class World:
    """What `composition` and `comparison` build. `words` gives the names that each slot's numbers stand for."""

    def __init__(
        self,
        config: WorldConfig,
        words: Mapping[str, Sequence[str]],
        splits: Mapping[str, Facts],
        trained: Sequence[str],
    ) -> None:
        self.config, self.splits, self.trained = config, dict(splits), tuple(trained)
        formats = [facts.format for facts in splits.values()]
        fixed = [word for format in formats for word in self._words(format) if word.startswith("<")]
        spelled = {slot: [name.split() for name in names] for slot, names in words.items()}
        spelled |= {word: [[word]] for word in fixed}
        self.vocabulary = list(dict.fromkeys(token for names in spelled.values() for name in names for token in name))
        index = {token: number for number, token in enumerate(self.vocabulary)}
        self._spelling = {
            slot: torch.tensor([[index[token] for token in name] for name in names]) for slot, names in spelled.items()
        }

    def _words(self, format: Format) -> list[str]:
        return [*format.prompt.split(), *format.answer.split(), *["</a>"] * self.config.end_token]

    def __getitem__(self, split: str) -> Facts:
        if split not in self.splits:
            raise unknown("split", split, self.splits)
        return self.splits[split]

    def sample(self, split: str, count: int) -> Facts:
        """Up to `count` facts of a split, the same at every call."""
        return self[split][stream(self.config.data_seed, EVALUATION).permutation(len(self[split]))[:count]]

    def spell(self, facts: Facts, word: str) -> Tensor:
        """The tokens [facts, 1 or 2] of a slot or a fixed word."""
        return self._spelling[word][facts.slots.get(word, np.zeros(len(facts), dtype=int))]

    def prompts(self, facts: Facts) -> Tensor:
        return torch.cat([self.spell(facts, word) for word in facts.format.prompt.split()], 1)

    def answers(self, facts: Facts) -> Tensor:
        words = self._words(facts.format)[len(facts.format.prompt.split()) :]
        return torch.cat([self.spell(facts, word) for word in words], 1)

    def positions(self, format: Format) -> dict[str, list[int]]:
        """Where each word of a prompt stands."""
        found, start = {}, 0
        for word in format.prompt.split():
            found[word] = list(range(start, start := start + self._spelling[word].shape[1]))
        return found

    def read(self, facts: Facts) -> list[str]:
        """Facts as text, such as `e3 r1 → e17`."""
        return [
            " → ".join(" ".join(self.vocabulary[token] for token in part) for part in parts)
            for parts in zip(self.prompts(facts).tolist(), self.answers(facts).tolist(), strict=True)
        ]


def entity_names(config: WorldConfig) -> list[str]:
    """One token for each entity, or a first and a last name that no other entity has together."""
    if not config.name_sharing:
        return [f"e{entity}" for entity in range(config.n_entities)]
    count = -(-config.n_entities // config.name_sharing)
    return [f"first{e % count} last{(e + e // count) % count}" for e in range(config.n_entities)]


def choose(config: WorldConfig, allowed: np.ndarray) -> np.ndarray:
    """A random allowed column for each row, the same at every call."""
    return (allowed + stream(config.data_seed, TRACING).random_sample(allowed.shape)).argmax(1)
