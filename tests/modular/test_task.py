import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from grokking_book import modular
from grokking_book.core import InputError, get_run
from grokking_book.core.task import IGNORED
from grokking_book.display import missed_stages
from grokking_book.modular.arithmetic import line_of, logarithms
from grokking_book.modular.splits import split_inputs, split_tasks

STAGES = (*modular.recipes.CURRICULUM, *modular.recipes.regression_curriculum(11))
tasks = st.builds(
    modular.ModularConfig,
    p=st.sampled_from([7, 11, 13]),
    n_tasks=st.sampled_from([4, 8, 16]),
    alpha=st.floats(0.05, 0.95),
    examples=st.integers(3, 12),
    task_rule=st.sampled_from(["random", "rectangle"]),
    balanced=st.booleans(),
    curriculum=st.just(STAGES),
    data_seed=st.integers(0, 1000),
).map(modular.ModularTask)


def as_set(pairs):
    return set(map(tuple, pairs.reshape(-1, 2).tolist()))


def fits(triples, candidates, p):
    """[sequences, candidates]: whether a task explains every example of a sequence."""
    return (triples[..., :2] @ candidates.T % p == triples[..., 2:]).all(1)


def triples_of(batch):
    return torch.cat([batch.inputs, batch.targets[:, -1:]], 1).unflatten(1, (-1, 3))


@given(tasks)
def test_splits_are_disjoint_and_of_the_stated_size(task):
    p, config = task.p, task.config
    assert len(as_set(task.id_tasks)) == config.n_tasks
    assert len(as_set(task.ood_tasks) - as_set(task.id_tasks)) == p * p - config.n_tasks
    assert (
        len(task.train_inputs) + len(task.test_inputs)
        == len(as_set(task.train_inputs) | as_set(task.test_inputs))
        == p * p
    )
    assert len(task.train_inputs) == int(config.alpha * p * p)


def test_the_papers_tasks_form_rectangles():
    chosen, held_out = split_tasks(29, 512, "rectangle", 0)
    assert (len(as_set(chosen)), len(as_set(held_out) - as_set(chosen))) == (512, 256)
    for corners in chosen.reshape(-1, 4, 2).tolist():
        (a, b), (c, d) = corners[0], corners[3]
        assert corners == [[a, b], [a, d], [c, b], [c, d]]
        assert c not in (a, b)
        assert d not in (a, b, c)


def test_the_splits_never_change():
    """Stored models would be tested on their training data if these did."""
    assert split_inputs(13, 0.85, 0)[1][:3].tolist() == [[8, 7], [9, 8], [10, 9]]
    assert split_tasks(13, 8, "random", 0)[0][:3].tolist() == [[5, 6], [9, 0], [10, 11]]
    assert split_tasks(13, 8, "rectangle", 0)[0][3:5].tolist() == [[3, 1], [5, 6]]


@given(tasks, st.integers(0, 2**31))
def test_every_stage_trains_on_training_data_alone(task, seed):
    for stage in range(task.stages + 1):
        batch = task.batch(12, stage, torch.Generator().manual_seed(seed))
        triples = triples_of(batch)
        taught = batch.targets != IGNORED
        assert torch.equal(triples[..., 2][taught], batch.targets[taught])
        triples = triples[:, : triples.shape[1] - (not taught[:, -1].all())]  # the last z is only a target
        assert as_set(triples[..., :2]) <= as_set(task.train_inputs)
        assert fits(triples, task.id_tasks, task.p).any(1).all()
        if stage < task.stages and STAGES[stage].lines and not (STAGES[stage].walk or STAGES[stage].window):
            assert all(
                len(set(row)) <= STAGES[stage].lines
                for row in line_of(triples[..., :2], task.p).clamp(max=task.p).tolist()
            )


def test_a_balanced_batch_gives_every_task_the_same_inputs():
    task = modular.ModularConfig(p=11, n_tasks=8, examples=12).build()
    triples = triples_of(task.batch(24, 0, torch.Generator().manual_seed(0)))
    owners = fits(triples, task.id_tasks, 11).int().argmax(1)
    seen = [triples[owners == owner][..., :2] for owner in range(8)]
    assert len(seen[0].unique(dim=0)) == 3
    assert all(torch.equal(inputs, seen[0]) for inputs in seen)


