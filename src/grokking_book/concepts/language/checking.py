"""Try a model on a few prompts before measuring it. What it does decides, not the name of its architecture."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...core.machine.progress import say
from ...errors import InputError
from ..operators import NULL
from .loading import reason
from .prompts import Prompt
from .reader import Reader, Reading

PROBE_TOKENS = 8


def alike(reader: Reader, ours: Tensor, theirs: Tensor) -> bool:
    """Whether vectors agree in the first half of the digits that the model's precision has."""
    tolerance = torch.finfo(reader.model.dtype).eps ** 0.5
    return bool(((ours - theirs).float().norm(dim=-1) <= tolerance * theirs.float().norm(dim=-1)).all())


def _is_causal(reader: Reader, prompt: Prompt) -> bool:
    """Whether a model's first outputs stay as they are when the tokens after them change."""
    row = torch.tensor(reader.encode(prompt.text(1))[:PROBE_TOKENS], device=reader.model.device)
    tokens, half = row.repeat(2, 1), len(row) // 2
    tokens[1, half:] = row[0]
    logits = reader.model(tokens, attention_mask=torch.ones_like(tokens), use_cache=False).logits
    return alike(reader, *reader.finite(logits)[:, :half])


def check_spelling(reader: Reader, prompts: Sequence[Prompt]) -> None:
    """Refuse a word that the model would not be shown as it is written, or an answer that it could never give."""
    tasks: dict[str, str] = {}
    for prompt in sorted(prompts, key=lambda prompt: prompt.task == NULL):  # which borrows the others' words
        for question, answer in prompt.examples:
            for text in (answer, *question.split(), *prompt.heading.split()):
                tasks.setdefault(text, prompt.task)
    for text, task in tasks.items():
        if f"{text}\n" not in (spelt := reader.tokenizer.decode(reader.encode(f" {text}\n"))):
            raise InputError(
                f"This model's tokenizer cannot spell {text!r:.60} and end the line, in the task {task!r:.60}: it "
                f"gives {spelt!r:.60}. Choose another model, or leave out such text."
            )


def _batch_agrees(reader: Reader, prompts: Sequence[Prompt], alone: Reading) -> bool:
    try:
        batch = reader.read(prompts, list(alone.states))
    except Exception:  # as where some blocks keep a running state, which cannot be wound back to fewer shots
        return False
    # In half precision, rounding alone can change the likeliest token.
    said = batch.answers == alone.answers or reader.model.dtype != torch.float32
    return said and all(alike(reader, batch.states[count], states) for count, states in alone.states.items())


@torch.no_grad()
def check(reader: Reader, prompts: Sequence[Prompt], shots: Sequence[int]) -> None:
    """Refuse a model that cannot be measured, and let it read in batches only if these give what single prompts do."""
    name = type(reader.model).__name__
    for count in shots:
        reader.room(prompts, count)
    by_length = sorted(prompts, key=lambda prompt: len(reader.shown(prompt, max(shots))))
    few = [by_length[0], by_length[len(prompts) // 2], by_length[-1]]
    try:
        if not _is_causal(reader, few[0]):
            raise InputError(f"{name} sees later tokens, as an encoder does. Choose a causal model, such as GPT-2.")
        check_spelling(reader, prompts)
        reader.together = False
        alone = reader.read(few, sorted({min(shots), max(shots)}))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{name} cannot read these prompts ({reason(error)}). Choose another model.") from None
    if any(states.shape[:-1] != (reader.layers + 1, len(few)) for states in alone.states.values()):
        raise InputError(f"{name} has no single residual stream through its blocks. Choose another model.")
    reader.together = True
    if not _batch_agrees(reader, few, alone):
        reader.together = False
        say(f"{name} does not read a batch as it reads single prompts, so it gets them one at a time, which is slower.")
