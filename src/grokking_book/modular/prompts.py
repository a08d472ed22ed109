"""Answer prompts that a person typed: x y z x y z ... x y, one a line."""

import re
from collections import defaultdict
from typing import Any

import torch

from ..core.model import Transformer
from ..errors import InputError
from .scoring import predict


def _read_prompt(line: str, p: int, context: int) -> list[int]:
    words = re.split(r"\s*,\s*|\s+", line.strip().rstrip(", \t"))
    for word in words:
        if not re.fullmatch(r"[0-9]{1,9}", word) or int(word) >= p:
            raise InputError(
                f"{word[:20]!r} is not a whole number from 0 to {p - 1}. Separate numbers with spaces or commas."
            )
    if len(words) % 3 != 2:
        raise InputError(
            f"{len(words)} numbers do not form a prompt. Write whole examples 'x y z', then a query 'x y'."
        )
    if len(words) > context:
        raise InputError(
            f"{len(words)} numbers are too many. This model reads at most {context}: "
            f"{context // 3} examples and a query."
        )
    return [int(word) for word in words]


def answer_prompts(model: Transformer, text: str) -> list[dict[str, Any]]:
    """The model's answer and its p probabilities for each line that is not blank."""
    prompts = []
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if line.strip(", \t"):
                prompts.append(_read_prompt(line, model.shape.outputs, model.shape.context))
        except InputError as error:
            raise InputError(f"Line {number}: {error}") from None
    if not prompts:
        raise InputError("There is no prompt. Give one a line, such as '1 0 3 0 1 2 2 0'.")
    by_length = defaultdict(list)
    for index, prompt in enumerate(prompts):
        by_length[len(prompt)].append(index)
    answers = {}
    for indices in by_length.values():
        triples = torch.tensor([[*prompts[index], 0] for index in indices]).unflatten(1, (-1, 3))
        for index, row in zip(indices, predict(model, triples)[:, -1].exp(), strict=True):
            answers[index] = {"answer": int(row.argmax()), "probabilities": row.tolist()}
    return [answers[index] for index in range(len(prompts))]
