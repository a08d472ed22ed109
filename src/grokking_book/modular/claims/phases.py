"""Claims about the phase diagram."""

import numpy as np

from ...core.book.claims import Finding, NotRun, claims_of, final, runs_in
from ...core.book.criteria import Measure
from ...core.book.phrases import decimals, in_turn, number, points, spread, when
from ..phases import PHASES, THRESHOLD, Line, least_tasks, phase, rows, top_row
from ..study import Study
from .common import SMALL, TAUGHT

claim = claims_of("02_phase_transitions")
MATCHABLE = "Accuracy is on queries that ratio matching can solve."
UNSEEN = "ood_train/matchable"
_, ID_GENERALISES, OOD_MEMORISES, _ = PHASES


def _ends(line: Line, metric: str) -> np.ndarray:
    """[2, seeds]: a metric with the fewest tasks, and with the most."""
    return np.array(list(zip(*(final(line[pick(line)], metric) for pick in (min, max)), strict=False))).T


def _least_tasks(line: Line) -> np.ndarray:
    """[seeds]. One that never gets there needs more than the most that we tried."""
    lines = [dict(zip(line, ([run] for run in seed), strict=True)) for seed in zip(*line.values(), strict=True)]
    return np.nan_to_num([least_tasks(one) for one in lines], nan=max(line))


@claim(
    "G1",
    "There are four phases, and more tasks move a model from i.d. to o.o.d. generalisation.",
    topic="the four phases (of ratio matching)",
    paper="All four at p = 29, depth 6; o.o.d. generalisation begins between 128 and 256 tasks.",
    departures="p = 13, and each seed's last step, where the paper takes the best of three and stops early. "
    f"{MATCHABLE} On all queries, which the paper counts, these models would not reach its 75%. {SMALL}",
    section="The phase diagram",
)
def four_phases(study: Study) -> Finding:
    grid, plain = study.series("cell_grid"), study.series("plain_row")
    line, seeds = top_row(grid), max(map(len, grid.values()))
    phases = np.array([[phase([run]) for run in runs] for runs in grid.values() if len(runs) == seeds])
    fitted = Measure("accuracy on the training set, with the fewest tasks", _ends(line, "id_train/matchable")[0])
    return Finding(
        [
            Measure("accuracy on unseen tasks and inputs, with the most tasks", _ends(line, "ood_test/matchable")[1])
            >= THRESHOLD,
            Measure("that on unseen tasks, with the fewest", _ends(line, UNSEEN)[0]) < THRESHOLD,
        ],
        [
            Measure(f"the number of cells in {name}", (phases == name).sum(0), number) >= 1
            for name in (ID_GENERALISES, OOD_MEMORISES)
        ],
        [fitted >= THRESHOLD],
        f"With two blocks and no curriculum, at p = {study.config('plain').flat()['p']}, accuracy on unseen tasks "
        "goes from {} to {}.".format(*map(spread, _ends(plain, UNSEEN))),
        f"The diagram has {len(grid)} cells, and the {len(phases)} that have every seed are counted. Unseen tasks take "
        f"{number(least_tasks(line))} training tasks.",
        runs_in(grid),
        runs_in(plain),
    )


@claim(
    "G3",
    "Two blocks is the least depth that generalises o.o.d., and four do much better.",
    topic="the need for two blocks",
    paper="Depth 1 fails, and depth 2 peaks well below depth 4.",
    departures=f"One task count, and the same number of steps at every depth. {TAUGHT} {SMALL}",
    section="How deep must it be?",
    chapter="03_shot_scaling",
    taught=True,
)
def least_depth(study: Study) -> Finding:
    by_depth = study.series("deep_depths")
    peak = [np.nan_to_num(run.curve("ood_test/matchable")).max() for run in by_depth[1]]
    overall = {depth: final(runs, "ood_test/last_shot") for depth, runs in by_depth.items()}
    return Finding(
        [
            Measure("one block's best accuracy on matchable queries of unseen tasks and inputs", peak) < THRESHOLD,
            Measure("two blocks' last", final(by_depth[2], "ood_test/matchable")) >= THRESHOLD,
        ],
        [Measure("four blocks' lead over two on all queries", overall[4] - overall[2], points) >= 0.1],
        control=f"One block on its training tasks and inputs: {spread(final(by_depth[1], 'id_train/matchable'))}.",
        also=f"On all queries: {in_turn(f'{spread(values)} at depth {depth}' for depth, values in overall.items())}.",
        runs=runs_in(by_depth),
    )


