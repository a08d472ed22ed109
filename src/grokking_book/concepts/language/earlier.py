"""Whether a record from the first release still holds.

That release checked no model, left padding between a prompt and its answer, and knew only the tokenizer's end token.
What that changed depends on the model, which a key cannot know, so its records are examined when they are asked for.
"""

from typing import Any

import torch

from .checking import PROBE_TOKENS, alike
from .experiment import Experiment
from .measuring import prepare, prompts_of
from .reader import Reader

# The book's own models, which none of that touches.
UNAFFECTED = ("HuggingFaceTB/SmolLM2-135M", "HuggingFaceTB/SmolLM2-360M-Instruct", "openai-community/gpt2")


def _ignores_padding(reader: Reader, row: list[int], width: int) -> bool:
    """Whether the last token's output is the same with masked padding before it, up to `width` tokens in all."""
    tokens = torch.tensor([row], device=reader.model.device)
    mask = torch.zeros(1, width, dtype=torch.long, device=tokens.device)
    mask[:, : len(row) - 1] = mask[:, -1] = 1
    padded = mask.masked_scatter(mask == 1, tokens)
    apart = reader.model(padded, attention_mask=mask, position_ids=mask.cumsum(1) - 1, use_cache=False)
    whole = reader.model(tokens, attention_mask=torch.ones_like(tokens), use_cache=False)
    return alike(reader, apart.logits[:, -1], whole.logits[:, -1])


def still_holds(values: dict[str, Any], experiment: Experiment, device: torch.device) -> bool:
    """Whether measuring again would give the same. A model that is now refused raises its `InputError`."""
    reader, _ = prepare(experiment, device)
    answers = [*(found["said"] for found in values["shots"].values()), *values["patched"].values()]
    ends = [text for token in reader.ends if (text := reader.tokenizer.decode([token]))]
    if not reader.together or any(end in text for end in ends for texts in answers for text in texts):
        return False
    prompts, shots = prompts_of(experiment), max(experiment.measured_shots)
    longest = max((reader.shown(prompt, shots) for prompt in prompts), key=len)
    return _ignores_padding(reader, longest[:PROBE_TOKENS], len(longest) + reader.room(prompts, shots))
