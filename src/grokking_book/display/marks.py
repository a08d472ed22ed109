"""The numbers in a figure, read back from what was drawn, so that no figure needs code of its own to give them."""

import re
from collections.abc import Iterator
from itertools import chain, cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.category import StrCategoryLocator
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.text import Annotation
from matplotlib.ticker import FixedLocator

COLUMNS = (
    "panel", "title", "x_axis", "y_axis", "kind", "series", "label", "colour", "size", "x", "y", "value", "x_tick",
    "y_tick",
)  # fmt: skip
Row = dict[str, Any]
Series = Iterator[list[Row]]


def marks(figure: Figure) -> Iterator[Row]:
    """A row for each point, bar, cell and piece of text in a figure."""
    panels = [one for axes in figure.axes for one in (axes, *axes.child_axes) if one.get_label() != "<colorbar>"]
    key = _key(figure)
    for panel, axes in enumerate((one for one in panels if isinstance(one, Axes)), 1):
        title = " ".join(axes.get_title().split())
        where = {"panel": panel, "title": title, "x_axis": axes.get_xlabel(), "y_axis": axes.get_ylabel()}
        ticks = {"x": _ticks(axes.xaxis), "y": _ticks(axes.yaxis)}
        drawn = chain(_lines(axes), _collections(axes), _bars(axes), _images(axes), _outlines(axes), _texts(axes))
        for series, rows in enumerate(filter(None, drawn), 1):
            for row in rows:
                if row["kind"] == "cell":
                    row["label"] = key.get(row["colour"])
                reach = 0.5 if row["kind"] == "bar" else 1e-6  # bars in a group stand beside their tick
                for name in ticks.keys() & row.keys():
                    near = (text for place, text in ticks[name] if abs(place - row[name]) < reach)
                    row[f"{name}_tick"] = next(near, None)
                yield where | {"series": series} | {name: _plain(value) for name, value in row.items()}


def _plain(value: Any) -> Any:
    """Where nothing was drawn, the cell is empty."""
    return None if value is np.ma.masked or value != value else value


def _key(figure: Figure) -> dict[str, str]:
    """What each colour stands for, where a legend has filled squares."""
    entries = [pair for legend in figure.legends for pair in zip(legend.legend_handles, legend.texts, strict=True)]
    return {to_hex(patch.get_facecolor()): text.get_text() for patch, text in entries if isinstance(patch, Patch)}


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    """The places and names of ticks that the figure set itself, such as the columns of a table."""
    named = isinstance(axis.get_major_locator(), FixedLocator | StrCategoryLocator)
    places = np.asarray(axis.get_majorticklocs()).tolist() if named else []
    return list(zip(places, axis.get_major_formatter().format_ticks(places), strict=True)) if places else []


def _label(artist: Any) -> str:
    """Without the names that matplotlib gives to what has none."""
    return re.sub(r"^_(child\d+|container\d+|nolegend_)$", "", artist.get_label() or "")


def _points(places: Any, **common: Any) -> list[Row]:
    return [common | {"x": x, "y": y} for x, y in np.ma.filled(places, np.nan).tolist()]


def _lines(axes: Axes) -> Series:
    for line in axes.lines:
        look = {"label": _label(line), "colour": to_hex(line.get_color()), "size": line.get_linewidth()}
        rows = _points(line.get_xydata(), kind="line", **look)
        # A line across the whole panel, such as chance, has one coordinate.
        if line.get_transform() is axes.get_yaxis_transform():
            rows = [look | {"kind": "level", "y": rows[0]["y"]}]
        elif line.get_transform() is axes.get_xaxis_transform():
            rows = [look | {"kind": "level", "x": rows[0]["x"]}]
        yield rows


def _collections(axes: Axes) -> Series:
    for drawn in axes.collections:
        if isinstance(drawn, QuadMesh):
            corners = np.asarray(drawn.get_coordinates())
            yield _cells(drawn, (corners[:-1, :-1] + corners[1:, 1:]) / 2)
        elif isinstance(drawn, PathCollection):
            colours = [to_hex(tuple(colour)) for colour in np.array(drawn.get_facecolor())] or [""]
            values = [None] if (array := drawn.get_array()) is None else array.tolist()
            rows = _points(drawn.get_offsets(), kind="point", label=_label(drawn))
            looks = zip(rows, cycle(colours), cycle(drawn.get_sizes().tolist()), cycle(values))
            yield [row | {"colour": colour, "size": size, "value": value} for row, colour, size, value in looks]
        else:  # bands and error bars
            yield from (_points(path.vertices, kind="outline", label=_label(drawn)) for path in drawn.get_paths())


def _bars(axes: Axes) -> Series:
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            place, length = ("x", "y") if bars.orientation == "vertical" else ("y", "x")
            common = {"kind": "bar", "label": _label(bars)}
            middles = [round(float(bar.get_center()["xy".index(place)]), 12) for bar in bars]
            yield [
                common | {"colour": to_hex(bar.get_facecolor()), place: middle, length: value}
                for bar, middle, value in zip(bars, middles, np.asarray(bars.datavalues).tolist(), strict=True)
            ]


def _images(axes: Axes) -> Series:
    for image in axes.images:
        (left, right, bottom, top), (rows, columns) = image.get_extent(), image.get_size()
        first, last = (bottom, top) if image.origin == "lower" else (top, bottom)
        x = left + (np.arange(columns) + 0.5) * ((right - left) / columns)
        y = first + (np.arange(rows) + 0.5) * ((last - first) / rows)
        yield _cells(image, np.stack(np.meshgrid(x, y), -1))


def _cells(drawn: Any, centres: np.ndarray) -> list[Row]:
    """The cells of a heat map, given their centres [rows, columns, 2]. A picture in true colour has no values."""
    array, rows = drawn.get_array(), _points(centres.reshape(-1, 2), kind="cell")
    colours = drawn.to_rgba(array, bytes=True).reshape(-1, 4)
    values = array.ravel().tolist() if array.ndim < 3 else [None] * len(rows)
    cells = zip(rows, colours, values, strict=True)
    return [row | {"colour": f"#{colour[:3].tobytes().hex()}", "value": value} for row, colour, value in cells]


def _outlines(axes: Axes) -> Series:
    """Boxes and other shapes that mark a part of the data."""
    bars = {bar for bars in axes.containers for bar in bars}
    for patch in axes.patches:
        if patch not in bars and patch.get_data_transform() is axes.transData:
            corners = patch.get_patch_transform().transform(patch.get_path().vertices)
            yield _points(corners, kind="outline", label=_label(patch))


def _texts(axes: Axes) -> Series:
    for text in axes.texts:
        common = {"kind": "text", "label": text.get_text()}
        if not isinstance(text, Annotation):
            yield _points([text.get_position()], **common) if text.get_transform() is axes.transData else [common]
        elif text.arrow_patch and text.anncoords == text.xycoords == "data":
            look = {"kind": "arrow", "colour": to_hex(text.arrow_patch.get_edgecolor())}
            yield _points([text.xyann, text.xy], **common | look)
        else:
            yield _points([text.xy], **common) if text.xycoords == "data" else [common]
