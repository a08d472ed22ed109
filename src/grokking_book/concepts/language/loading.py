"""Pretrained models from the Hugging Face hub or a folder, with a remedy for each way that can fail."""

import copy
import importlib.util
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch

from ...errors import InputError

HUB_SECONDS = 5  # to wait for the hub, where a stored record will do without it
FLOAT32_SHARE = 0.5  # of a GPU's memory; the rest is for the prompts and for tuning
REMEDIES = {
    "configuration": "Give a causal language model that transformers knows, with its files as they were saved.",
    "tokenizer": "Save the one that it was trained with beside it, with `tokenizer.save_pretrained(folder)`.",
    "weights": "They must be whole safetensors files: copy or download them again.",
}


def require(*packages: str) -> None:
    if missing := [name for name in packages if not importlib.util.find_spec(name)]:
        raise InputError(
            f"Measuring a pretrained model needs {' and '.join(missing)}, from the extra `lm`. Run `pip install "
            "transformers peft`, or keep the default parameters to read the shipped measurements."
        )


def _causes(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_causes(error.__cause__ or error.__context__)]


def _explain(part: str, name: str, revision: str | None, error: Exception) -> InputError:
    from huggingface_hub import errors

    def because(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in _causes(error))

    if because(errors.GatedRepoError):
        return InputError(f"model={name!r} is gated. Accept its licence on huggingface.co, and run `hf auth login`.")
    if because(errors.RevisionNotFoundError):
        return InputError(f"model={name!r} has no revision {revision!r}. Give one of its branches, tags or commits.")
    if part == "configuration" and because(errors.RemoteEntryNotFoundError):
        return InputError(f"model={name!r} has no config.json. If it is a PEFT adapter, merge it into its model first.")
    if because(errors.HfHubHTTPError, errors.HFValidationError):
        return InputError(
            f"model={name!r}{f' at revision {revision!r}' if revision else ''} is not a folder, and the Hugging Face "
            "hub does not offer it. Check the spelling, as in HuggingFaceTB/SmolLM2-135M. If it is private, run `hf "
            "auth login`."
        )
    if because(errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled, ConnectionError):
        return InputError(
            f"model={name!r} is not on this machine, and the Hugging Face hub cannot be reached. Connect to the "
            "network (and unset HF_HUB_OFFLINE), or give the folder of a downloaded model."
        )
    return InputError(f"Cannot load the {part} of model={name!r} ({reason(error)}). {REMEDIES[part]}")


def reason(error: Exception) -> str:
    """Another library's error, short enough for a message of ours."""
    return f"{type(error).__name__}: {' '.join(str(error).split()):.200}"


@contextmanager
def _reading(part: str, name: str, revision: str | None) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # a damaged file can raise anything, and tokenizers raises Exception itself
        raise _explain(part, name, revision, error) from None


def hub_commit(name: str, revision: str | None) -> str | None:
    """The commit that a revision on the hub stands for now, or None if the hub does not say."""
    try:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        return get_hf_file_metadata(hf_hub_url(name, "config.json", revision=revision), timeout=HUB_SECONDS).commit_hash
    except Exception:  # no such package, no network or no access, each in its library's own way
        return None


def precision(parameters: int, device: torch.device) -> torch.dtype:
    """float32, so that a record means the same on any device, unless the model then leaves a GPU too little room."""
    dtype, memory = torch.float32, psutil.virtual_memory().total
    if device.type == "cuda":
        gpu = torch.cuda.get_device_properties(device)
        memory = gpu.total_memory
        if dtype.itemsize * parameters > FLOAT32_SHARE * memory:
            dtype = torch.bfloat16 if gpu.major >= 8 else torch.float16
    if (size := dtype.itemsize * parameters) > memory:
        raise InputError(
            f"The model needs {size / 1e9:,.1f} GB in {dtype}, and {device} has {memory / 1e9:,.1f} GB. Choose a "
            "smaller model, or a device with more memory."
        )
    return dtype


