import json
import shutil

import pytest

from grokking_book.core import InputError, get_run
from grokking_book.reasoning.world import World
from grokking_book.sweep import describe, read_sweep


@pytest.fixture
def read(tmp_path):
    def write_and_read(text):
        (tmp_path / "sweep.yml").write_bytes(text.encode())
        return read_sweep(tmp_path / "sweep.yml")

    return write_and_read


def test_a_file_expands_to_its_grid(read):
    configs = read(
        "recipe: modular\nset: {steps: 9}\ngrid: {depth: [1, 2, 2], alpha: [.5, 0.6]}\nseeds: [0, 1]"
    ).configs()
    points = [(c.train.steps, c.model.depth, c.task.alpha, c.seed) for c in configs]
    assert points == [(9, depth, alpha, seed) for depth in (1, 2) for alpha in (0.5, 0.6) for seed in (0, 1)]


def test_each_seed_can_draw_its_own_data(read):
    text = "recipe: modular\nseeds: [3, 4]\nreseed_data: true"
    assert [(config.seed, config.task.data_seed) for config in read(text).configs()] == [(3, 3), (4, 4)]
    with pytest.raises(InputError, match="reseed_data sets data_seed"):
        read(text + "\nset: {data_seed: 1}").configs()


def test_it_is_read_as_meant(read):
    [config] = read(
        "\ufeffrecipe: modular\r\nset:\r\n  lr: 1e-3\r\n  steps: 1e3\r\n  mlp: none\r\ngrid:\r\n  depth: "
        "3\r\nseeds: 010\r\nslurm:\r\n"
    ).configs()
    assert (config.train.lr, config.train.steps, config.model.mlp, config.model.depth, config.seed) == (
        0.001,
        1000,
        "none",
        3,
        10,
    )


@pytest.mark.parametrize(("time", "minutes"), [("90", 90), ("2:00:00", 120), ("30:30", 31), ("1-12", 2160)])
def test_slurm_times(read, time, minutes):
    assert read(f"recipe: modular\nslurm:\n  time: {time}").slurm.time == minutes


AXES = ["depth", "loops", "steps", "batch", "warmup", "roles", "lr", "clip"]
REFUSED = {
    "seed: [1]": "Unknown key 'seed'. Did you mean 'seeds'",
    "grid: {dept: [1]}": "Unknown setting 'dept'",
    "slurm: {partiton: a}": "Unknown key 'partiton'",
    "slurm: {partition: 'a; echo b'}": "partition=",
    "seeds: [1]\nseeds: [2]": "line 3: the key 'seeds' is repeated",
    "set: {lr: 1, lr: 2}": "'lr' is repeated",
    "set: {lr: 1}\ngrid: {lr: [2]}": "'lr' is given twice",
    "grid: {lr: []}": "no values for 'lr'",
    "grid: {p: [7, 12]}": "p=12",
    "grid: [1]": "grid=",
    "grid: {steps: [2,500]}": r"could be \[2, 500\] or \[2500\]",
    "grid: {steps: [1,000, 20,000]}": r"or \[1000, 20000\]",
    "grid: {weight_decay: [0,25, 1,5]}": r"or \[0.25, 1.5\]",
    "grid: {alpha: [0,6]}": r"or \[0.6\]",
    "set: {snapshots: [1,200]}": r"or \[1200\]",
    "set: {steps: 1,500}": "line 2: 500 is not a name. Write numbers without commas",
    "set:\n  lr: 0,003": "without commas",
    "set: {self: 1}": "Unknown setting 'self'",
    "set: {steps: !!int many}": "line 2: the value cannot be read as int",
    "set: {tied: !!bool maybe}": "cannot be read as bool",
    "set: {lr: !!timestamp now}": "cannot be read as timestamp",
    "set: !!map [1]": "cannot be read as map",
    "set: !!seq 1": "line 2",
    "seeds: &a [*a]": "aliases",
    "seeds: [&n0 [0, 0], " + ", ".join(f"&n{n + 1} [*n{n}, *n{n}]" for n in range(40)) + "]": "aliases",
    "seeds: " + "[" * 1000 + "]" * 1000: "nested too deeply",
    "set: {lr: 1": "line 2",
    f"grid: {json.dumps(dict.fromkeys(AXES, tuple(range(1, 11))))}": "100,000,000 runs",
}


@pytest.mark.parametrize("text", REFUSED, ids=lambda text: text[:40])
def test_a_bad_file_is_refused(read, text):
    with pytest.raises(InputError, match=REFUSED[text]):
        read(f"recipe: modular\n{text}").configs()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("depth", "[2,4]"),
        ("depth", "[1,5]"),
        ("seed", "[0,1]"),
        ("warmup", "[0,100]"),
        ("n_tasks", "[8,128]"),
        ("batch", "[64,128]"),
        ("steps", "[100,200]"),
        ("steps", "[1, 500]"),
        ("weight_decay", "[0,0.3]"),
        ("weight_decay", "[0, 3]"),
        ("weight_decay", "[1,2]"),
    ],
)
def test_a_list_that_is_unlikely_to_be_one_number_stays_a_list(read, name, text):
    configs = read(f"recipe: modular\ngrid:\n  {name}: {text}").configs()
    assert [config.flat()[name] for config in configs] == json.loads(text)


def test_no_break_spaces_are_spaces(read):
    configs = read("recipe:\xa0modular\ngrid:\n\xa0\xa0depth:\u202f[1,\xa02]").configs()
    assert [config.model.depth for config in configs] == [1, 2]


def test_a_name_that_looks_like_a_number_stays_as_it_is_written(read, tiny, tmp_path):
    configs = read("recipe: pretrained\ngrid: {revision: [1.10, 000500, 1e-3, None]}").configs()
    assert [config.revision for config in configs] == ["1.10", "000500", "1e-3", None]
    run = get_run(tiny.set(steps=2))
    shutil.copytree(run.path, tmp_path / "1.10")
    assert read("recipe: 1.10\nfrom: 1.10").configs()[0].parent.key == run.key


def test_a_dry_run_keeps_no_copy_of_the_run_that_it_would_start_from(read, tiny, runs_folder):
    key, before = get_run(tiny.set(steps=2)).key, sorted(runs_folder.rglob("*"))
    assert "2 runs, 2 to train" in describe(read(f"recipe: {key}\nfrom: {key}\nseeds: [1, 2]"))
    assert sorted(runs_folder.rglob("*")) == before


def test_aliases_and_merges_still_work(read):
    [config] = read("recipe: modular\nset: {<<: {steps: &n 50}, warmup: *n}").configs()
    assert (config.train.steps, config.train.warmup) == (50, 50)


def test_a_dry_run_builds_no_world_and_says_what_cannot_fit(read, monkeypatch, capsys):
    monkeypatch.setattr(World, "__init__", None)
    text = "recipe: comparison-paper\nreseed_data: true\nseeds: [5, 6]\nset: {batch: 65536, depth: 64, loops: 32}"
    assert "2 runs, 2 to train" in describe(read(text), device="cpu")
    assert "GB of memory" in capsys.readouterr().err


def test_a_dry_run_lists_and_estimates_but_does_not_train(read, runs_folder):
    finished, waiting, total = describe(read("recipe: modular\nseeds: [0, 77]")).splitlines()
    assert finished.endswith("seed=0  finished")
    assert "seed=77  about" in waiting
    assert total.startswith("2 runs, 1 to train: about")
    assert not runs_folder.exists()
