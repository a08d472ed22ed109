"""Read and answer prompts that a person typed or a spreadsheet saved: whole numbers, one prompt a line."""

import csv
import re
from collections import defaultdict
from typing import Any

import torch

from .core.activations import outputs
from .core.config import Shape
from .core.model import Transformer
from .errors import InputError


def _words(line: str) -> list[str]:
    """A line's numbers as they are written, with "" for an empty cell before the last.

    Beside semicolons or tabs a comma separates nothing, since 1,5 may then be one number.
    """
    line = re.sub(r",\s+", ",", line)
    separator = next((one for one in ";\t" if one in line.strip()), ",")
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) == 1 and cells[0] != line:  # a whole prompt in one cell
        return _words(cells[0])
    return [word for cell in cells for word in cell.split() or [""]]


def _tokens(words: list[str], shape: Shape, examples: bool) -> list[int]:
    for word in words:
        if not word:
            raise InputError("a cell is empty. Fill it in, or remove it.")
        if not re.fullmatch(r"[0-9]{1,9}(\.00?)?", word) or float(word) >= shape.inputs:
            raise InputError(
                f"{word[:20]!r} is not a whole number from 0 to {shape.inputs - 1}. "
                "Separate numbers with spaces, or with one of comma, semicolon and tab."
            )
    if examples and len(words) % 3 != 2:
        raise InputError(
            f"{len(words)} numbers do not form a prompt. Write whole examples 'x y z', then a query 'x y'."
        )
    if len(words) > shape.context:
        raise InputError(f"{len(words)} numbers are too many. This model reads at most {shape.context}.")
    return [int(float(word)) for word in words]


def read_prompts(text: str, shape: Shape, examples: bool = False) -> list[list[int]]:
    """The tokens of each line that is not blank, or a heading. With `examples`, each must be x y z x y z ... x y."""
    prompts: list[list[int]] = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            words = _words(line)
            is_heading = not prompts and not any(re.match(r"\W*\d", word) for word in words)
            if words and not is_heading:
                prompts.append(_tokens(words, shape, examples))
        except (InputError, csv.Error) as error:
            raise InputError(f"Line {number}: {error}") from None
    if not prompts:
        raise InputError("There is no prompt. Give one a line, as whole numbers such as '1 0 3 0 1'.")
    return prompts


def answer(model: Transformer, prompts: list[list[int]]) -> list[dict[str, Any]]:
    """The model's answer and its probabilities at the last token of each prompt."""
    by_length, answers = defaultdict(list), {}
    for index, prompt in enumerate(prompts):
        by_length[len(prompt)].append(index)
    for indices in by_length.values():
        logits = outputs(model, torch.tensor([prompts[index] for index in indices]), slice(-1, None))[:, 0]
        for index, row in zip(indices, logits.softmax(-1), strict=True):
            answers[index] = {"answer": int(row.argmax()), "probabilities": row.tolist()}
    return [answers[index] for index in range(len(prompts))]
