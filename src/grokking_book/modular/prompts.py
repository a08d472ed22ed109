"""Answer prompts that a person typed: x y z x y z ... x y, one a line."""

from typing import Any

from ..core.model import Transformer
from ..prompts import answer, read_prompts


def answer_prompts(model: Transformer, text: str) -> list[dict[str, Any]]:
    """The model's answer and its p probabilities for each line that is not blank."""
    return answer(model, read_prompts(text, model.shape, examples=True))
