"""Time whole training steps against a Hugging Face model of the same shape and the matmul peak."""

import multiprocessing
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import torch

from ..core.config import RunConfig, is_own
from ..core.machine.cost import matmul_rate, model_flops, optimizer_flops, sizes, wait_for
from ..core.machine.device import choose_device, hardware_name, quick_float32
from ..core.machine.learner import Learner
from ..errors import InputError
from ..lookup import config_of

Step = Callable[[int], object]
SHAPES = ("modular", "modular-paper", "composition", "regression", "modular-regression", "modular-regression-p29")
ROUND_SECONDS = 0.25
CPU_STEP_FLOPS = 3e10  # on a CPU the batch is cut to about this, or the paper's step would take a minute


def trainable(name: str) -> RunConfig:
    config = config_of(name)
    if not isinstance(config, RunConfig) or is_own(type(config.task)):
        raise InputError(f"{name} does not train on one of the book's tasks. Give a recipe, such as modular.")
    return config


def step_flops(config: RunConfig) -> int:
    return model_flops(config, *sizes(config)) + optimizer_flops(config)


def _ours(config: RunConfig, device: torch.device) -> tuple[Learner, Step]:
    """The real training loop, past any curriculum and with no end in sight."""
    learner = Learner(config.set(steps=10**8), device)
    learner.state.stage, steps = learner.task.stages, iter(learner)

    def step(number: int) -> None:
        with quick_float32(learner.model):
            next(steps)

    return learner, step


def _peer(config: RunConfig, device: torch.device, precision: torch.dtype) -> Step:
    """Llama (for SwiGLU) or GPT-2, run eagerly with AdamW on batches of the same task."""
    try:
        import transformers
    except ImportError:
        raise InputError("The benchmark's peer needs transformers. In the checkout, run: pip install '.[lm]'") from None
    ours, model = Learner(config, device), config.model
    task, ours.precision = ours.task, precision
    shared: dict[str, Any] = {
        "vocab_size": task.shape.outputs,
        "hidden_size": model.width,
        "num_hidden_layers": model.layers,
        "num_attention_heads": model.heads,
        "max_position_embeddings": task.shape.context,
        "tie_word_embeddings": model.tied and not task.shape.vectors,
        "use_cache": False,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    if model.mlp == "swiglu":
        shape = transformers.AutoConfig.for_model("llama", intermediate_size=model.mlp_ratio * model.width, **shared)
    else:
        dropouts = dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), model.dropout)
        shape = transformers.AutoConfig.for_model(
            "gpt2", n_inner=model.mlp_ratio * model.width, activation_function=model.mlp, **dropouts, **shared
        )
    peer = transformers.AutoModelForCausalLM.from_config(shape).to(device).train()
    if task.shape.vectors:
        peer.set_input_embeddings(torch.nn.Linear(task.shape.inputs, model.width, device=device))
    optimizer = torch.optim.AdamW(peer.parameters(), lr=1e-4)
    scaler = torch.amp.GradScaler(device.type, enabled=precision == torch.float16)

    def step(number: int) -> None:
        batch = task.batch(config.train.batch, task.stages, ours.generator.manual_seed(number))
        with ours.autocast():
            logits = peer(inputs_embeds=peer.get_input_embeddings()(batch.inputs)).logits[:, task.answers]
        scaler.scale(task.loss(logits.float(), batch)).backward()
        scaler.unscale_(optimizer)
        if config.train.clip:
            torch.nn.utils.clip_grad_norm_(peer.parameters(), config.train.clip)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()

    return step


def _seconds(step: Step, first: int, count: int, device: torch.device) -> float:
    start = time.perf_counter()
    for number in range(first, first + count):
        step(number)
    wait_for(device)
    return (time.perf_counter() - start) / count


def _steps_in_a_round(step: Step, device: torch.device) -> int:
    _seconds(step, 0, 3, device)  # the first are slower
    return max(1, round(ROUND_SECONDS / _seconds(step, 3, 1, device)))


def _peak_megabytes(config: RunConfig, device: torch.device) -> float | None:
    """Peak memory of a new process that takes a few steps: the GPU's, else resident, PyTorch included."""
    _seconds(_ours(config, device)[1], 0, 3, device)
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated(device) / 2**20
    if sys.platform != "linux":
        return None
    with open("/proc/self/status", encoding="utf-8") as status:  # getrusage would include the parent's peak
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 2**10


def benchmark(config: RunConfig, device: str = "auto", rounds: int = 9) -> dict[str, Any]:
    """Medians over rounds, each of which times our step, the peer's and a large matmul in turn."""
    where = choose_device(device)
    if where.type == "cpu":
        config = config.set(
            batch=max(1, min(config.train.batch, int(CPU_STEP_FLOPS / step_flops(config) * config.train.batch)))
        )
    learner, ours = _ours(config, where)
    # Half precision can slow the peer down, so it is timed both ways and given the better.
    peers = {precision: _peer(config, where, precision) for precision in (torch.float32, learner.precision)}
    first_seconds = _seconds(ours, 0, 1, where)
    counts = {step: _steps_in_a_round(step, where) for step in (ours, *peers.values())}
    times, peer_rounds, peak_rounds = [], defaultdict(list), defaultdict(list)
    for index in range(rounds):
        times.append(_seconds(ours, index * counts[ours], counts[ours], where))
        for precision, peer in peers.items():
            peer_rounds[precision].append(_seconds(peer, index * counts[peer], counts[peer], where))
            with quick_float32(learner.model):
                peak_rounds[precision].append(matmul_rate(where, precision, 1024 if where.type == "cpu" else 8192, 2))
    better = min(peers, key=lambda precision: statistics.median(peer_rounds[precision]))
    peer_times, peaks = peer_rounds[better], {name: statistics.median(rates) for name, rates in peak_rounds.items()}
    seconds, flops = statistics.median(times), step_flops(config)
    tokens = config.train.batch * learner.task.shape.context
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        megabytes = process.submit(_peak_megabytes, config, where).result()
    return {
        "batch": config.train.batch,
        "step_seconds": seconds,
        "tokens_per_second": tokens / seconds,
        "peer": "Llama" if config.model.mlp == "swiglu" else "GPT-2",
        "peer_precision": str(better).removeprefix("torch."),
        "peer_tokens_per_second": tokens / statistics.median(peer_times),
        "speedup_over_peer": statistics.median(theirs / mine for theirs, mine in zip(peer_times, times, strict=True)),
        "step_flops": flops,
        "optimizer_flops": optimizer_flops(config),
        "matmul_peak_flops": peaks[torch.float32],
        "fraction_of_matmul_peak": flops / seconds / peaks[torch.float32],
        "fraction_of_bfloat16_peak": flops / seconds / peaks[torch.bfloat16] if torch.bfloat16 in peaks else None,
        "peak_memory_mb": megabytes,
        "precision": str(learner.precision).removeprefix("torch."),
        "compiled": learner.compiled,
        "first_step_seconds": first_seconds,
        "hardware": hardware_name(where),
        "threads": torch.get_num_threads(),
    }
