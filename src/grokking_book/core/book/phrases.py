"""Measured values as words, which also read well if there was nothing to measure or it never happened."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def percent(values: Any) -> str:
    """One share or several as percentages; 'n/a' where there was nothing to measure."""
    return ", ".join("n/a" if np.isnan(value) else f"{value:.0%}" for value in np.asarray(values, dtype=float).ravel())


def points(values: Any) -> str:
    """A difference between two shares, in percentage points."""
    shown = number(100 * np.asarray(values, dtype=float), 1, "n/a")
    return shown if shown == "n/a" else f"{shown} points"


def number(values: Any, digits: int = 0, otherwise: str = "never") -> str:
    """One number or several. Semicolons part them when they could hold commas."""
    shown = [
        f"{value:z,.{digits}f}" if np.isfinite(value) else otherwise for value in np.asarray(values, float).ravel()
    ]
    return ("; " if any("," in text for text in shown) else ", ").join(shown)


def decimals(values: Any) -> str:
    return number(values, 2, "n/a")


def spread(values: Any, form: Callable[[Any], str] = percent) -> str:
    """The range of some values, for a sentence: '82 to 97%', or '100%' where both ends read alike.

    A value that is not finite, such as a step that never came, is counted in words.
    """
    every = np.asarray(values, dtype=float).ravel()
    finite = every[np.isfinite(every)]
    if not len(finite):
        return "none"
    low, high = form(finite.min()), form(finite.max())
    shown = high if low == high else f"{low.removesuffix('%').removesuffix(' points')} to {high}"
    return shown if len(finite) == len(every) else f"{shown} (in {len(finite)} of {len(every)} runs)"


def when(times: Any, unit: str = "step") -> str:
    """'at step 970 to 1,070', for one run's time or several."""
    return f"at {unit} {spread(times, number)}" if np.isfinite(times).any() else "at no point in training"


def factor(ratios: Any) -> str:
    """'6.9 to 7.1', for one ratio of two times or several."""
    return spread(ratios, lambda ratio: number(ratio, 1)) if np.isfinite(ratios).any() else "undefined"


def in_turn(phrases: Iterable[str]) -> str:
    """'a, b and c'."""
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last
