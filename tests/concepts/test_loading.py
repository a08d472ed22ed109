import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file, save_file

from grokking_book.concepts.language import loading
from grokking_book.concepts.language.experiment import Experiment
from grokking_book.concepts.language.records import Measuring
from grokking_book.core import InputError

CPU = torch.device("cpu")
NORM = "model.layers.1.input_layernorm.weight"


def load(folder):
    return loading.load(str(folder), None, CPU)


def change_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | changes), encoding="utf-8")


def change_weights(folder, change):
    weights = {name: weight.clone() for name, weight in load_file(folder / "model.safetensors").items()}
    change(weights)
    save_file(weights, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: weights.pop(NORM), f"are missing: {NORM}"),
        (lambda weights: weights.update({NORM: torch.ones(3)}), f"another shape .*: {NORM}"),
        (lambda weights: weights[NORM][:1].fill_(torch.nan), f"NaN or infinity: {NORM}"),
        (lambda weights: weights[NORM][:1].fill_(torch.inf), f"NaN or infinity: {NORM}"),
    ],
)
def test_an_unsound_weight_is_named(save_toy, change, message):
    change_weights(folder := save_toy(), change)
    with pytest.raises(InputError, match=message):
        load(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_hidden_layers": 2}, r"blocks that its config.json lacks: model\.layers\.2"),
        ({"quantization_config": {"quant_method": "awq"}}, "quantised"),
        ({"is_encoder_decoder": True}, "has an encoder"),
        ({"model_type": "unheard-of"}, "Cannot load the configuration"),
        ({"hidden_size": "wide"}, "Cannot load the configuration"),
    ],
)
def test_a_configuration_that_cannot_be_measured_is_refused(save_toy, changes, message):
    change_json((folder := save_toy()) / "config.json", **changes)
    with pytest.raises(InputError, match=message):
        load(folder)


@pytest.mark.parametrize("damage", [lambda old: old[: len(old) // 2], lambda old: b"", lambda old: b"[]"])
def test_a_model_damaged_in_any_one_file_is_refused(save_toy, damage):
    folder = save_toy()
    for path in sorted(folder.iterdir()):
        part = {"model": "weights", "token": "tokenizer"}.get(path.name[:5], "")
        whole = path.read_bytes()
        path.write_bytes(damage(whole))
        with pytest.raises(InputError, match=f"Cannot load the {part}"):
            load(folder)
        path.write_bytes(whole)


def test_stray_files_and_a_surplus_head_change_nothing(save_toy):
    folder = save_toy()
    clean = load(folder)[0].state_dict()
    for name in ("._model.safetensors", ".DS_Store", "optimizer.pt", "pytorch_model.bin"):
        (folder / name).write_bytes(b"\0")
    change_weights(folder, lambda weights: weights.update({"v_head.weight": torch.ones(2)}))
    torch.testing.assert_close(load(folder)[0].state_dict(), clean, atol=0, rtol=0)


@pytest.mark.parametrize("kind", ["llama", "gpt2", "gemma2"])
def test_a_checkpoint_without_its_tokenizer_is_refused(save_toy, kind):
    for path in (folder := save_toy(kind)).glob("tokenizer*"):
        path.unlink()
    with pytest.raises(InputError, match=r"tokenizer\.save_pretrained"):
        load(folder)


def test_shards_load_but_not_beside_other_weights(save_toy, tmp_path):
    model, tokenizer, _ = load(folder := save_toy())
    model.save_pretrained(tmp_path, max_shard_size="20KB")
    tokenizer.save_pretrained(tmp_path)
    torch.testing.assert_close(load(tmp_path)[0].state_dict(), model.state_dict(), atol=0, rtol=0)
    shutil.copy(folder / "model.safetensors", tmp_path)
    with pytest.raises(InputError, match=r"both model\.safetensors and numbered shards"):
        load(tmp_path)


def test_an_adapter_is_refused_alone_or_beside_weights(save_toy, tmp_path):
    for folder in (tmp_path, save_toy()):
        (folder / "adapter_config.json").write_text('{"peft_type": "LORA"}')
        with pytest.raises(InputError, match="holds a PEFT adapter"):
            load(folder)


def test_a_file_is_not_a_model(save_toy):
    with pytest.raises(InputError, match="Give the folder"):
        load(save_toy() / "model.safetensors")


def test_weights_saved_in_half_precision_run_in_float32_on_a_processor(save_toy):
    model = load(folder := save_toy())[0]
    model.bfloat16().save_pretrained(folder)
    assert load(folder)[0].dtype == torch.float32


def pretend_gpu(monkeypatch, size, major):
    gpu = SimpleNamespace(total_memory=size, major=major)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: gpu)
    return torch.device("cuda")


@pytest.mark.parametrize(
    ("parameters", "size", "major", "dtype"),
    [(0.4e9, 16e9, 7, torch.float32), (3e9, 16e9, 7, torch.float16), (8e9, 40e9, 8, torch.bfloat16)],
)
def test_a_gpu_gets_half_precision_only_for_a_model_that_needs_it(monkeypatch, parameters, size, major, dtype):
    assert loading.precision(parameters, pretend_gpu(monkeypatch, size, major)) == dtype


def test_a_model_too_large_for_the_gpu_is_refused_with_its_size(monkeypatch):
    with pytest.raises(InputError, match=r"needs 16\.0 GB .* has 15\.0 GB"):
        loading.precision(8e9, pretend_gpu(monkeypatch, 15e9, 7))


def test_a_model_too_large_for_the_machine_is_refused_before_its_weights_are_read(save_toy):
    change_json((folder := save_toy()) / "config.json", vocab_size=10**12)
    with pytest.raises(InputError, match=r"needs 128,000\.0 GB"):
        load(folder)


def test_weights_go_straight_to_the_device_in_its_precision(save_toy, monkeypatch):
    import transformers

    folder, asked, real = save_toy(), {}, transformers.AutoModelForCausalLM.from_pretrained

    def on_the_processor(*args, **options):
        asked.update(options)
        return real(*args, **options | {"device_map": CPU})

    size = load(folder)[0].num_parameters()
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", on_the_processor)
    model = loading.load(str(folder), None, gpu := pretend_gpu(monkeypatch, 3 * size, 7))[0]
    assert (asked["device_map"], model.dtype) == (gpu, torch.float16)


def test_the_estimate_of_time_follows_the_models_size(save_toy, tmp_path, monkeypatch):
    monkeypatch.setattr("grokking_book.concepts.language.records.rough_rate", lambda device: 1e9)
    folders = save_toy(), save_toy(num_hidden_layers=30), tmp_path
    small, large, unknown = (Measuring(Experiment(model=str(folder))) for folder in folders)
    sizes = [load(folder)[0].num_parameters() for folder in folders[:2]]
    assert large.seconds(CPU) / small.seconds(CPU) == pytest.approx(sizes[1] / sizes[0])
    assert (small.caveat(), "100 million" in unknown.caveat()) == ("", True)
