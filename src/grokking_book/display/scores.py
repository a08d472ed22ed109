"""Claims and their verdicts, for a chapter's end and for the scorecard."""

import html
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.book.claims import Result
from ..core.book.summary import by_paper, facts, paragraph, rows, tally
from ..core.store.files import write_json
from .sources import footer
from .text import Text, escape, table

MARKS = {"reproduced": "✓", "partly": "◐", "inconclusive": "?", "not reproduced": "✗", "not run": "○"}


@dataclass(frozen=True, repr=False)
class Verdicts(Text):
    results: Sequence[Result]
    formats = (".json",)

    def save(self, path: str | Path) -> None:
        """Write them as `grokking-book claims --json` prints them."""
        write_json(Path(path), [result.document() for result in self.results])


def _style(result: Result) -> str:
    return result.verdict.replace(" ", "-")


def _evidence(result: Result, *shown: str) -> str:
    """The criteria, and all else that is known of a claim but the facts that are `shown` already."""
    parts = [str(table(["", "Criterion", "Measured", "Needs", "Met on"], rows(result)))] if result.criteria else []
    parts += ["\n".join(f"- *{name}:* {escape(text)}" for name, text in facts(result).items() if name not in shown)]
    return "\n\n".join([*parts, footer(result.runs)])


def verdicts(results: Iterable[Result]) -> Verdicts:
    """A line for each claim. It unfolds to what the paper says, what we measured, and how the two settings differ."""
    blocks, results = [], list(results)
    for result in results:
        line = f"<b>{html.escape(result.id)}.</b> {escape(result.statement)} — {MARKS[result.verdict]} {result.label}"
        blocks.append(
            f'<details class="verdict {_style(result)}"><summary>{line}</summary>\n\n{_evidence(result)}\n\n</details>'
        )
    return Verdicts("\n\n".join(blocks), results)


def _chip(result: Result) -> str:
    title = html.escape(f"{result.statement} ({result.label})")
    return (
        f'<a class="chip {_style(result)}" href="#{result.id}" title="{title}">{MARKS[result.verdict]} {result.id}</a>'
    )


def _card(result: Result) -> str:
    """HTML gives the layout. Blank lines hand its contents back to Markdown, so that the site resolves the link."""
    anchor = re.sub(r"[^\w\- ]", "", result.section.lower()).replace(" ", "-")
    (expected, paper), (found, why), *_ = facts(result).items()
    chip = f'<span class="chip {_style(result)}">{MARKS[result.verdict]} {result.label}</span>'
    parts = [
        f'<div class="claim {_style(result)}" id="{result.id}">',
        f"**{result.id}. {escape(result.statement)}** {chip}",
        '<div class="sides">',
        f"*{expected}.* {escape(paper)}",
        f"*{found}.* {escape(why)}",
        '</div>\n<div class="departures">',
        f"*Departures.* {escape(result.departures)} [See the chapter]({result.chapter}.ipynb#{anchor})",
        "</div>\n<details><summary>Criteria, control and runs</summary>",
        _evidence(result, expected, found, "Departures"),
        "</details>\n</div>",
    ]
    return "\n\n".join(parts)


def scorecard(results: Sequence[Result]) -> Text:
    """For each paper a paragraph and a chip for each claim, and then a card for each that links to its chapter."""
    summaries, cards = [], []
    for title, own in by_paper(results).items():
        summaries += [f"**{escape(title)}** ({tally(own)}). {escape(paragraph(own))}"]
        summaries += [f'<div class="chips">{" ".join(map(_chip, own))}</div>']
        cards += [f'<p class="paper">{html.escape(title)}</p>', *map(_card, own)]
    return Text("\n\n".join([*summaries, *cards]))
