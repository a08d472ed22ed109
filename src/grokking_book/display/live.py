"""Controls that recompute, for readers with a running kernel."""

from collections.abc import Callable
from typing import Any

from ..core.machine import progress
from .text import Text


def live(function: Callable[..., object], **ranges: tuple[int, int]) -> Any:
    """Show `function`'s result under a slider for each (low, high) range.

    A page without a kernel gets one fixed result and a note, since its sliders could change nothing.
    """
    from IPython.display import display

    if progress.in_live_notebook():
        import ipywidgets

        sliders = {
            name: ipywidgets.IntSlider((low + high) // 2, low, high, continuous_update=False)
            for name, (low, high) in ranges.items()
        }
        return ipywidgets.interactive(lambda **values: display(function(**values)), **sliders)
    display(function(**{name: (low + high) // 2 for name, (low, high) in ranges.items()}))
    return Text(f"*Run this chapter in Jupyter to get sliders for {', '.join(f'`{name}`' for name in ranges)}.*")
