"""A pretrained model reading prompts: its states just before an answer, and its greedy answers, patched or not."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...errors import InputError
from .prompts import ARROW, Prompt

BATCH_TOKENS = 6144
SPARE_TOKENS = 2  # that an answer may take beyond the longest true one, since a word can be spelt in other pieces
STRAYS = 0.1  # the share of a task's answers that may begin a token late, as rare words do
Hook = Callable[[int, Tensor], Tensor | None]  # from a layer's number and stream to a new stream, or None to keep it


@dataclass(frozen=True)
class Patch:
    """Add a vector for each task to the state before the answer, after block `layer`, or put it there instead."""

    shots: int
    layer: int
    vectors: Mapping[str, Tensor]
    replace: bool = False


@dataclass
class Reading:
    states: dict[int, Tensor] = field(default_factory=dict)  # by shots: [layers + 1, prompts, width]
    answers: dict[int | str, list[str]] = field(default_factory=dict)  # by shots, and by the name of each patch


def watcher(kept: dict[int, Tensor], prompts: Sequence[Prompt], patch: Patch | None) -> Hook:
    """A hook that keeps each layer's state at the last token, and plants a patch there."""

    def watch(layer: int, stream: Tensor) -> Tensor | None:  # [prompts, tokens, width]
        if layer in kept:  # the answer has begun
            return None
        kept[layer] = stream[:, -1].to("cpu", torch.float32, copy=True)
        if patch is None or layer != patch.layer:
            return None
        vectors = torch.stack([patch.vectors[prompt.task] for prompt in prompts]).to(stream)
        stream = stream.clone()
        stream[:, -1] = vectors if patch.replace else stream[:, -1] + vectors
        return stream

    return watch


def _aligned(cache: Any, lengths: Tensor) -> Any:
    """A new cache of each row's first `lengths` tokens, padded on the left, which is how `generate` continues one."""
    from transformers import DynamicCache

    width, new = int(lengths.max()), DynamicCache()
    places = (torch.arange(width, device=lengths.device) - (width - lengths[:, None])).clamp(min=0)
    rows = torch.arange(len(lengths), device=lengths.device)[:, None]
    for index, layer in enumerate(cache.layers):
        keys, values = (part[rows, :, places].transpose(1, 2) for part in (layer.keys, layer.values))
        new.update(keys, values, index)
    return new


