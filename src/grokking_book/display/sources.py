"""From a figure back to the runs that it shows."""

import re
import shlex
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ..core.book.study import Study
from ..core.store.run import Run
from ..core.store.userfile import FILES
from .text import Text, escape


def keys_in(value: object) -> list[str]:
    """The keys of the runs and records in a figure's arguments, however they are nested."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return list(dict.fromkeys(key for item in value for key in keys_in(item)))
    source = getattr(value, "run", None) or value  # a model under analysis knows its run
    key = getattr(source, "key", None)
    if isinstance(source, Run) and (file := FILES.get(type(source.config.task))):
        key = f"{file.name}:{key}"  # a key alone cannot say where a user's own task is
    return [key] if isinstance(key, str) else []


def _quoted(word: str) -> str:
    """Double quotes mean the same in sh, PowerShell and cmd, so they are used wherever nothing in them could expand."""
    return f'"{word}"' if shlex.quote(word) != word and re.fullmatch(r"[\w .:'(),+-]+", word) else shlex.quote(word)


def retrain_command(keys: Iterable[str]) -> str:
    return f"grokking-book retrain {' '.join(map(_quoted, dict.fromkeys(keys)))}"


def footer(keys: Iterable[str]) -> str:
    """A fold, in Markdown, with the command that makes some runs again; nothing if there are none."""
    if not (keys := list(keys)):
        return ""
    command = textwrap.indent(retrain_command(keys), "    ")  # as a block of code, whatever it holds
    return f'<details class="retrain"><summary>Retrain its runs</summary>\n\n{command}\n\n</details>'


def notice(study: Study) -> Text | None:
    """For the top of a chapter: a word of warning once its runs are not those that its prose describes."""
    if study.as_shipped:
        return None
    return Text(
        "> **You have changed a parameter.** The figures, tables, measured numbers and verdicts below are from your "
        "settings. The prose around them describes the default ones, and may not hold for yours."
    )


def missed_stages(runs: Iterable[Run], *settings: str) -> Text:
    """Which of some runs did not pass a stage of their curriculum, and what to try. `settings` tell them apart."""
    by_message = defaultdict(list)
    for run in runs:
        if run.missed_stage:
            values = ", ".join(f"{name} {run.config.flat()[name]}" for name in (*settings, "seed"))
            by_message[run.missed_stage].append(f"`{run.key}` ({escape(values)})")
    lines = [f"- {', '.join(names)}. {escape(message)}" for message, names in by_message.items()]
    if not lines:
        return Text("Every run on this page passed each stage of its curriculum.")
    return Text("\n".join(["**These runs did not pass a stage of their curriculum.**\n", *lines]))
