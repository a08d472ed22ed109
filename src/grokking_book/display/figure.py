"""The book's figure style, and figures as images with alt text."""

import base64
import html
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ..core.store.files import typed_path, write_bytes
from ..errors import InputError
from ..spreadsheet import as_csv
from .marks import COLUMNS, marks
from .sources import keys_in

# Okabe and Ito's palette, which colour-blind readers can tell apart, with a red that is further from its orange.
PALETTE = BLUE, SKY, RED, ORANGE, GREEN, PURPLE = (
    "#0072B2",
    "#56B4E9",
    "#B2182B",
    "#E69F00",
    "#009E73",
    "#CC79A7",
)
INK, GREY = "#222222", "#888888"
WIDTH, DPI = 7.6, 125  # inches, which is about the width of the page's text
STYLE = {
    "axes.prop_cycle": f"cycler(color={[colour[1:] for colour in PALETTE]})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 10,
    "image.interpolation": "nearest",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
}
EDITABLE_TEXT = {"pdf.fonttype": 42, "svg.fonttype": "none"}
FONTS = r"^font\.(family|serif|sans-serif|cursive|fantasy|monospace)$"
FORMATS = (".pdf", ".svg", ".png", ".csv")
Arguments = ParamSpec("Arguments")


def _styled(*more: dict[str, Any]) -> AbstractContextManager[None]:
    """The book's style, with none of the user's but their fonts, which their labels may need."""
    fonts = {str(name): value for name, value in matplotlib.rcParams.find_all(FONTS).items()}
    return matplotlib.style.context([STYLE, fonts, *more], after_reset=True)


@dataclass(frozen=True)
class Picture:
    """A rendered figure. It shows itself when it ends a notebook cell."""

    png: bytes
    alt: str
    runs: tuple[str, ...] = ()  # the keys of those that it shows
    figure: Figure | None = field(default=None, compare=False)  # what was drawn

    formats = (".pdf", ".png", ".csv")

    def _repr_png_(self) -> tuple[bytes, dict[str, str]]:
        return self.png, {"alt": self.alt}

    def image(self) -> str:
        source = f"data:image/png;base64,{base64.b64encode(self.png).decode()}"
        return f'<img style="max-width:100%;height:auto" alt="{html.escape(self.alt)}" src="{source}">'

    def save(self, path: str | Path, dpi: int | None = None) -> Path:
        """Write the figure as PDF, SVG or PNG, or its numbers as CSV, as the name's ending says.

        A PNG is the image on the page, unless `dpi` asks for another resolution.
        """
        target = file_for(path)
        if dpi is not None and not (isinstance(dpi, int | float) and 10 <= dpi <= 1200):
            raise InputError(f"dpi={dpi!r} should be a number from 10 to 1200.")
        content = self._content(target.suffix[1:].lower(), dpi)
        try:
            write_bytes(target, content)
        except OSError as error:
            raise InputError(f"Cannot write {target}: {error.strerror}. Choose another place.") from None
        return target

    def _content(self, kind: str, dpi: int | None) -> bytes:
        if kind == "png" and not dpi:
            return self.png
        if self.figure is None:
            raise InputError("This picture holds only its image. Save it as PNG, with no dpi.")
        with _styled(EDITABLE_TEXT):
            if kind == "csv":
                return as_csv(COLUMNS, marks(self.figure))
            self.figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi or DPI)
        return file.getvalue()

    def __repr__(self) -> str:
        return f"<Picture: {self.alt}>"


def file_for(path: str | Path) -> Path:
    """Where a figure is to be saved, once it is sure that the name gives a format."""
    if (target := typed_path(path)).suffix.lower() not in FORMATS:
        raise InputError(f"Cannot save a figure as {str(path)!r}. End the name with one of {', '.join(FORMATS)}.")
    return target


def canvas(rows: int = 1, columns: int = 1, height: float = 3.2, **options: Any) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, as from `plt.subplots` but unknown to pyplot."""
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **options)


def _paletted(image: Image.Image) -> Image.Image:
    """256 colours, which make the file a third of the size. Each is the mean of its pixels, so flat areas stay true."""
    reduced = image.quantize(256, Image.Quantize.MAXCOVERAGE)
    index, pixels = np.asarray(reduced).ravel(), np.asarray(image).reshape(-1, 3)
    means = np.stack([np.bincount(index, channel) for channel in pixels.T], 1) / np.bincount(index).clip(1)[:, None]
    reduced.putpalette(means.round().astype(np.uint8).tobytes())
    return reduced


def picture(alt: str) -> Callable[[Callable[Arguments, Figure]], Callable[Arguments, Picture]]:
    """Decorate a function that draws a figure, so that it draws in the book's style and gives a `Picture`."""

    def decorate(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Picture]:
        @wraps(draw)
        def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Picture:
            full, small = io.BytesIO(), io.BytesIO()
            with _styled():
                figure = draw(*args, **kwargs)
                figure.savefig(full, format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
            _paletted(Image.open(full).convert("RGB")).save(small, "png")
            return Picture(small.getvalue(), alt, tuple(keys_in([args, kwargs])), figure)

        render.__doc__ = f"{alt} {draw.__doc__ or ''}".strip()  # for `help` and the reference
        return render

    return decorate
