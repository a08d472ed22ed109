"""Prose and tables built from measured values."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..core.claims import Result

MARKS = {"reproduced": "✓", "partly": "◐", "not reproduced": "✗", "not run": "○"}


@dataclass(frozen=True, repr=False)
class Text:
    """Markdown that shows itself when it ends a notebook cell."""

    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return self.markdown


def escape(text: object) -> str:
    """Any value as literal text in Markdown: no markup, HTML or maths comes of it."""
    return re.sub(r"[\\`*_\[\]<>|$&{}~]", lambda match: f"&#{ord(match[0])};", " ".join(str(text).split()))


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Text:
    """A table whose cells are all literal text."""
    return _table([map(escape, row) for row in (header, *rows)])


def _table(rows: Sequence[Iterable[str]]) -> Text:
    header, *body = ([*row] for row in rows)
    return Text("\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)))


def _verdict(result: Result) -> str:
    return f"{MARKS[result.verdict]} {result.verdict}"


def verdicts(results: Iterable[Result]) -> Text:
    """Each claim in full: what the paper says, what we measured, and how the two settings differ."""
    blocks = []
    for result in results:
        checks = "; ".join(f"{'✓' if held else '✗'} {check}" for check, held in result.checks.items())
        facts = {
            "The paper": result.paper,
            "Criterion": checks or result.criterion,
            "Measured": result.value,
            "Control": result.control,
            "Seeds": ", ".join(map(str, result.seeds)),
            "Departures": result.departures,
        }
        lines = [f"- *{name}:* {escape(text)}" for name, text in facts.items() if text]
        blocks.append("\n".join([f"**{result.id}. {escape(result.statement)} — {_verdict(result)}**", "", *lines]))
    return Text("\n\n".join(blocks))


def scorecard(results: Sequence[Result]) -> Text:
    """A tally, and a row for each claim that links to its chapter."""
    counts = Counter(result.verdict for result in results)
    tally = ", ".join(f"**{counts[verdict]}** {verdict}" for verdict in MARKS if counts[verdict])  # type: ignore[index]
    rows = [
        (
            result.id,
            escape(result.statement),
            _verdict(result).replace(" ", "&nbsp;"),
            f"[{int(result.chapter[:2])}]({result.chapter}.ipynb)",
        )
        for result in results
    ]
    return Text(f"Of {len(results)} claims: {tally}.\n\n{_table([('Id', 'Claim', 'Verdict', 'Chapter'), *rows])}")
