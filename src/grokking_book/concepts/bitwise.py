"""A small model's own pretraining on the bitwise tasks, so that decodability can be followed from the start."""

from functools import cached_property

import torch
from torch import Tensor

from ..core.activations import outputs
from ..core.analysis import collect, decodability, shuffled
from ..core.config import Shape
from ..core.model import Transformer
from ..core.task import IGNORED, Batch, Task
from .config import BitwiseConfig
from .language import prompts
from .operators import BITS, NULL, OPERATORS, truth_tables

ARROW = 2  # the tokens are 0, 1, this, and then the four pairs of bits
LENGTH = 2 * BITS + 1  # of an example: the question's columns, the arrow and the answer


def _columns(pairs: Tensor) -> Tensor:
    """From the bits of two numbers [..., 2 BITS], each place's pair as a number from 0 to 3."""
    return 2 * pairs[..., :BITS] + pairs[..., BITS:]


def _spell(pairs: Tensor, answers: Tensor) -> Tensor:
    """Tokens [B, T] from the bits of the questions [B, examples, 2 BITS] and of the answers.

    A token for each pair of bits saves a small model from first learning which go together.
    """
    return torch.cat([ARROW + 1 + _columns(pairs), torch.full_like(pairs[..., :1], ARROW), answers], -1).flatten(1)


def _bits(text: str) -> list[int]:
    return [int(bit) for bit in text.replace(" ", "")]


class BitwiseTask(Task, config=BitwiseConfig):
    """It is tested on the prompts that the pretrained models get, and never trained on their questions."""

    main_metric = "accuracy"

    def __init__(self, config: BitwiseConfig) -> None:
        self.config, self.tables = config, truth_tables()
        self.shape = Shape(ARROW + 5, ARROW + 5, LENGTH * (config.shots + 1) - 1)
        self.pairs = torch.tensor(
            [_bits(f"{a:0{BITS}b}{b:0{BITS}b}") for a, b in prompts.questions("bitwise", "train")]
        )
        self.read = torch.arange(1, self.shape.context + 1) % LENGTH > BITS  # where the next token is an answer's

    @cached_property
    def test(self) -> Tensor:
        drawn = prompts.draw("bitwise", self.config.eval_size, self.config.shots, self.config.data_seed)
        bits = torch.tensor([[_bits(question + answer) for question, answer in prompt.examples] for prompt in drawn])
        return _spell(bits[..., : 2 * BITS], bits[..., 2 * BITS :])

    def batch(self, size: int, stage: int, generator: torch.Generator) -> Batch:
        device, examples = self.pairs.device, self.config.shots + 1
        pairs = self.pairs[torch.randint(len(self.pairs), (size, examples), generator=generator, device=device)]
        operator = torch.randint(len(OPERATORS), (size, 1, 1), generator=generator, device=device)
        chance = self.tables[operator, _columns(pairs)]
        tokens = _spell(pairs, (torch.rand(chance.shape, generator=generator, device=device) < chance).long())
        return Batch(tokens[:, :-1], torch.where(self.read, tokens[:, 1:], IGNORED))

    def evaluate(self, model: Transformer, final: bool) -> dict[str, float]:
        """Exact match on the last query, and decodability at its arrow in the best layer."""
        inputs, labels = self.test[:, :-1], torch.arange(len(self.test)) % len(OPERATORS)
        right = (outputs(model, inputs, slice(-BITS, None)).argmax(-1) == self.test[:, -BITS:]).all(1)
        states = collect(model, inputs, "resid_post", -BITS)
        return {
            "accuracy": right[labels != OPERATORS.index(NULL)].float().mean().item(),
            **{
                name: max(decodability(layer, own).float().mean().item() for layer in states)
                for name, own in (("decodability", labels), ("shuffled_decodability", shuffled(labels)))
            },
        }
