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
    # Where files were joined, the byte-order mark and the header come again.
    lines, number = io.StringIO(text.replace("\ufeff", ""), newline="").readlines(), 1
    tasks, within_cells = set[str](), dict[str, int]()  # the second, from lines that read as rows but lie in a cell
    try:
        start, separator, names = _header(lines, path)
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
        number = start + 1
        for cells in map(_tidy, reader):
            if set(COLUMNS) <= set(map(str.lower, cells)):
                names = [cell.lower() for cell in cells]
            elif any(row := _row(cells, names, f"{path}, line {number}", separator)):
                tasks.add(row[0])
                yield number, row
            for line in lines[number : start + reader.line_num]:
                pieces = dict(zip(names, _tidy(line.replace('"', "").split(separator)), strict=False))
                if pieces.keys() >= set(COLUMNS):
                    within_cells.setdefault(pieces["task"], number)
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {number} is not CSV ({error}). Check its quotation marks.") from None
    if joined := [number for task, number in within_cells.items() if task in tasks]:
        raise InputError(f'{path}, line {joined[0]}: a " joins it to the next rows. Remove that, or close it.')


def _row(cells: list[str], names: list[str], where: str, separator: str) -> list[str]:
    """A row's task, input and output. A separator inside a cell pushes the rest along, past where they can belong."""
    allowed = COLUMNS if len(cells) > len(names) else set(names) - {""}
    last = max(index for index, name in enumerate(names) if name in allowed)
    if any(cells[last + 1 :]):
        raise InputError(f"{where}: too many cells. Put quotes round one with {separator!r}, or name every column.")
    row = [dict(zip(names, cells, strict=False)).get(name, "") for name in COLUMNS]
    if any(row) and not all(row):
        raise InputError(f"{where}: the {COLUMNS[row.index('')]} is empty. Fill it in.")
    return row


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
