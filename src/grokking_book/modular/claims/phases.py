"""Claims about the phase diagram."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.book import claims
from ...core.book.claims import Finding, NotRun, claims_of
from ...core.book.phrases import percent, spread
from ...core.store.run import Run
from ..phases import PHASES, THRESHOLD, Line, final, least_tasks, phase, rows, top_row
from ..study import Study
from .common import SMALL, TAUGHT

claim = claims_of("02_phase_transitions", departures=SMALL)
MATCHABLE = "Accuracy is on queries that ratio matching can solve."
ID_MEMORISES, ID_GENERALISES, OOD_MEMORISES, OOD_GENERALISES = PHASES


def _runs(lines: Iterable[Mapping[Any, list[Run]]]) -> list[Run]:
    return [run for line in lines for seeds in line.values() for run in seeds]


def _depths(study: Study, *needed: int) -> list[Line]:
    if not set(needed) <= set(study.given.all_depths):
        raise NotRun(f"It needs depths {', '.join(map(str, needed))}.")
    return [rows(study.series("depths"))[depth] for depth in needed]


def _tasks(count: float) -> str:
    return "more tasks than we tried" if np.isnan(count) else f"about {count:.0f} tasks"


@claim(
    "G1",
    "There are four phases, and more tasks move a model from i.d. to o.o.d. generalisation.",
    paper="All four at p = 29, depth 6; o.o.d. generalisation begins between 128 and 256 tasks.",
    criteria=[
        "at the largest alpha, the fewest tasks give i.d. memorisation and the most give o.o.d. generalisation",
        "o.o.d. memorisation appears at a smaller alpha than o.o.d. generalisation, at the same task count",
        "i.d. generalisation appears, and only with fewer tasks than o.o.d. generalisation at its alpha",
    ],
    departures=f"A smaller p, mostly one seed, and no early stopping. {MATCHABLE} {SMALL}",
    section="The phase diagram",
)
def four_phases(study: Study) -> Finding:
    grid, line, plain = study.series("cell_grid"), top_row(study.series("cell_grid")), study.series("plain_row")
    cells = {name: [cell for cell, runs in grid.items() if phase(runs) == name] for name in PHASES}
    general, shallow = cells[OOD_GENERALISES], study.series("shallow_cell_grid")
    return Finding(
        f"Of {len(grid)} cells: {', '.join(f'{len(found)} {name}' for name, found in cells.items())}. "
        f"Solving unseen tasks takes {_tasks(least_tasks(line))}.",
        f"With two blocks, {ID_GENERALISES} fills {sum(phase(runs) == ID_GENERALISES for runs in shallow.values())} "
        f"of {len(shallow)} cells. "
        f"With two blocks and no curriculum, at p = {study.config('plain').flat()['p']}, "
        f"solving unseen tasks takes {_tasks(least_tasks(plain))}.",
        [
            phase(line[min(line)]) == ID_MEMORISES and phase(line[max(line)]) == OOD_GENERALISES,
            any(n == m and alpha < beta for n, alpha in cells[OOD_MEMORISES] for m, beta in general),
            bool(cells[ID_GENERALISES])
            and all(n < m for n, alpha in cells[ID_GENERALISES] for m, beta in general if alpha == beta),
        ],
        _runs([grid]),
        controls=_runs([shallow, plain]),
    )


@claim(
    "G3",
    "Two blocks is the least depth that generalises o.o.d., and four do much better.",
    paper="Depth 1 fails, and depth 2 peaks well below depth 4.",
    criteria=[
        "on unseen tasks and inputs, depth 2 ends above 75% of matchable queries and depth 1 never reaches that; on "
        "all queries, depth 4 beats depth 2 by ten points",
    ],
    departures=f"One task count, and the same number of steps at every depth. {TAUGHT} {SMALL}",
    section="How deep must it be?",
)
def least_depth(study: Study) -> Finding:
    by_depth = study.series("deep_depths")
    peak = np.array([np.nan_to_num(run.curve("ood_test/matchable")).max() for run in by_depth[1]])
    two = claims.final(by_depth[2], "ood_test/matchable")
    overall = {depth: claims.final(runs, "ood_test/last_shot") for depth, runs in by_depth.items()}
    return Finding(
        f"On matchable queries, depth 1 peaks at {spread(peak)} and depth 2 ends at {spread(two)}. "
        f"On all queries: {', '.join(f'{spread(values)} at depth {depth}' for depth, values in overall.items())}.",
        f"Depth 1 on its training tasks and inputs: {spread(claims.final(by_depth[1], 'id_train/matchable'))}.",
        [(peak < THRESHOLD) & (two >= THRESHOLD) & (overall[4] >= overall[2] + 0.1)],
        _runs([by_depth]),
    )


@claim(
    "G4",
    "In a deep model o.o.d. accuracy rises and then decays, so training must be stopped early.",
    paper="Shown at depth 6.",
    criteria=[
        "accuracy on unseen tasks peaks at 50% or more and ends at least 20 points lower",
        "accuracy on training tasks ends no lower than it was at that peak",
    ],
    departures=f"One seed. {MATCHABLE} Its inputs are seen ones. {SMALL}",
    section="Where it breaks: learning the rule and losing it",
)
def transience(study: Study) -> Finding:
    run = study.single("transient")
    ood, known = np.nan_to_num(run.curve("ood_train/matchable")), run.curve("id_train/last_shot")
    best = int(ood.argmax())
    return Finding(
        f"Accuracy on unseen tasks is {percent(ood[best])} at step {run.history['step'][best]:,}, "
        f"and {percent(ood[-1])} at step {run.config.train.steps:,}.",
        f"Training tasks, all queries: {percent(known[best])}, then {percent(known[-1])}.",
        [ood[best] >= 0.5 and ood[-1] <= ood[best] - 0.2, known[-1] >= known[best]],
        [run],
    )


@claim(
    "G5",
    "Accuracy on the training tasks drops as accuracy on unseen tasks rises.",
    paper="Clearest at depths 2 and 4.",
    criteria=[
        "at depth 2, from the fewest tasks to the most, i.d. accuracy falls and o.o.d. "
        "accuracy rises by ten points each",
        "the same holds at depth 4",
    ],
    departures=f"One seed; last-shot accuracy on all queries, with seen inputs. {SMALL}",
    section="Generalising has a price",
)
def trade_off(study: Study) -> Finding:
    _depths(study, 2)
    lines = rows(study.series("depths"))
    ends = {
        depth: [
            [final(line[count], f"{name}/last_shot") for count in (min(line), max(line))]
            for name in ("id_train", "ood_train")
        ]
        for depth, line in lines.items()
    }
    change = {depth: [most - fewest for fewest, most in pairs] for depth, pairs in ends.items()}
    told = {
        depth: "At depth {}, seen tasks go from {:.0%} to {:.0%} and unseen ones from {:.0%} to {:.0%}.".format(
            depth, *known, *ood
        )
        for depth, (known, ood) in ends.items()
    }
    return Finding(
        f"We compare the fewest tasks with the most. {' '.join(text for depth, text in told.items() if depth > 1)}",
        told.get(1, "None without depth 1."),
        [depth in change and change[depth][0] <= -0.1 and change[depth][1] >= 0.1 for depth in (2, 4)],
        _runs(lines.values()),
    )


@claim(
    "G16",
    "A larger modulus needs more training tasks.",
    paper="Shown for p = 29, 37 and 47, in an appendix that we know only at second hand.",
    criteria=[
        "the task count at which unseen tasks reach 75% is a quarter larger at the largest p than at the smallest",
        "it rises at every step in p",
    ],
    departures="Smaller moduli, and two blocks of one size for all. The cells with 12 and with 16 tasks "
    f"have three seeds, and the others one. {MATCHABLE} {SMALL}",
    section="What else moves the boundary?",
)
def larger_modulus(study: Study) -> Finding:
    lines = rows(study.series("moduli"))
    needed = [least_tasks(line) for line in lines.values()]
    return Finding(
        f"It takes {', '.join(f'{_tasks(count)} at p = {p}' for p, count in zip(lines, needed, strict=True))}.",
        "Accuracy with the fewest tasks, over the moduli: "
        f"{spread([final(line[min(line)], 'ood_train/matchable') for line in lines.values()])}.",
        [needed[-1] >= 1.25 * needed[0], all(a < b for a, b in pairwise(needed))],
        _runs(lines.values()),
    )