@given(tasks)
def test_each_set_uses_its_own_tasks_and_inputs_and_ends_on_a_new_query(task):
    data = task.data(20)
    for name, triples in data.sets.items():
        kind, split = name.split("_")
        assert as_set(data.tasks[name]) <= as_set(getattr(task, f"{kind}_tasks"))
        assert fits(triples, data.tasks[name], task.p).diagonal().all()
        assert as_set(triples[..., :2]) <= as_set(getattr(task, f"{split}_inputs"))
        assert not (triples[:, :-1, :2] == triples[:, -1:, :2]).all(-1).any()


def test_copying_earns_only_chance():
    def copy(triples, p):
        same = (triples[:, :, None, :2] == triples[:, None, :, :2]).all(-1).tril(-1).float()
        return torch.nn.functional.normalize(same @ torch.eye(p)[triples[..., 2]] + 1e-6, p=1, dim=-1)

    task = modular.RECIPES["modular-quick"].config.task.build()
    scores = modular.score(copy, task.sequences("ood_test"), task.p)
    assert scores.right.mean() > 0.4
    assert scores.summary()["accuracy"] == pytest.approx(1 / task.p)


def test_a_new_modulus_keeps_the_share_of_tasks():
    paper = modular.RECIPES["modular-paper"].config
    assert (paper.set(p=13).task.n_tasks, paper.set(p=13, n_tasks=8).task.n_tasks) == (100, 8)
    with pytest.raises(InputError, match="p=257"):
        paper.set(p=257)


def lines_of(**stage):
    """[sequences, examples] of the lines that a stage draws at p = 29, but for the last, whose z is not shown."""
    task = modular.RECIPES["modular-regression-p29"].config.set(curriculum=[stage | {"examples": 8}]).task.build()
    return line_of(triples_of(task.batch(400, 0, torch.Generator().manual_seed(0)))[..., :2], 29).clamp(max=29)


def steps_between(lines):
    return logarithms(29)[lines % 29].diff() % 28


def test_a_walk_steps_from_line_to_line_but_for_its_strays_and_its_review():
    assert (steps_between(lines_of(walk=True)) == 1).all()
    assert (steps_between(lines_of(walk=True, strays=0.2)) == 1).float().mean() == pytest.approx(0.65, abs=0.05)
    mixed = lines_of(walk=True, review=0.25, lines=2)
    assert max(len(set(row)) for row in mixed[:100].tolist()) == 2
    assert (steps_between(mixed[100:]) == 1).all()


def test_a_window_holds_neighbouring_lines_in_any_order():
    logs = logarithms(29)[lines_of(window=10)]
    from_each = (logs[:, None] - logs[..., None]) % 28
    assert (from_each.amax(2).amin(1) < 10).all()
    assert {len(set(row)) for row in logs.tolist()} == {8}
    assert (logs.diff() % 28 == 1).float().mean() < 0.15


def test_inputs_apart_teach_only_the_queries_that_two_examples_settle():
    task = modular.RECIPES["modular-regression"].config.set(curriculum=[{"apart": True, "guesses": False}]).task.build()
    batch = task.batch(200, 0, torch.Generator().manual_seed(0))
    assert {len(set(row)) for row in line_of(triples_of(batch)[..., :2], 11).clamp(max=11).tolist()} == {10}
    assert (batch.targets != IGNORED).tolist() == [[False] * 2 + [True] * 8] * 200


@pytest.mark.parametrize(
    ("ends", "message"),
    [
        ([0.1, 0.2, 0.9], None),
        ([0.1, 0.2], None),  # the last stage has no gate to miss
        ([0.5, 0.55, 0.9], "stage 1 of 3 had not reached 80% on matchable queries by its deadline"),
        ([0.1], "stage 2 of 3 had not reached 70% on unmatchable queries by the last step"),
    ],
)
def test_the_first_stage_that_did_not_pass_is_named(ends, message):
    stages = [{"deadline": 0.5}, {"gate": 0.7, "judged_on": "unmatchable"}, {"gate": None, "deadline": 0.9}]
    missed = modular.ModularConfig.parse({"curriculum": stages}).build().missed_stage(ends)
    assert missed is None if message is None else message in missed


def test_a_failed_curriculum_is_reported_in_training_in_show_and_on_a_page(tiny, command, capsys):
    run = get_run(tiny)
    assert "Warning: Curriculum stage 1 of 6" in capsys.readouterr().err
    assert "Warning: Curriculum stage 1 of 6" in command("show", run.key).stdout
    assert f"`{run.key}` (depth 2, seed 0). Curriculum stage 1 of 6" in missed_stages([run], "depth").markdown
