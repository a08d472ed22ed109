import shutil

import pytest
import torch

from grokking_book import concepts
from grokking_book.core import Batch, InputError, RunConfig, Shape, Task, TaskConfig, get_run, store
from grokking_book.core.store.jobs import Job, parse_config, with_key


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    return tmp_path / "shipped"


@pytest.fixture
def measured(monkeypatch):
    """A job whose one measurement tells whether the weights were rounded to half precision."""
    monkeypatch.setattr(TaskConfig, "kinds", dict(TaskConfig.kinds))

    class Echo(TaskConfig):
        kind = "echo"

    class EchoTask(Task, config=Echo):
        shape, early_measurements = Shape(3, 3, 4), ("rounded",)

        def __init__(self, config):
            pass

        def batch(self, size, stage, generator):
            return Batch(*[torch.randint(3, (size, 4), generator=generator)] * 2)

        def evaluate(self, model, final):
            return {}

        def measurements(self):
            return {"rounded": lambda model: torch.equal(model.embed.weight, model.embed.weight.half().float())}

    return Job.of(RunConfig(task=Echo()).set(width=8, depth=1, steps=6, snapshots=[2, 4]))


@pytest.mark.parametrize(
    ("keep", "snapshots"), [("metrics", []), ("measurements", []), ("last", [6]), ("weights", [2, 4, 6])]
)
def test_shipping_keeps_exactly_what_is_asked(measured, shipped, keep, snapshots):
    own = measured.get()
    assert own.measurement("rounded") is False
    measured.ship(own, "weights")
    for source in (measured.find(), own):
        measured.ship(source, keep)
        run = measured.find(keep)
        assert (run.path.parent, run.snapshots, run.history) == (shipped, snapshots, own.history)
        stored = {path.name: path.read_text(encoding="utf-8").strip() for path in run.path.glob("measurements/*")}
        assert stored == ({} if keep == "metrics" else {"rounded.json": "true", "rounded@2.json": "true"})
    assert [path.name for path in shipped.iterdir()] == [own.key]
    assert measured.find("weights").path == (run if keep == "weights" else own).path


def test_more_cannot_ship_than_is_kept(measured, shipped):
    measured.ship(measured.get(), "last")
    with pytest.raises(InputError, match="too little"):
        measured.ship(measured.find(), "weights")
    assert measured.find().snapshots == [6]


def test_asking_for_weights_trains_a_run_that_ships_without_them(tiny, shipped, runs_folder):
    Job.of(tiny).ship(get_run(tiny), "metrics")
    shutil.rmtree(runs_folder)
    with pytest.raises(InputError, match="weights=True"):
        get_run(tiny).model()
    assert get_run(tiny, weights=True).snapshots == [30, 60]


@pytest.mark.parametrize(
    "config", [concepts.RECIPES["regression"].config, concepts.get_record(concepts.LanguageStudy().base).config]
)
def test_both_kinds_answer_the_same_calls(config, tmp_path, monkeypatch):
    job = Job.of(config)
    result = job.get()
    assert (result.key, result.row()["run"], result.config) == (config.key, config.key, config)
    assert (parse_config(config.to_dict()), with_key(config.key).path) == (config, result.path)
    assert job.seconds(torch.device("cpu")) > 0
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    assert job.find() is None
    job.ship(result, "metrics")
    assert job.find().row() == result.row()