def _config(name: str, revision: str | None) -> tuple[Any, Path]:
    """The model's configuration, and the folder that holds its files."""
    import transformers

    if Path(name).is_file():
        raise InputError(f"model={name!r} is a file. Give the folder that holds the model's config.json.")
    # For a hub's model the error must be raised: only it tells a missing file from a missing network.
    listing = transformers.utils.hub.cached_file(
        name, "config.json", revision=revision, _raise_exceptions_for_missing_entries=not Path(name).is_dir()
    )
    # Beside whole weights, nothing says whether they include the adapter already.
    if transformers.utils.peft_utils.find_adapter_config_file(name, revision=revision):
        raise InputError(
            f"model={name!r} holds a PEFT adapter. Merge it with peft's `merge_and_unload()`, and save the result and "
            "its tokenizer in a folder of their own. To measure whole weights without it, move the adapter's files."
        )
    if listing is None:
        raise InputError(f"Cannot load model={name!r}: it has no config.json. Give what `save_pretrained` wrote.")
    config = transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    if config.is_encoder_decoder:
        raise InputError(f"model={name!r} has an encoder. Choose a causal language model, such as GPT-2 or Llama.")
    if getattr(config, "quantization_config", None):
        raise InputError(f"model={name!r} is quantised. Give the model that it was made from.")
    return config, Path(listing).parent


def _count(config: Any) -> int:
    import transformers

    auto: Any = transformers.AutoModelForCausalLM
    with torch.device("meta"):  # which holds no numbers
        return int(auto.from_config(copy.deepcopy(config), trust_remote_code=False).num_parameters())


@cache
def count_parameters(name: str, revision: str | None) -> int | None:
    """From a model's configuration alone. None if that cannot be read, in which case `load` says why."""
    with suppress(InputError):
        require("transformers")
        with _reading("configuration", name, revision):
            return _count(_config(name, revision)[0])
    return None


def _check_weights(name: str, folder: Path, model: Any, report: dict[str, Any]) -> None:
    """transformers fills a gap with random numbers and carries on, so its report must be read."""

    def kind(key: str) -> str:
        return re.sub(r"\d+", "", key.removeprefix(f"{model.base_model_prefix}."))

    if (folder / "model.safetensors").exists() and any(folder.glob("model-*-of-*.safetensors")):
        raise InputError(f"model={name!r} holds both model.safetensors and numbered shards. Remove the older weights.")
    kinds = set(map(kind, model.state_dict()))
    faults = {
        "are missing": report["missing_keys"],
        "have another shape than its config.json gives": [key for key, *_ in report["mismatched_keys"]],
        # Other surplus weights, such as a classifier's head, change nothing that is measured.
        "belong to blocks that its config.json lacks": [key for key in report["unexpected_keys"] if kind(key) in kinds],
        "hold NaN or infinity": [key for key, weight in model.named_parameters() if not weight.isfinite().all()],
    }
    for fault, keys in faults.items():
        if keys:
            raise InputError(
                f"Weights of model={name!r} {fault}: {min(keys)} ({len(keys)} in all). Give a whole and sound "
                "checkpoint of a causal language model."
            )


def load(name: str, revision: str | None, device: torch.device) -> tuple[Any, Any, str | None]:
    """A causal language model on its device, its tokenizer, and its commit on the hub. None of its own code runs."""
    on_cpu = device.type == "cpu"
    require("transformers", *[] if on_cpu else ["accelerate"])
    import transformers

    transformers.logging.disable_progress_bar()
    auto: Any = transformers.AutoModelForCausalLM
    local = Path(name).expanduser()
    source, options = str(local) if local.exists() else name, {"revision": revision, "trust_remote_code": False}
    with _reading("configuration", name, revision):
        config, folder = _config(source, revision)
        parameters = _count(config)
    with _reading("tokenizer", name, revision):
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source, **options)
        # Without its files, transformers makes up a tokenizer that knows no text.
        if not tokenizer.decode(tokenizer.encode("the 1"), skip_special_tokens=True).strip():
            raise InputError(f"model={name!r} has no tokenizer. {REMEDIES['tokenizer']}")
    with _reading("weights", name, revision):
        model, report = auto.from_pretrained(
            source,
            config=config,
            dtype=precision(parameters, device),
            device_map=None if on_cpu else device,  # each tensor goes straight there
            use_safetensors=True,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # so that the report names them
            **options,
        )
    _check_weights(name, folder, model, report)
    with _reading("configuration", name, revision):
        if (folder / "generation_config.json").exists():  # it lists the end tokens, and damage to it is passed over
            model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    return model.eval().requires_grad_(False), tokenizer, None if local.is_dir() else folder.name
