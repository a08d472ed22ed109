import pytest
import torch

from grokking_book import catalogue, modular
from grokking_book.core import InputError, device, get_run
from grokking_book.core.step import Stepper


@pytest.mark.parametrize(
    ("flags", "width", "expected"),
    [
        ("avx2 fma", 512, torch.float32),
        ("avx512f", 512, torch.float32),
        ("amx_bf16", 512, torch.bfloat16),
        ("avx512_bf16", 64, torch.bfloat16),
        ("avx512_bf16", 32, torch.float32),
    ],
)
def test_precision_follows_the_processor(monkeypatch, flags, width, expected):
    monkeypatch.setattr(device, "_cpu_info", lambda: f"flags : {flags}")
    assert device.choose_precision(torch.device("cpu"), width) == expected


def test_auto_prefers_cuda_and_never_takes_mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    for count, expected in ((0, "cpu"), (1, "cuda")):
        monkeypatch.setattr(torch.cuda, "is_available", lambda count=count: bool(count))
        monkeypatch.setattr(torch.cuda, "device_count", lambda count=count: count)
        assert device.choose_device().type == expected
    assert device.choose_device("mps").type == "mps"
    with pytest.raises(InputError, match="cuda:1 is not available"):
        device.choose_device("cuda:1")


@pytest.mark.gpu
class TestOnCuda:
    @pytest.mark.parametrize("name", catalogue.RECIPES)
    def test_a_step_never_makes_the_host_wait(self, name):
        stepper = Stepper(catalogue.RECIPES[name].config, torch.device("cuda"))
        for stage in range(stepper.task.stages + 1):
            for step in range(4):  # compiling and capturing do wait
                stepper(step, stage)
            torch.cuda.set_sync_debug_mode("error")
            try:
                report = stepper(4, stage)
            finally:
                torch.cuda.set_sync_debug_mode("default")
            assert report.isfinite().all()

    def test_modular_reaches_its_mark(self):
        run = get_run(modular.RECIPES["modular"].config, fresh=True, device="cuda")
        assert run.metrics["ood_test/matchable"] >= 0.95

    def test_a_model_scores_the_same_on_both_devices(self):
        run = get_run(modular.RECIPES["modular"].config)
        here, there = (
            modular.predict(run.model(device=name), run.task.sequences("ood_test")) for name in ("cpu", "cuda")
        )
        torch.testing.assert_close(here, there, atol=1e-3, rtol=1e-3)

    @pytest.mark.parametrize("chapter", range(1, 11))
    def test_a_chapter_runs(self, command, chapter):
        result = command("run", chapter, "-p", "device", "cuda", "-p", "scale", "quick")
        assert result.returncode == 0, result.stderr
