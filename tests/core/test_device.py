import codecs
import json
import locale
import os
from itertools import pairwise

import pytest
import torch

from grokking_book import catalogue, modular
from grokking_book.core import DivergedError, InputError, get_run
from grokking_book.core.machine import cost, device
from grokking_book.core.machine.learner import Learner
from grokking_book.core.store.files import read_notes
from grokking_book.core.train import initial_model

CPU, CUDA = torch.device("cpu"), torch.device("cuda")
GPU = os.environ.get("GROKKING_BOOK_TEST_DEVICE", "cuda")  # the CPU, when the GPU's steps are rehearsed


@pytest.fixture(autouse=True)
def defaults(monkeypatch):
    """The flags write these variables, so they are put back after each test."""
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "")
    monkeypatch.setenv("GROKKING_BOOK_COMPILE", "")
    yield
    device.cuda_fault.cache_clear()


@pytest.fixture
def float16(monkeypatch):
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float16")


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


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


@pytest.mark.parametrize(
    ("capability", "expected"), [((6, 1), torch.float32), ((7, 5), torch.float16), ((8, 0), torch.bfloat16)]
)
def test_precision_follows_the_gpu_unless_it_is_chosen(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert device.choose_precision(CUDA, 96) == expected
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")
    assert device.choose_precision(CUDA, 96) == torch.float32


def test_auto_prefers_cuda_and_never_takes_mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda *size, device: torch.zeros(size))
    for count, expected in ((0, "cpu"), (1, "cuda")):
        monkeypatch.setattr(torch.cuda, "device_count", lambda count=count: count)
        assert device.choose_device().type == expected
    assert device.choose_device("mps").type == "mps"
    with pytest.raises(InputError, match="cuda:1 is not available"):
        device.choose_device("cuda:1")


@pytest.mark.parametrize(
    ("reason", "rest"),
    [
        ("CUDA error: no kernel image is available for execution on the device", "\nFor debugging"),
        ("The NVIDIA driver on your system is too old (found version 12040)", ". Please update"),
    ],
)
def test_a_gpu_that_cannot_run_is_passed_over_with_the_reason(monkeypatch, capsys, reason, rest):
    def fail(*size, device):
        raise RuntimeError(reason + rest)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail)
    assert device.choose_device() == device.choose_device() == CPU
    assert capsys.readouterr().err.count(f"({reason})") == 1
    with pytest.raises(InputError, match="cannot run on this GPU"):
        device.choose_device("cuda")


def test_the_estimate_is_for_the_precision_that_will_train(monkeypatch):
    peaks = {torch.float32: 4e12, torch.float16: 32e12}
    monkeypatch.setattr(cost, "_rough_peak", lambda device, precision, threads: peaks[precision])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    paper = modular.RECIPES["modular-paper"].config
    half = cost.estimate_seconds(paper, CUDA)
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")
    assert 3 < cost.estimate_seconds(paper, CUDA) / half < 8, "only the products are eight times as fast"


@pytest.mark.parametrize(
    ("line", "variable", "message"),
    [
        ("train modular --precision half", "PRECISION", "'half'"),
        ("bench --precision half", "PRECISION", "'half'"),
        ("bench modular-quik", "PRECISION", "modular-quick"),
        ("train modular --fresh", "PRECISION", "GROKKING_BOOK_PRECISION"),
        ("train modular --fresh", "COMPILE", "1 or 0"),
        ("train modular --fresh", "CHECKPOINT_SECONDS", "whole number"),
    ],
)
def test_a_bad_choice_is_refused(call, monkeypatch, line, variable, message):
    monkeypatch.setenv(f"GROKKING_BOOK_{variable}", "yes" if "fresh" in line else "")
    status, _, err = call(line)
    assert status == 2
    assert message in err


