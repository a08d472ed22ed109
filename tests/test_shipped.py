import subprocess

import numpy as np
import pytest

from grokking_book import catalogue, concepts, modular, reasoning
from grokking_book.core import Run, find_run
from grokking_book.core.store import SHIPPED
from grokking_book.core.store.files import plain
from grokking_book.core.store.jobs import Job
from grokking_book.sweep import read_sweep


def numbers(value):
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else None
    return [np.nan if value is None else value] if items is None else [n for item in items for n in numbers(item)]


def test_the_shipped_runs_are_exactly_those_declared():
    shipped = [Run.open(folder) for folder in SHIPPED.glob("*-*")]
    records = [concepts.Record.open(path) for path in SHIPPED.glob("pretrained/*")]
    declared = {config.key: keep for config, keep in catalogue.shipped().items()}
    assert {one.key for one in (*shipped, *records)} == declared.keys()
    for run in shipped:
        steps = sorted({*run.config.train.snapshots, run.config.train.steps})
        assert run.snapshots == {"weights": steps, "last": steps[-1:]}.get(declared[run.key], [])
        assert run.holds(declared[run.key])
        assert run.config.key == run.path.name
    assert all(one.config.key == one.key and len(one.values["commit"]) == 40 for one in records)


def test_the_package_and_the_tree_fit_their_budgets(root):
    tracked = subprocess.run(
        ["git", "ls-files", "-z"], cwd=root, capture_output=True, encoding="utf-8", check=True
    ).stdout
    assert 0 < sum(path.stat().st_size for path in SHIPPED.rglob("*.*")) <= 40e6
    assert sum((root / name).stat().st_size for name in tracked.split("\0") if (root / name).is_file()) <= 55e6


def test_the_example_sweeps_are_valid_and_ship_if_they_say_so(root):
    examples = sorted((root / "sweeps").glob("*.yml"))
    assert len(examples) == 4
    for path in examples:
        stored = [Job.of(config).find() is not None for config in read_sweep(path).configs()]
        assert all(stored) == (" ship." in path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "seed"), [("modular", 0), ("modular", 1), ("modular-p29", 0), ("modular-regression-p29", 0)]
)
def test_the_shipped_weights_reach_the_mark(name, seed):
    run = find_run(modular.RECIPES[name].config.set(seed=seed), weights=True)
    measured = modular.score(run.model(), run.task.sequences("ood_test", 512)).summary()
    assert measured["matchable"] >= 0.95
    assert measured["loss"] == pytest.approx(run.metrics["ood_test/loss"], rel=0.05)
    assert run.provenance["flops"] < 7e17 / 1000


@pytest.mark.parametrize("name", modular.RECIPES["modular"].config.task.build().measurements())
def test_stored_measurements_come_from_the_stored_weights(name):
    run = find_run(modular.RECIPES["modular"].config, weights=True)
    assert (run.path / "measurements" / f"{name}.json").exists()
    again = plain(run.task.measurements()[name](run.model()))
    assert numbers(again) == pytest.approx(numbers(run.measurement(name)), abs=0.02, nan_ok=True)


@pytest.mark.parametrize("recipe", ["composition", "comparison"])
def test_a_reasoning_runs_metrics_and_measurements_come_from_its_weights(recipe):
    run = find_run(reasoning.RECIPES[recipe].config, weights=True)
    again = run.task.evaluate(run.model(), final=True)
    assert again == pytest.approx({name: run.metrics[name] for name in again}, abs=0.02)
    for name, measure in run.task.measurements().items():
        assert (run.path / "measurements" / f"{name}.json").exists()
        assert numbers(plain(measure(run.model()))) == pytest.approx(numbers(run.measurement(name)), abs=0.02)


@pytest.mark.parametrize(("recipe", "seed"), [("regression", 0), ("regression-unaided", 0)])
def test_the_regression_weights_give_their_metrics_and_halve_ridges_error(recipe, seed):
    run = find_run(concepts.RECIPES[recipe].config.set(seed=seed), weights=True)
    again = run.task.evaluate(run.model(), final=True)
    assert again == pytest.approx({name: run.metrics[name] for name in again}, abs=0.03)
    assert again["error_at_10"] < np.mean(run.measurement("oracles")["ridge"], 0)[10] / 2


@pytest.mark.parametrize("name", ["errors", "pruning", "rerouting", "steering"])
def test_a_regression_runs_measurements_come_from_its_weights(name):
    run = find_run(concepts.RECIPES["regression-unaided"].config, weights=True)
    assert run.measurement_path(name).exists()
    again = plain(run.task.measurements()[name](run.model()))
    assert numbers(again) == pytest.approx(numbers(run.measurement(name)), abs=0.02)
