from types import SimpleNamespace

import numpy as np
import pytest
import torch

from grokking_book import questions
from grokking_book.core import get_run
from grokking_book.core.train import initial_model
from grokking_book.questions import readings
from grokking_book.questions.experiments import SHAPES


@pytest.mark.parametrize("scale", ["book", "quick", "paper"])
def test_the_attention_only_models_match_the_controls_size(scale):
    models = [initial_model(questions.Study(scale=scale).config(role)) for role in SHAPES]
    sizes = [sum(weight.numel() for weight in model.parameters()) for model in models]
    assert sizes[1:] == pytest.approx([sizes[0]] * 2, rel=0.01)
    assert [model.blocks[0].mlp is None for model in models] == [False, True, True]


@pytest.mark.parametrize("role", questions.CURRICULA)
def test_the_four_cells_differ_in_the_two_devices_alone(role):
    cells = questions.Study(train=False).series(f"{role} cells")
    for runs in zip(*cells.values(), strict=True):
        assert len({(run.config.task.task_rule, run.config.task.balanced) for run in runs}) == 4
        assert len({run.config.set(task_rule="random", balanced=False) for run in runs}) == 1
    assert [run.config.task.data_seed for run in cells["both"]] == [0, 1, 2]


def test_every_model_of_a_line_is_tested_on_the_same_training_tasks_and_none_is_flat():
    for line in readings.encoder_lines(questions.Study(train=False)).values():
        tested = torch.stack([run.task.id_tasks[:4] for runs in line.values() for run in runs])
        assert len(tested.unique(dim=0)) == 1
        assert tested[..., 1].all()


@pytest.mark.parametrize("p", [5, 7, 11, 17, 29])
def test_a_new_modulus_leaves_whole_rectangles(p):
    config = questions.Study(p=p).config("guided")
    assert len(config.set(task_rule="rectangle").task.build().id_tasks) == config.task.n_tasks


def test_a_new_modulus_spares_the_runs_with_no_curriculum():
    study = questions.Study(p=17)
    assert [study.config(role).task.p for role in ("analysed", "guided", "wide", "unguided")] == [17, 17, 17, 7]
    assert study.config("unguided") == questions.Study().config("unguided")


def test_watching_adds_metrics_and_leaves_training_alone(tiny):
    plain, watched = get_run(tiny), get_run(tiny.set(watch="tasks"))
    assert {"clocks/ratio", "id_tasks/decodability", "ood_tasks/switched"} <= watched.history.keys() - plain.history
    assert torch.equal(plain.model().embed.weight, watched.model().embed.weight)


def test_a_spike_does_not_count_as_staying_up():
    run, curve = SimpleNamespace(curve=lambda name: 10.0 * np.arange(5)), np.array([0, 0.9, 0.1, 0.6, 0.8])
    assert [readings.stays(run, curve, level) for level in (0.5, 0.85)] == [30, np.inf]


def test_only_rises_in_the_loss_are_setbacks():
    runs = [SimpleNamespace(curve=lambda name, loss=loss: np.array(loss)) for loss in ([3, 2, 1], [3, 1, 2])]
    assert readings.setbacks(runs).tolist() == [0, 0.5]