@pytest.mark.usefixtures("float16")
class TestFloat16:
    @pytest.mark.parametrize("optimizer", ["muon", "adamw"])
    def test_it_follows_float32_even_where_unscaled_gradients_would_vanish(self, take, tiny, optimizer, monkeypatch):
        def moved(precision, scaled=True):
            monkeypatch.setenv("GROKKING_BOOK_PRECISION", precision)
            learner = Learner(tiny.set(optimizer=optimizer, weight_decay=0, curriculum_decay=0), CPU)
            before, loss = flat(learner.model.parameters()), learner.task.loss
            learner.task.loss = lambda outputs, batch: 1e-5 * loss(outputs, batch)
            if not scaled:
                learner.scaler = learner.optimizer.scaler = torch.amp.GradScaler("cpu", enabled=False)
            for step in range(3):
                take(learner, step, 0)
            return flat(learner.model.parameters()) - before

        exact = moved("float32")
        errors = [(moved("float16", scaled) - exact).norm() / exact.norm() for scaled in (True, False)]
        assert 0 < errors[0] < 0.1 < errors[1]

    def test_a_step_that_overflows_changes_nothing_but_the_scale(self, take, tiny):
        learner = Learner(tiny, CPU)
        take(learner, 0, 0)
        before = flat([*learner.model.parameters(), *learner.optimizer.state().values()])
        assert all(momentum.any() for momentum in learner.optimizer.momentum.values())
        learner.scaler.update(2.0**40)
        assert take(learner, 1, 0).recent[0].isfinite().all()
        assert torch.equal(before, flat([*learner.model.parameters(), *learner.optimizer.state().values()]))
        assert learner.scaler.get_scale() == 2.0**39
        assert all(weight.grad is None for weight in learner.model.parameters())

    def test_a_run_resumes_exactly_while_the_scale_rises_and_falls(self, tiny, monkeypatch):
        usual, scales = torch.amp.GradScaler, []

        class Restless(usual):
            def __init__(self, *given, **options):
                super().__init__(*given, **options, init_scale=2.0**22, growth_interval=4)

            def update(self):
                super().update()
                scales.append(self.get_scale())

        monkeypatch.setattr(torch.amp, "GradScaler", Restless)
        config = tiny.set(steps=30)
        whole = get_run(config)
        weights = flat(whole.model().parameters())
        stopped = get_run(config, fresh=True, callback=lambda row: row["step"] == 15)
        assert read_notes(stopped.path / "checkpoint.safetensors")["scaler"]["scale"] < 2.0**22
        resumed = get_run(config, fresh=True)
        assert {after / before for before, after in pairwise(scales[15:30])} == {0.5, 1, 2}
        assert scales[30:] == scales[:30]
        assert resumed.history == whole.history
        assert torch.equal(flat(resumed.model().parameters()), weights)

    @pytest.mark.parametrize("order", [("float16", "float32"), ("float32", "float16")])
    def test_a_run_can_go_on_in_another_precision(self, tiny, monkeypatch, order):
        config = tiny.set(steps=4)
        monkeypatch.setenv("GROKKING_BOOK_PRECISION", order[0])
        assert not get_run(config, callback=lambda row: row["step"] == 2).finished
        monkeypatch.setenv("GROKKING_BOOK_PRECISION", order[1])
        assert get_run(config).provenance["precision"] == "+".join(order)

    def test_gradients_that_are_never_finite_stop_the_run(self, tiny, monkeypatch):
        monkeypatch.setattr(modular.ModularTask, "loss", lambda self, outputs, batch: (0 * outputs).sqrt().sum())
        with pytest.raises(DivergedError, match="GROKKING_BOOK_PRECISION=float32"):
            get_run(tiny)