class Reader:
    def __init__(self, model: Any, tokenizer: Any, own_answers: Mapping[str, Sequence[str]] | None = None) -> None:
        from transformers import GenerationConfig

        self.model, self.tokenizer = model, tokenizer
        self.config = model.config.get_text_config()
        self.layers: int = getattr(self.config, "num_hidden_layers", 0)
        stacks = [part for part in model.get_decoder().modules() if isinstance(part, nn.ModuleList)]
        self.blocks = next((part for part in stacks if len(part) == self.layers), nn.ModuleList())
        if not self.blocks or not getattr(self.config, "num_attention_heads", None):
            raise InputError(f"{type(model).__name__} is not a stack of attention blocks. Choose a transformer.")
        self.together = True  # whether prompts share a batch; `checking.check` finds out if they can
        self.context = getattr(self.config, "max_position_embeddings", None) or getattr(self.config, "max_seq_len", 0)
        ends = model.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), tokenizer.eos_token_id} - {None}
        # Plain greedy decoding, whatever sampling or penalties the model's makers recommend.
        model.generation_config = GenerationConfig(eos_token_id=sorted(self.ends) or None, pad_token_id=0)
        answers = {"pos": {"": ["the"]}, "bitwise": {"": ["10101"]}, "own": own_answers or {}}
        self.gaps = {family: self._gap(by_task) for family, by_task in answers.items()}
        # transformers renamed this argument within version 5.
        self.cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"

    def _gap(self, answers: Mapping[str, Sequence[str]]) -> str:
        """The space after the arrow, if it is a token of its own before the answers of these tasks.

        They must agree. A patch a token early does nothing, and prompts that end differently give their task away.
        """
        spaced = self.encode(f"a{ARROW} ")
        every = [text for texts in answers.values() for text in texts]
        apart = {text for text in every if self.encode(f"a{ARROW} {text}")[: len(spaced)] == spaced}
        if not (joined := set(every) - apart):
            return " "
        for task, texts in answers.items():
            if len(late := [text for text in texts if text in apart]) > STRAYS * len(texts):
                raise InputError(
                    f"This model's tokenizer keeps the space apart from {late[0]!r:.60}, in the task {task!r:.60}, but "
                    f"not from {min(joined)!r:.60}, so no one token comes just before every answer. Measure the two "
                    "kinds from separate files, or start all answers alike, as in '= 12' and '= Paris'."
                )
        return ""

    def encode(self, text: str) -> list[int]:
        """Tokens as the model was trained on them: with its tokenizer's start token, if any, and no end token."""
        tokens, plain = (
            self.tokenizer(text, add_special_tokens=special, split_special_tokens=True).input_ids
            for special in (True, False)
        )
        tokens = tokens[:-1] if tokens[-1:] != plain[-1:] else tokens
        if (last := max(tokens, default=0)) >= len(self.model.get_input_embeddings().weight):
            raise InputError(
                f"The model has no embedding for its tokenizer's token {last}, {self.tokenizer.decode([last])!r}. Save "
                "it with the tokenizer that it was trained with."
            )
        self._must_fit(len(tokens))
        return tokens

    def _must_fit(self, length: int) -> None:
        if self.context and length > self.context:
            raise InputError(
                f"A prompt and its answer need {length} tokens, and the model reads {self.context}. Use fewer shots."
            )

    def room(self, prompts: Sequence[Prompt], shots: int) -> int:
        """How many tokens an answer to these prompts may take. One that runs on is cut there, and is wrong anyway."""
        room = max(len(self.encode(f" {prompt.examples[shots].answer}\n")) for prompt in prompts) + SPARE_TOKENS
        self._must_fit(max(len(self.shown(prompt, shots)) for prompt in prompts) + room)
        return room

    def shown(self, prompt: Prompt, shots: int) -> list[int]:
        """The tokens before an answer. They end with the space after the arrow only if that is a token of its own."""
        return self.encode(prompt.text(shots) + self.gaps[prompt.family])

    def before_answer(self, prompt: Prompt, shots: int, whole: list[int]) -> int:
        """Where the last token before an answer lies among the tokens of a longer text."""
        start = self.shown(prompt, shots)
        if whole[: len(start)] != start:  # this one answer takes in the space
            start = self.encode(prompt.text(shots))
        if whole[: len(start)] != start:
            raise InputError("This model's tokenizer joins an arrow to the answer after it. Choose another model.")
        return len(start) - 1

    @contextmanager
    def _hooked(self, hook: Hook) -> Iterator[None]:
        """Call `hook` on the residual stream: layer 0 is the embedding, and layer i follows block i.

        transformers' own `hidden_states` would give the last layer after the final norm.
        """

        def after(layer: int) -> Callable[..., Any]:
            def call(module: nn.Module, inputs: Any, output: Any) -> Any:
                packed = isinstance(output, tuple | list)
                new = hook(layer, output[0] if packed else output)
                return (new, *output[1:]) if packed and new is not None else new

            return call

        with ExitStack() as stack:
            stack.enter_context(self.blocks[0].register_forward_pre_hook(lambda _, inputs: hook(0, inputs[0])))
            for layer, block in enumerate(self.blocks, 1):
                stack.enter_context(block.register_forward_hook(after(layer)))
            yield

    @torch.no_grad()
    def read(
        self,
        prompts: Sequence[Prompt],
        shots: Sequence[int],
        patches: Mapping[str, Patch] | None = None,
        answer: bool = True,
    ) -> Reading:
        """Each prompt's states and answers at every number of shots, and its answers under each patch."""
        size = max(1, BATCH_TOKENS // max(len(self.shown(prompt, max(shots))) for prompt in prompts))
        parts = []
        for start in range(0, len(prompts), size):
            batch = prompts[start : start + size]
            rooms = {count: self.room(batch, count) if answer else 1 for count in shots}
            groups = [batch] if self.together else [[prompt] for prompt in batch]
            parts += [self._batch(group, rooms, patches or {}) for group in groups]
        return Reading(
            {count: torch.cat([part.states[count] for part in parts], 1) for count in shots},
            {name: [text for part in parts for text in part.answers[name]] for name in parts[0].answers if answer},
        )

    def _batch(self, prompts: Sequence[Prompt], rooms: Mapping[int, int], patches: Mapping[str, Patch]) -> Reading:
        """Prompts that are read together share one pass, from which every number of shots and every patch goes on."""
        rows = [self.shown(prompt, max(rooms)) for prompt in prompts]
        cache, reading = self._cached(rows) if self.together else None, Reading()
        for count, room in rooms.items():
            queries = [row[: self.before_answer(one, count, row) + 1] for one, row in zip(prompts, rows, strict=True)]
            reading.states[count], reading.answers[count] = self._answer(prompts, queries, room, cache)
            for name, patch in patches.items():
                if patch.shots == count:
                    _, reading.answers[name] = self._answer(prompts, queries, room, cache, patch)
        return reading

    def _cached(self, rows: list[list[int]]) -> Any:
        """The keys and values of every token. Padding goes on the right, where a causal model cannot see it."""
        from transformers import DynamicCache

        cache = DynamicCache()
        tokens = pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(self.model.device)
        mask = torch.ones_like(tokens)
        self.model(tokens, attention_mask=mask, use_cache=True, logits_to_keep=1, **{self.cache_name: cache})
        return cache

    def _answer(
        self, prompts: Sequence[Prompt], queries: list[list[int]], room: int, cache: Any, patch: Patch | None = None
    ) -> tuple[Tensor, list[str]]:
        """The states at each query's last token, and its greedy answer."""
        kept: dict[int, Tensor] = {}

        def line_ended(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            texts = self.tokenizer.batch_decode(tokens[:, -1:].tolist())
            return torch.tensor(["\n" in text for text in texts], device=tokens.device)

        device = self.model.device
        tokens = pad_sequence([torch.tensor(row) for row in queries], batch_first=True, padding_side="left").to(device)
        lengths, width = torch.tensor([len(row) for row in queries], device=device), tokens.shape[1]
        mask = torch.arange(width, device=device) >= width - lengths[:, None]
        known = {} if cache is None else {self.cache_name: _aligned(cache, lengths - 1)}
        with self._hooked(watcher(kept, prompts, patch)):
            said = self.model.generate(
                tokens, attention_mask=mask.long(), max_new_tokens=room, stopping_criteria=[line_ended], **known
            )
        return self.finite(torch.stack(list(kept.values()))), [self._line(row) for row in said[:, width:].tolist()]

    def finite(self, values: Tensor) -> Tensor:
        if not values.isfinite().all():
            raise InputError(f"The model's numbers overflow in {self.model.dtype}. Try device=cpu, or another model.")
        return values

    def _line(self, tokens: list[int]) -> str:
        """An answer stops at the end of its line, or at any of the model's end tokens."""
        text = self.tokenizer.decode(list(takewhile(lambda token: token not in self.ends, tokens)))
        return text.partition("\n")[0].strip()
