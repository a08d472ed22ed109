import pytest
import torch
from pretend_gpu import pretend_gpu

from grokking_book import catalogue
from grokking_book.core import step
from grokking_book.core.graph import ORDINARY_STEPS
from grokking_book.core.step import Stepper

CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def weights(stepper):
    return torch.nn.utils.parameters_to_vector(stepper.model.parameters()).detach()


def course(stepper, stages):
    """Each step's loss, and how far the weights moved in all."""
    before = weights(stepper)
    reports = [stepper(number, stage) for number, stage in enumerate(stages)]
    return torch.stack(reports)[:, 0], weights(stepper) - before


def assert_alike(found, expected, tolerance):
    torch.testing.assert_close(found[0], expected[0], rtol=tolerance, atol=0)
    assert (found[1] - expected[1]).norm() < 10 * tolerance * expected[1].norm()


@pytest.mark.parametrize("optimizer", ["muon", "adamw"])
def test_a_rate_that_is_a_tensor_gives_the_same_steps(tiny, optimizer, monkeypatch):
    config, usual = tiny.set(optimizer=optimizer, warmup=4), step.learning_rate
    expected = course(Stepper(config, CPU), [0] * 6)
    monkeypatch.setattr(step, "learning_rate", lambda *given: torch.tensor(usual(*given)))
    assert_alike(course(Stepper(config, CPU), [0] * 6), expected, 1e-4)


def test_a_step_is_replayed_only_if_asked_on_a_gpu_for_the_books_tasks_and_not_in_float16(tiny, own_task, monkeypatch):
    def replays(config, device=CUDA, **settings):
        with pretend_gpu(), monkeypatch.context() as patch:
            patch.setattr(step, "Graph", lambda *_: "a graph")
            patch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
            for name, value in ({"REPLAY": "1"} | settings).items():
                patch.setenv(f"GROKKING_BOOK_{name}", value)
            return Stepper(config, device).graph is not None

    assert replays(tiny)
    assert not replays(tiny, CPU)
    assert not replays(own_task())
    assert not replays(tiny, PRECISION="float16")
    assert not replays(tiny, REPLAY="")


@pytest.mark.gpu
class TestOnAGpu:
    @pytest.fixture(autouse=True)
    def replaying_in_float32(self, monkeypatch):
        monkeypatch.setenv("GROKKING_BOOK_REPLAY", "1")
        monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float32")

    @pytest.mark.parametrize("name", catalogue.RECIPES)
    def test_replayed_steps_are_the_ordinary_ones(self, name):
        """The batches, the dropout and the learning rate all change from one replay to the next."""
        config = catalogue.RECIPES[name].config.set(batch=32, warmup=20)
        replayed, ordinary = Stepper(config, CUDA), Stepper(config, CUDA)
        ordinary.graph = None
        stages = sorted([0, replayed.task.stages] * (ORDINARY_STEPS + 4))
        assert_alike(course(replayed, stages), course(ordinary, stages), 1e-3)
        assert replayed.graph.recording

    def test_a_compiled_step_is_replayed_too(self, tiny, monkeypatch):
        config, stages = tiny.set(depth=1, warmup=20), [0] * (ORDINARY_STEPS + 4)
        expected = course(Stepper(config, CUDA), stages)
        monkeypatch.setenv("GROKKING_BOOK_COMPILE", "1")
        stepper = Stepper(config, CUDA)
        assert_alike(course(stepper, stages), expected, 1e-3)
        assert stepper.compiled
        assert stepper.graph.recording
