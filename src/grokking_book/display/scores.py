"""Claims and their verdicts, for a chapter's end and for the scorecard."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from ..core.book.claims import Result
from .sources import retrain_command
from .text import Text, escape

MARKS = {"reproduced": "✓", "partly": "◐", "not reproduced": "✗", "not run": "○"}


def _verdict(result: Result) -> str:
    return f"{MARKS[result.verdict]} {result.verdict}{', with teaching' if result.taught and result.checks else ''}"


def _facts(facts: dict[str, str | None]) -> str:
    return "\n".join(f"- *{name}:* {escape(text)}" for name, text in facts.items() if text)


def _seeds(result: Result) -> str:
    own, controls = (", ".join(map(str, seeds)) for seeds in (result.seeds, result.control_seeds))
    if len(result.seeds) == 1:
        own = f"only seed {own}"  # a bare 3 would read as a count
    return f"{own} (the control's: {controls})" if controls else own


def _criteria(result: Result) -> str:
    return "; ".join(f"{'✓' if held else '✗'} {check}" for check, held in result.checks.items()) or result.criterion


def verdicts(results: Iterable[Result]) -> Text:
    """A line for each claim. It unfolds to what the paper says, what we measured, and how the two settings differ."""
    blocks = []
    for result in results:
        facts = {
            "Our prediction" if result.ours else "The paper": result.paper,
            "Criterion": _criteria(result),
            "Measured": result.value,
            "Control": result.control,
            "Seeds": _seeds(result),
            "Departures, by default": result.departures,
        }
        line = f"<b>{html.escape(result.id)}.</b> {escape(result.statement)} — {_verdict(result)}"
        blocks.append(
            f'<details class="verdict {_style(result)}"><summary>{line}</summary>\n\n{_facts(facts)}\n\n</details>'
        )
    return Text("\n\n".join(blocks))


def _style(result: Result) -> str:
    return result.verdict.replace(" ", "-")


def _chip(result: Result) -> str:
    title = html.escape(f"{result.statement} ({result.verdict})")
    return (
        f'<a class="chip {_style(result)}" href="#{result.id}" title="{title}">{MARKS[result.verdict]} {result.id}</a>'
    )


def _card(result: Result) -> str:
    """HTML gives the layout. Blank lines hand its contents back to Markdown, so that the site resolves the link."""
    anchor = re.sub(r"[^\w\- ]", "", result.section.lower()).replace(" ", "-")
    more = {"Criterion": _criteria(result), "Control": result.control, "Seeds": _seeds(result)}
    expected, found = ("Our prediction", "Measured") if result.ours else ("The paper", "Ours")
    parts = [
        f'<div class="claim {_style(result)}" id="{result.id}">',
        f'**{result.id}. {escape(result.statement)}** <span class="chip {_style(result)}">{_verdict(result)}</span>',
        '<div class="sides">',
        f"*{expected}.* {escape(result.paper)}",
        f"*{found}.* {escape(result.value)}",
        '</div>\n<div class="departures">',
        f"*Departures.* {escape(result.departures)} [See the evidence]({result.chapter}.ipynb#{anchor})",
        "</div>\n<details><summary>Criteria, control and runs</summary>",
        _facts(more) + f"\n- *To retrain:* `{retrain_command(result.runs)}`" * bool(result.runs),
        "</details>\n</div>",
    ]
    return "\n\n".join(parts)


def scorecard(results: Sequence[Result]) -> Text:
    """A tally, a chip for each claim, and then a card for each that links to its evidence."""
    counts = Counter(result.verdict for result in results)
    tally = ", ".join(f"**{counts[verdict]}** {verdict}" for verdict in MARKS if counts[verdict])  # type: ignore[index]
    papers = [(html.escape(title), list(own)) for title, own in groupby(results, lambda one: one.source)]
    chips = [f'<div class="chips"><b>{name}</b> {" ".join(map(_chip, own))}</div>' for name, own in papers]
    cards = [part for name, own in papers for part in (f'<p class="paper">{name}</p>', *map(_card, own))]
    return Text("\n\n".join([f"Of {len(results)} claims: {tally}.", *chips, *cards]))
