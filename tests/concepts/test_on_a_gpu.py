import numpy as np
import pytest
from pretend_gpu import pretend_gpu

from grokking_book.concepts.language import loading
from grokking_book.concepts.language.experiment import Experiment
from grokking_book.concepts.language.records import get_record


@pytest.mark.parametrize("condition", ["plain", "early"])
def test_measuring_and_tuning_mix_no_devices(save_toy, condition, monkeypatch):
    experiment = Experiment(
        model=str(save_toy()), family="bitwise", condition=condition, shots=[1], n_prompts=8, steps=2
    )
    check = loading._check_weights

    def move_and_check(name, folder, model, report):
        check(name, folder, model.to("cuda"), report)

    # transformers reads weights in threads of its own, which the stand-in does not reach.
    monkeypatch.setattr("transformers.modeling_utils.check_and_set_device_map", lambda device_map: None)
    monkeypatch.setattr(loading, "_check_weights", move_and_check)
    with pretend_gpu() as gpu:
        get_record(experiment)
    assert gpu.calls > 1000


@pytest.mark.gpu
@pytest.mark.parametrize("condition", ["plain", "early"])
def test_a_real_gpu_measures_and_tunes_as_the_processor_does(toy, condition, monkeypatch):
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")
    experiment = Experiment(model=toy, family="bitwise", condition=condition, shots=[1], n_prompts=8, steps=2)
    here, there = (get_record(experiment, fresh=True, device=name).values for name in ("cpu", "cuda"))
    assert there["provenance"]["hardware"] != here["provenance"]["hardware"]
    assert there["losses"] == pytest.approx(here["losses"], rel=0.02)
    assert np.abs(np.subtract(*(one["shots"]["1"]["decodability"] for one in (here, there)))).mean() < 0.02


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_a_real_gpu_tunes_in_half_precision(toy, precision, monkeypatch):
    experiment = Experiment(model=toy, family="bitwise", condition="early", shots=[1], n_prompts=8, steps=2)
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")
    exact = get_record(experiment, device="cuda").values["losses"]
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", precision)
    assert get_record(experiment, fresh=True, device="cuda").values["losses"] == pytest.approx(exact, rel=0.1)
