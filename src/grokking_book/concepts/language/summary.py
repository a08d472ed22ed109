"""Statistics of records: what the figures draw and the claims judge."""

from collections.abc import Sequence

import numpy as np

from ...core.analysis import correlation
from .records import Record
from .tuning import third

RESAMPLES = 2000
FAMILY_NAMES = {"pos": "part of speech", "bitwise": "bitwise", "own": "your tasks"}


def short_name(record: Record) -> str:
    return record.settings["model"].rstrip("/").rpartition("/")[2]


def resampled(rows: np.ndarray) -> np.ndarray:
    """[1 + RESAMPLES, ...rows' shape]: the rows as they are, and then drawn again with replacement."""
    drawn = np.random.RandomState(0).randint(len(rows), size=(RESAMPLES, len(rows)))
    return np.concatenate([rows[None], rows[drawn]])


def mean_mark(marks: Sequence[np.ndarray]) -> np.ndarray:
    """The mean of some models' marks [prompts, tasks], and then that of each resample of their prompts."""
    return resampled(np.mean([one.mean(1) for one in marks], 0)).mean(1)


def mean_share(shares: Sequence[np.ndarray], prompts: int) -> np.ndarray:
    """The same for their shares [tasks] of so many prompts, of which a record keeps only the count."""
    mean = np.mean(shares, 0)
    drawn = np.random.RandomState(round(1e6 * mean.sum())).binomial(prompts, mean, (RESAMPLES, len(mean)))
    return np.append(mean.mean(), drawn.mean(1) / prompts)


def lazy(record: Record) -> np.ndarray:
    """Marks [prompts, tasks] for `Prompt.lazy_answer`, on a record's own prompts."""
    shots = record.config.main_shots
    prompts = record.config.prompts(record.settings["n_prompts"], shots)
    marks = [prompt.lazy_answer(shots) == prompt.examples[shots].answer for prompt in prompts]
    return np.reshape(marks, (-1, len(record.tasks)))[:, :-1].astype(float)


def points(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """Decodability and accuracy, each [numbers of shots, tasks], without Null."""
    return (
        np.array([record.decodability(shots)[:-1] for shots in record.shots]),
        np.array([record.accuracy(shots) for shots in record.shots]),
    )


def fit(record: Record) -> np.ndarray:
    """The correlation of those points, and then that of each resample of whole tasks, whose points go together."""
    x, y = (resampled(values.T).reshape(1 + RESAMPLES, -1) for values in points(record))
    return correlation(x, y)


def at_equal_shots(record: Record) -> float:
    """The correlation of decodability and accuracy over the tasks, averaged over the numbers of shots."""
    return float(np.mean(correlation(*points(record))))


def patch_gains(record: Record, patch: str) -> list[np.ndarray]:
    """The change in marks [prompts, tasks] under a patch, for the separable tasks and for the overlapping ones.

    The separable tasks are the half that the donors find more decodable, with the middle one if there is one.
    """
    order = np.argsort(-record.donors()[record.peak(), :-1], kind="stable")
    gains = record.marks(patch=patch) - record.marks()
    return [gains[:, half] for half in np.array_split(order, 2)]


def lower_decodability(record: Record) -> np.ndarray:
    """[tasks], in the best layer below the last third of the blocks, where the paper reads a tuned model."""
    return np.array(record.at()["decodability"][record.peak(up_to=third(record.layers, "late").start)])