@claim(
    "G4",
    "In a deep model o.o.d. accuracy rises and then decays, so training must be stopped early.",
    topic="the transience of o.o.d. accuracy",
    paper="Shown at depth 6, with a task count near the transition.",
    departures=f"p = 7, and a brief curriculum that teaches only multiplication. {MATCHABLE} Its inputs are seen ones. "
    f"{SMALL}",
    section="Learning the rule, and losing it",
)
def transience(study: Study) -> Finding:
    runs = study.judges("transient")
    unseen = np.nan_to_num([run.curve(UNSEEN) for run in runs])
    known, best = np.array([run.curve("id_train/last_shot") for run in runs]), unseen.argmax(1)
    gain = known[:, -1] - known[np.arange(len(runs)), best]
    peaks = np.array([run.curve("step")[at] for run, at in zip(runs, best, strict=True)])
    taught = np.array([run.provenance["curriculum_end"] for run in runs])
    return Finding(
        [Measure("the fall in accuracy on unseen tasks from its peak", unseen.max(1) - unseen[:, -1], points) >= 0.2],
        [Measure("the change on training tasks meanwhile", gain, points) >= 0],
        [
            Measure("that peak", unseen.max(1)) >= 0.5,
            Measure("the curriculum's length, as a share of the time to that peak", taught / peaks.clip(1)) <= 0.5,
        ],
        "A fall that begins as the curriculum ends could be mere forgetting, which the second precondition rules out.",
        f"The peak comes {when(peaks)} of {runs[0].config.train.steps:,}.",
        runs,
    )


@claim(
    "G5",
    "Accuracy on the training tasks drops as accuracy on unseen tasks rises.",
    topic="the trade of seen tasks for unseen ones",
    paper="Clearest at depth 2.",
    departures=f"p = 13. Accuracy on all queries with seen inputs, from the fewest tasks to the most. {SMALL}",
    section="Why memorising pays",
)
def trade_off(study: Study) -> Finding:
    lines = rows(study.series("depths"))
    if not {2, 4} <= set(lines):
        raise NotRun("It needs depths 2 and 4.")
    change = {
        (depth, name): np.diff(_ends(lines[depth], f"{name}/last_shot"), axis=0)
        for depth in (2, 4)
        for name in ("id_train", "ood_train")
    }
    two, four = (
        [
            Measure(f"the fall on training tasks at depth {depth}", -change[depth, "id_train"], points) >= 0.1,
            Measure(f"the rise on unseen ones at depth {depth}", change[depth, "ood_train"], points) >= 0.1,
        ]
        for depth in (2, 4)
    )
    fitted = _ends(lines[2], "id_train/last_shot")[0]
    return Finding(two, four, control=f"With the fewest tasks: {spread(fitted)}.", runs=runs_in(lines[2], lines[4]))


@claim(
    "G16",
    "A larger modulus needs more training tasks.",
    topic="the need for more tasks at a larger modulus",
    paper="Shown for p = 29, 37 and 47, with no thresholds in the text.",
    departures=f"Two blocks of one size and one budget for every modulus. {MATCHABLE} The curriculum spares "
    f"them a plateau, which may be what grows with p. {SMALL}",
    to_settle="Runs with no curriculum that are long enough to memorise, as at the paper's scale.",
    section="What else moves the boundary?",
)
def larger_modulus(study: Study) -> Finding:
    lines = rows(study.series("moduli"))
    needed = np.array([_least_tasks(line) for line in lines.values()])
    fewest, most = np.stack([_ends(line, UNSEEN) for line in lines.values()], 1)
    known = np.array([_ends(line, "id_train/last_shot")[0] for line in lines.values()])
    told = in_turn(f"{spread(counts, number)} at p = {p}" for p, counts in zip(lines, needed, strict=True))
    return Finding(
        [
            Measure("the tasks needed at the largest p over those at the smallest", needed[-1] / needed[0], decimals)
            >= 1.25
        ],
        [Measure("the least such ratio from one p to the next", (needed[1:] / needed[:-1]).min(0), decimals) > 1],
        [
            Measure("the worst accuracy on all training queries with the fewest tasks", known.min(0)) >= THRESHOLD,
            Measure("the best accuracy on unseen tasks with the fewest tasks", fewest.max(0)) < THRESHOLD,
            Measure("the worst with the most", most.min(0)) >= THRESHOLD,
        ],
        "The paper's boundary lies between memorising and generalising, so the preconditions ask for both at every p.",
        f"Reaching 75% on unseen tasks takes {told}.",
        runs_in(*lines.values()),
    )
