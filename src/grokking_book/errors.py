"""The errors that a user can cause, and the wording they share."""

import difflib
import re
import sys
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class InputError(ValueError):
    """A value or file that cannot be used. The message names it and gives the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Notebooks show this in place of a traceback."""
        return [f"InputError: {self}"]


class DamagedError(InputError):
    """A file of a stored run cannot be read."""

    def __str__(self) -> str:
        path, reason = self.args
        return f"{path} is missing, truncated or damaged ({reason!s:.150}). Restore it, or train again with --fresh."


class DivergedError(RuntimeError):
    """The training loss stopped being a finite number."""


class ChapterError(RuntimeError):
    """A cell of a chapter failed."""


@cache
def notice(message: str) -> None:
    """Tell the user of something that is allowed but probably not meant, once however many runs it concerns."""
    print(f"Notice: {message}", file=sys.stderr, flush=True)


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    choices = list(known)
    nearest = difflib.get_close_matches(str(name), choices, n=1, cutoff=0.5)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
    return InputError(f"Unknown {what} {name!r}. {hint}")


def too_new(path: object, version: object, known: int) -> InputError:
    return InputError(f"{path} has format {version!r}, and this release reads {known}. Upgrade grokking-book.")


def explain(error: "ValidationError") -> InputError:
    """Pydantic's report as one short line for each bad value."""
    lines = []
    for item in error.errors():
        reason = item["msg"].removeprefix("Value error, ")
        names = [part for part in item["loc"] if isinstance(part, str)]
        if item["type"] == "missing":
            lines.append(f"{names[-1]} is missing.")
        elif (item["type"] == "value_error" and isinstance(item["input"], dict)) or not names:
            lines.append(reason)
        elif item["type"] in ("int_parsing", "float_parsing") and re.search(r"\d,\d", str(item["input"])):
            lines.append(f"{names[-1]}={item['input']!r:.60}: write a number without commas, as in 1500 or 0.3.")
        elif item["type"] == "string_type" and type(item["input"]) in (int, float):
            lines.append(f"{names[-1]}={item['input']!r:.60}: should be text. If it is a name, put it in quotes.")
        else:
            lines.append(f"{names[-1]}={item['input']!r:.60}: {reason[0].lower()}{reason[1:]}.")
    return InputError("\n".join(dict.fromkeys(lines)))
