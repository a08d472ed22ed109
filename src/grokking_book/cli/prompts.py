"""Answer prompts for a user's own task, of which nothing is known but its vocabulary and its longest sequence."""

import re
from typing import Any

import torch

from ..core.model import Transformer
from ..errors import InputError


def answer_tokens(model: Transformer, text: str) -> list[dict[str, Any]]:
    """The model's answer and probabilities at the last token of each line that is not blank."""
    shape, answers = model.shape, []
    for number, line in enumerate(text.splitlines(), 1):
        words = line.replace(",", " ").split()
        for word in words:
            if not re.fullmatch(r"[0-9]{1,9}", word) or int(word) >= shape.inputs:
                raise InputError(f"Line {number}: {word[:20]!r} is not a whole number from 0 to {shape.inputs - 1}.")
        if len(words) > shape.context:
            raise InputError(f"Line {number}: {len(words)} tokens are too many. This model reads {shape.context}.")
        if words:
            probabilities = model(torch.tensor([list(map(int, words))]))[0, -1].softmax(-1)
            answers.append({"answer": int(probabilities.argmax()), "probabilities": probabilities.tolist()})
    if not answers:
        raise InputError("There is no prompt. Give one a line, as tokens with spaces between them.")
    return answers
