"""From a figure back to the runs that it shows."""

import html
from collections.abc import Iterable, Mapping


def keys_in(value: object) -> list[str]:
    """The keys of the runs and records in a figure's arguments, however they are nested."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return list(dict.fromkeys(key for item in value for key in keys_in(item)))
    source = getattr(value, "run", None) or value  # a model under analysis knows its run
    key = getattr(source, "key", None)
    return [key] if isinstance(key, str) else []


def retrain_command(keys: Iterable[str]) -> str:
    return f"grokking-book retrain {' '.join(dict.fromkeys(keys))}"


def footer(keys: Iterable[str]) -> str:
    """A folded line with the command that makes some runs again; nothing if there are none."""
    if not (keys := list(keys)):
        return ""
    return (
        '<details class="retrain" style="font-size:.8em"><summary>Retrain this figure\'s runs</summary>'
        f"<code>{html.escape(retrain_command(keys))}</code></details>"
    )
