"""A reader's own tasks, from a CSV file with the columns task, input and output."""

import csv
import hashlib
import io
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...core.store.files import read_text, typed_path
from ...errors import InputError
from ..operators import NULL

COLUMNS = ("task", "input", "output")
SEPARATORS = ",;\t|"
MIN_ROWS = 15  # three for the test, and enough besides for ten shots
TASK_COUNTS = range(2, 21)  # more could not be told apart in a figure
TEST_SHARE = 0.2


class Rows(NamedTuple):
    """A task's (input, output) pairs: those that are asked in the test, and those that a model may be shown."""

    test: tuple[tuple[str, str], ...]
    shown: tuple[tuple[str, str], ...]


def read_tasks(path: str | Path) -> dict[str, Rows]:
    """The tasks in a CSV file, by name. Neither its layout nor the order of its rows makes a difference."""
    return _tasks(read_text(typed_path(path)), str(path))


def _tidy(cells: list[str]) -> list[str]:
    """Each cell on one line, with single spaces, and with one spelling of each accent."""
    return [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]


def _header(lines: list[str], path: str) -> tuple[int, str, list[str]]:
    """The line that names the most columns: its number, its separator and its names. Any above it are a title."""
    readings = [
        (number, separator, _tidy(next(csv.reader([line.lower()], delimiter=separator, skipinitialspace=True))))
        for number, line in enumerate(lines[:100], 1)
        for separator in SEPARATORS
    ]
    best = max(readings, key=lambda reading: len(set(COLUMNS) & set(reading[2])), default=(0, ",", []))
    if missing := [name for name in COLUMNS if name not in best[2]]:
        raise InputError(f"{path} has no column called {' or '.join(missing)}. Give it the header task,input,output.")
    if twice := [name for name in COLUMNS if best[2].count(name) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]}. Rename one.")
    return best


def _rows(text: str, path: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number, with its task, input and output."""
    lines, number = io.StringIO(text, newline="").readlines(), 1
    try:
        start, separator, names = _header(lines, path)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
        number = start + 1
        for cells in map(_tidy, reader):
            row = [dict(zip(names, cells, strict=False)).get(name, "") for name in COLUMNS]
            if any(cells[len(names) :]):
                raise InputError(f"{path}, line {number}: too many cells. Put quotes round one with {separator!r}.")
            if any(row) and not all(row):
                raise InputError(f"{path}, line {number}: the {COLUMNS[row.index('')]} is empty. Fill it in.")
            if any(row) and tuple(map(str.lower, row)) != COLUMNS:  # a header comes again where files were joined
                yield number, row
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number} is not CSV ({error}). Check its quotation marks.") from None


@lru_cache(maxsize=1)  # every lookup of a record asks, since its name depends on the rows
def _tasks(text: str, path: str) -> dict[str, Rows]:
    tasks: dict[str, dict[str, str]] = {}
    for number, (task, question, answer) in _rows(text, path):
        if task == NULL:
            raise InputError(f"{path}, line {number}: the task {NULL} is made for you. Remove or rename this one.")
        if (earlier := tasks.setdefault(task, {}).setdefault(question, answer)) != answer:
            raise InputError(
                f"{path}, line {number}: the task {task!r:.60} already answers {question!r:.60} with {earlier!r:.60}, "
                f"not {answer!r:.60}. Keep one."
            )
    if len(tasks) not in TASK_COUNTS:
        raise InputError(f"{path} needs {TASK_COUNTS[0]} to {TASK_COUNTS[-1]} tasks, and has {len(tasks)}.")
    if short := [f"{task!r:.60} has {len(rows)}" for task, rows in tasks.items() if len(rows) < MIN_ROWS]:
        raise InputError(f"{path} has too few rows. A task needs {MIN_ROWS} different inputs: {', '.join(short)}.")
    return _split({task: sorted(tasks[task].items(), key=_shuffled) for task in sorted(tasks)})


def _shuffled(row: tuple[str, str]) -> tuple[bytes, str]:
    return hashlib.sha256(row[0].casefold().encode()).digest(), row[0]


def _split(tasks: dict[str, list[tuple[str, str]]]) -> dict[str, Rows]:
    """Hold out a fifth of each task's inputs, in every task that has them, whatever their capitals.

    The reverse of a test row would give it away, as cold -> hot does hot -> cold, so that is not shown either.
    """
    held: set[str] = set()
    for rows in sorted(tasks.values(), key=len):
        free = [question.casefold() for question, _ in rows if question.casefold() not in held]
        lacking = round(TEST_SHARE * len(rows)) - (len(rows) - len(free))
        held.update(free[: max(0, lacking)])
    folded = {row: (row[0].casefold(), row[1].casefold()) for rows in tasks.values() for row in rows}
    test = {row for row, (question, _) in folded.items() if question in held}
    reverses = {folded[row][::-1] for row in test}
    return {
        task: Rows(
            tuple(row for row in rows if row in test),
            tuple(row for row in rows if row not in test and folded[row] not in reverses),
        )
        for task, rows in tasks.items()
    }