class TestCompiling:
    @pytest.fixture
    def backend(self, monkeypatch):
        """Have the real tracer hand its graphs to a function, since generating code for them takes a minute."""
        if codecs.lookup(locale.getpreferredencoding()).name == "ascii":
            pytest.skip("PyTorch's compiler reads its own files in the default encoding, and they are not ASCII")
        usual = torch.compile

        def use(function):
            monkeypatch.setattr(torch, "compile", lambda model, **rest: usual(model, backend=function, **rest))

        yield use
        torch.compiler.reset()

    def test_it_is_off_however_long_the_run(self, tiny):
        assert not Learner(tiny.set(steps=10**6), CPU).compiled

    def test_each_length_is_compiled_once_and_none_counts_against_the_limit(self, take, tiny, backend, monkeypatch):
        stages = [{"examples": 3}, {"examples": 3, "lines": 1}, {"examples": 4}]
        config, graphs = tiny.set(depth=1, curriculum=stages), []
        eager = Learner(config, CPU)
        backend(lambda graph, inputs: graphs.append(graph) or graph)
        monkeypatch.setenv("GROKKING_BOOK_COMPILE", "1")
        compiled = Learner(config, CPU)
        with torch._dynamo.config.patch(recompile_limit=1):
            for step in range(8):
                torch.testing.assert_close(take(compiled, step, step // 2).recent, take(eager, step, step // 2).recent)
        assert compiled.compiled
        assert len(graphs) == 3

    @pytest.mark.parametrize("when", ["forward", "backward"])
    def test_a_failure_leaves_the_same_run_as_not_compiling(self, tiny, backend, monkeypatch, capsys, when):
        def fail(*_):
            raise RuntimeError("no C compiler")

        def fail_late(graph, inputs):
            def forward(*values):
                outputs = graph(*values)
                first = next(value for value in values if isinstance(value, torch.nn.Parameter))
                once = first.register_post_accumulate_grad_hook(lambda _: (once.remove(), fail()))
                return outputs

            return forward

        config = tiny.set(depth=1, steps=4, dropout=0.1)
        eager = get_run(config)
        weights = flat(eager.model().parameters())
        backend(fail if when == "forward" else fail_late)
        monkeypatch.setenv("GROKKING_BOOK_COMPILE", "1")
        run = get_run(config, fresh=True)
        assert "no C compiler" in capsys.readouterr().err
        assert not run.provenance["compiled"]
        assert torch.equal(flat(run.model().parameters()), weights)

    def test_the_flags_reach_training_and_leave_the_key(self, tiny, backend, call):
        backend(lambda graph, inputs: graph)
        key = get_run(tiny.set(depth=1, steps=2, curriculum=[])).key
        summary = json.loads(call(f"train {key} --fresh --compile --precision bfloat16 --json")[1])
        assert (summary["key"], summary["compiled"], summary["precision"]) == (key, True, "bfloat16")


@pytest.mark.gpu
class TestOnAGpu:
    def test_a_model_scores_the_same_on_both_devices(self):
        run = get_run(modular.RECIPES["modular"].config)
        here, there = (modular.predict(run.model(device=name), run.task.sequences("ood_test")) for name in ("cpu", GPU))
        torch.testing.assert_close(here, there, atol=1e-3, rtol=1e-3)

    @pytest.fixture(params=["PRECISION=auto", "PRECISION=float16"])
    def each_way(self, request, monkeypatch):
        monkeypatch.setenv(*f"GROKKING_BOOK_{request.param}".split("="))

    @pytest.mark.usefixtures("each_way")
    def test_a_stopped_run_resumes(self, tiny):
        """Not bit for bit, since a GPU adds in no fixed order."""
        whole = get_run(tiny, device=GPU)
        assert not get_run(tiny, fresh=True, device=GPU, callback=lambda row: row["step"] == 30).finished
        assert get_run(tiny, fresh=True, device=GPU).metrics["loss"] == pytest.approx(whole.metrics["loss"], rel=0.02)

    @pytest.mark.usefixtures("each_way")
    def test_modular_reaches_its_mark(self):
        run = get_run(modular.RECIPES["modular"].config, fresh=True, device=GPU)
        assert run.metrics["ood_test/matchable"] >= 0.95

    @pytest.mark.parametrize("name", catalogue.RECIPES)
    def test_a_step_never_makes_the_host_wait(self, take, name, monkeypatch):
        monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")  # float16 must wait, to learn of an overflow
        learner = Learner(catalogue.RECIPES[name].config, CUDA)
        take(learner, 0, 0)
        torch.cuda.set_sync_debug_mode("error")
        try:
            reports = [take(learner, 1, stage).recent[0] for stage in range(learner.task.stages + 1)]
        finally:
            torch.cuda.set_sync_debug_mode("default")
        assert torch.stack(reports).isfinite().all()


@pytest.mark.parametrize("chosen", ["highest", "high"])
def test_quick_products_keep_all_of_float32_and_leave_pytorchs_setting_as_it_was(chosen, request):
    request.addfinalizer(lambda: torch.set_float32_matmul_precision("highest"))
    torch.set_float32_matmul_precision(chosen)
    a, b = torch.randn(2, 3, 200, 200, generator=torch.Generator().manual_seed(0))
    with device.quick_float32(initial_model(modular.recipes.QUICK)):
        single, batched = a[0] @ b[0], a @ b
    exact = a.double() @ b.double()
    assert max((single - exact[0]).abs().max(), (batched - exact).abs().max()) < 1e-3  # bfloat16 errs by 0.1
    assert torch.get_float32_matmul_precision() == chosen
