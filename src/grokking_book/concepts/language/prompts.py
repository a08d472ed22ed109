"""Few-shot prompts for the paper's two families of tasks, and for a reader's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np

from ...core.config import stream
from ..operators import BITS, NULL, OPERATORS, apply
from . import grammar
from .grammar import TAGS, Sentence
from .own import TEST_SHARE, Rows
from .treebank import read_treebank
from .words import Vocabulary

TASKS = {"pos": (*TAGS, NULL), "bitwise": OPERATORS}
ARROW = " ->"
GRAMMAR_SENTENCES = 4000
PURPOSES = ("test", "donor", "train")


class Example(NamedTuple):
    question: str
    answer: str


@dataclass(frozen=True)
class Prompt:
    """Examples of one task. Each is the query for those before it, so one prompt serves every number of shots."""

    family: str
    task: str
    examples: tuple[Example, ...]
    heading: str = ""

    def text(self, shots: int) -> str:
        """What the model is shown: `shots` examples, and the next question."""
        lines = [f"{question}{ARROW} {answer}\n" for question, answer in self.examples]
        query = f"{self.examples[shots].question}{ARROW}"
        return self.heading + "".join(lines[:shots]) + query

    def solved(self) -> str:
        """Every example, with its answer."""
        return f"{self.text(len(self.examples) - 1)} {self.examples[-1].answer}\n"

    def lazy_answer(self, shots: int) -> str:
        """The best answer that we know of a solver with no idea of the rule.

        For bits, five of whichever the examples' answers hold more of. For words, the query's first that was an
        answer before, or else the one in the answers' median place.
        """
        shown = self.examples[:shots]
        answers = [one.answer for one in shown]
        if self.family == "bitwise":
            return max("01", key="".join(answers).count) * BITS
        words = self.examples[shots].question.split()
        place = median_low(f" {question} ".partition(f" {answer} ")[0].count(" ") for question, answer in shown)
        again = (word for word in words if word.lower() in map(str.lower, answers))
        return next(again, words[min(place, len(words) - 1)])

    def named(self) -> "Prompt":
        """The same prompt under a line that says what the task is."""
        if self.family == "own" and self.task != NULL:
            return replace(self, heading=f"Task: {self.task}\n")
        if self.task in TAGS:
            return replace(self, heading=f"Find the first {self.task}.\n")
        if self.task != NULL:
            return replace(self, heading=f"Compute the bitwise {self.task}.\n")
        return replace(self, heading="Answer at random.\n")


@cache
def _grammar(vocabulary: Vocabulary) -> list[Sentence]:
    return grammar.sentences(GRAMMAR_SENTENCES, stream(0, 0), vocabulary)


def questions(family: str, purpose: str, treebank: str | None = None, vocabulary: Vocabulary = "simple") -> list[Any]:
    """Sentences, or pairs of numbers. A fifth are for the test, and the rest for donors and for tuning."""
    pool: Sequence[Any]
    if family == "bitwise":
        pool = [divmod(pair, 2**BITS) for pair in range(4**BITS)]
    else:
        pool = read_treebank(treebank) if treebank else _grammar(vocabulary)
    order, cut = stream(0, 1).permutation(len(pool)), round(TEST_SHARE * len(pool))
    return [pool[index] for index in (order[:cut] if purpose == "test" else order[cut:])]


def _word(task: str, sentence: Sentence, random: np.random.RandomState) -> Example:
    words = [word for word, _ in sentence]
    index = random.randint(len(words)) if task == NULL else [tag for _, tag in sentence].index(task)
    return Example(" ".join(words), words[index])


def _bits(task: str, pair: tuple[int, int], random: np.random.RandomState) -> Example:
    answer = random.randint(2**BITS) if task == NULL else apply(task, *pair)
    return Example(" ".join(f"{number:0{BITS}b}" for number in pair), f"{answer:0{BITS}b}")


def draw(
    family: str,
    count: int,
    shots: int,
    seed: int = 0,
    purpose: str = "test",
    treebank: str | None = None,
    vocabulary: Vocabulary = "simple",
) -> list[Prompt]:
    """`count` prompts for each task, the tasks taking turns.

    More prompts or more shots only add to those that fewer would give.
    """
    pool, tasks, prompts = questions(family, purpose, treebank, vocabulary), TASKS[family], []
    answered: Any = _word if family == "pos" else _bits
    for index in range(count * len(tasks)):
        task = tasks[index % len(tasks)]
        random = stream(seed, 2, PURPOSES.index(purpose), index)
        chosen = random.permutation(len(pool))[: shots + 1]  # no question comes twice
        examples = tuple(answered(task, pool[each], random) for each in chosen)
        prompts.append(Prompt(family, task, examples))
    return prompts


def draw_own(tasks: Mapping[str, Rows], count: int, shots: int, seed: int = 0, purpose: str = "test") -> list[Prompt]:
    """As `draw`, for a reader's tasks. A test row is only ever the last query, so a prompt serves just `shots`.

    Null takes its inputs from each of the tasks in turn, and its answers at random from them all.
    """
    names, prompts = list(tasks), []
    answers = [answer for rows in tasks.values() for _, answer in rows.shown]
    for turn in range(count):
        for index, task in enumerate([*names, NULL]):
            random = stream(seed, 3, PURPOSES.index(purpose), turn, index)
            rounds, source = divmod(turn, len(names)) if task == NULL else (turn, index)
            test, shown = tasks[names[source]]
            # None is asked twice until all have been. Null's place moves with its source, in case they share inputs.
            asked, place = (test if purpose == "test" else shown), (rounds + source if task == NULL else turn)
            query = asked[stream(seed, 4).permutation(len(asked))[place % len(asked)]]
            others = [shown[each] for each in random.permutation(len(shown)) if shown[each] != query]
            rows = [*others[:shots], query]
            if task == NULL:
                rows = [(question, answers[random.randint(len(answers))]) for question, _ in rows]
            prompts.append(Prompt("own", task, tuple(Example(*row) for row in rows)))
    return prompts
