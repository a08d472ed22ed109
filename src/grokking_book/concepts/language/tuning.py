"""LoRA (Hu et al. 2021) on a third of a model's blocks."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from ...core.config import TrainConfig
from ...core.machine.device import choose_precision
from ...core.machine.progress import Progress
from ...core.optim import learning_rate
from ...core.task import isolated
from ...errors import DivergedError, InputError
from ..operators import NULL
from .checking import check_spelling
from .experiment import Experiment
from .prompts import Prompt
from .reader import Reader

LOSS_SCALE = 1024  # keeps small gradients from vanishing in float16; PyTorch's larger default would waste early steps


def third(layers: int, condition: str) -> range:
    """The blocks that are tuned, counted from 0."""
    count = max(1, layers // 3)
    return range(count) if condition == "early" else range(layers - count, layers)


def answer_tokens(reader: Reader, prompts: Sequence[Prompt]) -> tuple[Tensor, Tensor]:
    """Tokens [B, T], and which of them belong to an answer or end its line. The first answer is a guess, so not it."""
    rows, marks = [], []
    for prompt in prompts:
        row = reader.encode(prompt.solved())
        marked = torch.zeros(len(row), dtype=torch.bool)
        for shots, (_, answer) in list(enumerate(prompt.examples))[1:]:
            marked[
                reader.before_answer(prompt, shots, row) + 1 : len(reader.encode(f"{prompt.text(shots)} {answer}\n"))
            ] = True
        rows.append(torch.tensor(row))
        marks.append(marked)
    return pad_sequence(rows, batch_first=True), pad_sequence(marks, batch_first=True)


def matrices(reader: Reader, condition: str) -> dict[str, nn.Module]:
    """The layers to be tuned, by name. They must hold every matrix of their blocks."""
    from transformers.pytorch_utils import Conv1D

    chosen = {part for index in third(reader.layers, condition) for part in reader.blocks[index].modules()}
    parts = {name: part for name, part in reader.model.named_modules() if part in chosen}
    found: dict[str, nn.Module] = {name: part for name, part in parts.items() if isinstance(part, nn.Linear | Conv1D)}
    for name, part in parts.items():
        holds_matrix = any(weight.squeeze().ndim > 1 for weight in part.parameters(recurse=False))
        if holds_matrix and name not in found and not isinstance(part, nn.Conv1d):
            raise InputError(
                f"LoRA tunes linear layers, and {name} keeps its matrices otherwise, as a mixture of experts does. "
                "Measure this model untuned, with lora_steps=0 or the condition plain or named."
            )
    return found


def adapters(layers: dict[str, nn.Module]) -> Any:
    """What peft is to add to these layers."""
    from peft import LoraConfig

    return LoraConfig(
        r=16,
        lora_alpha=16,
        lora_dropout=0.1,
        target_modules=[*layers],
        # GPT-2 stores its matrices transposed.
        fan_in_fan_out=not all(isinstance(layer, nn.Linear) for layer in layers.values()),
    )


def _adapt(model: nn.Module, layers: dict[str, nn.Module]) -> list[nn.Parameter]:
    """Give each layer an adapter, and return the adapters' weights, which are float32 whatever the model is."""
    from peft import inject_adapter_in_model
    from peft.tuners.lora import Linear

    lora = adapters(layers)
    # Unless it is told which adapter to use, peft asks each quantising library that is installed, and before version
    # 0.22 it fails at a torchao as old as Colab's.
    lora._register_custom_module({type(layer): Linear for layer in layers.values()})
    inject_adapter_in_model(lora, model)
    for name, part in model.named_modules():  # the model's own dropout stays off
        part.training = "lora_dropout" in name
        if name.endswith(("lora_A", "lora_B")):
            part.float()
    return [weight for weight in model.parameters() if weight.requires_grad]


def tune(reader: Reader, experiment: Experiment) -> list[float]:
    """Give every matrix of a third of the blocks an adapter, train those, and return each step's loss."""
    model, device, steps = reader.model, reader.model.device, experiment.steps
    layers = matrices(reader, experiment.condition)
    prompts = experiment.prompts(steps, experiment.main_shots, "train")
    check_spelling(reader, prompts)
    for prompt in prompts:  # so that one that is too long is refused before the work
        reader.encode(prompt.solved())
    size, losses = len(experiment.task_names), []
    schedule = TrainConfig(steps=steps, lr=experiment.lr, warmup=steps // 10, cooldown=0.5)
    precision = choose_precision(device, reader.config.hidden_size) if model.dtype == torch.float32 else model.dtype
    with isolated(experiment.seed, device), closing(Progress(experiment.key, 0, steps)) as progress:
        weights = _adapt(model, layers)
        optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0)
        scaler = torch.amp.GradScaler(device.type, init_scale=LOSS_SCALE, enabled=precision == torch.float16)
        for step in range(steps):
            batch = [prompt for prompt in prompts[step * size : (step + 1) * size] if prompt.task != NULL]
            tokens, marked = (part.to(device) for part in answer_tokens(reader, batch))
            read = marked[:, 1:].any(0).nonzero()[:, 0]  # logits elsewhere would cost much and count for nothing
            with torch.autocast(device.type, precision, enabled=precision != model.dtype):
                mask = torch.ones_like(tokens)
                logits = model(tokens, attention_mask=mask, use_cache=False, logits_to_keep=read).logits
            loss = F.cross_entropy(logits[marked[:, read + 1]].float(), tokens[:, read + 1][marked[:, read + 1]])
            if not loss.isfinite():
                raise DivergedError(f"LoRA's loss is not finite at step {step}. Try a lower lr than {experiment.lr:g}.")
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimizer.param_groups[0]["lr"] = learning_rate(schedule, step)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            losses.append(loss.item())
            progress.update(step + 1, f"loss {losses[-1]:.3f}")
    model.eval().requires_grad_(False)
    return losses
