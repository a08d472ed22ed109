"""Checks for a chapter's exercises. They report and never raise, so that a notebook with blanks runs to its end."""

import reprlib
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from .. import notebook
from .text import Text, escape

RIGHT, NOT_YET = "✓ **Right.**", "✗ **Not yet.**"
Answer = Callable[..., Any]


def _brief(value: Any) -> str:
    if isinstance(value, Tensor | np.ndarray) and value.ndim:
        return f"<shape {list(value.shape)}>"
    return reprlib.repr(value) if isinstance(value, int | float | str | list | tuple | None) else "…"


def _explaining(answer: Answer, calls: list[str]) -> Answer:
    """The reader's function, which notes each call and its result, and says where it fails."""

    def call(*given: Any) -> Any:
        written = f"{getattr(answer, '__name__', 'answer')}({', '.join(map(_brief, given))})"
        try:
            found = answer(*given)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            own = [frame.line for frame in frames if frame.filename == frames[0].filename]
            where = f" at your line “{own[-1]}”" if own and own[-1] else ""
            raise AssertionError(f"{written} raised {type(error).__name__}{where}: {error}") from None
        assert found is not ..., "There is no answer yet."
        calls.append(f"{written} gave {_brief(found)}")
        return found

    return call


@dataclass(frozen=True)
class Exercise:
    check: Callable[[Any], str | None]

    def __call__(self, answer: Any) -> Text:
        calls: list[str] = []
        try:
            remark = self.check(_explaining(answer, calls) if callable(answer) else answer)
        except AssertionError as error:
            return Text(f"{NOT_YET} {escape(error)}")
        except Exception as error:
            last = calls[-1] if calls else "Your answer"
            return Text(f"{NOT_YET} {escape(last)}, which the check cannot use: {escape(error)}")
        return Text(f"{RIGHT} {remark or ''}".strip())

    def solution(self, answer: Answer) -> None:
        """Decorate the book's own answer. It shows nothing and defines nothing, and building the book checks it."""
        if notebook.CHECKING and not (said := self(answer).markdown).startswith(RIGHT):
            raise AssertionError(said)


def exercise(check: Callable[[Any], str | None]) -> Exercise:
    """Make a check of a function that asserts things of the reader's answer. It may return a remark for a right one."""
    return Exercise(check)


def expect(found: Any, wanted: Any, what: str, tolerance: float = 1e-4) -> None:
    """Assert that two numbers, or arrays of them, agree. The message says how `what` differs."""
    if found is None or found is Ellipsis:
        raise AssertionError(f"There is no answer for {what}.")
    found, wanted = (
        np.asarray(one.detach().cpu().double() if isinstance(one, Tensor) else one, float) for one in (found, wanted)
    )
    if found.shape != wanted.shape:
        raise AssertionError(f"The shape of {what} is {list(found.shape)}, and should be {list(wanted.shape)}.")
    if len(wrong := np.argwhere(~np.isclose(found, wanted, rtol=0, atol=tolerance, equal_nan=True))):
        at = tuple(wrong[0])
        place = f" at {wrong[0].tolist()}" if at else ""
        raise AssertionError(f"The value of {what}{place} is {found[at]:.6g}, and should be {wanted[at]:.6g}.")
