import csv
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import ListedColormap
from PIL import Image

from grokking_book.core import InputError
from grokking_book.display import Picture, canvas, explorer, picture
from grokking_book.display.axes import heat_map, key


@picture("alt")
def drawn(draw):
    figure, axes = canvas(height=2)
    draw(axes)
    return figure


@pytest.fixture(scope="module")
def line():
    return drawn(lambda axes: (axes.plot([1, 2], [3, 4]), axes.set_title("A title")))


@pytest.fixture
def numbers(tmp_path):
    def read(draw, *columns, kind=None):
        with drawn(draw).save(tmp_path / "figure.csv").open(encoding="utf-8") as file:
            return [tuple(map(row.get, columns)) for row in csv.DictReader(file) if kind in (None, row["kind"])]

    return read


def test_each_format_is_what_its_name_says(line, tmp_path):
    assert line.save(tmp_path / "new" / "a.PDF").read_bytes().startswith(b"%PDF")
    assert "A title" in ElementTree.parse(line.save(str(tmp_path / "a.svg"))).getroot().itertext()
    assert line.save(tmp_path / "a.png").read_bytes() == line.png
    with Image.open(line.save(tmp_path / "a.png", dpi=50)) as image:
        assert image.size == (380, 100)


@pytest.mark.parametrize("chosen", [{"font.family": "STIXGeneral"}, {"font.sans-serif": "STIXGeneral"}], ids=str)
def test_the_users_font_is_kept_and_the_rest_of_their_style_is_not(chosen, tmp_path):
    with matplotlib.rc_context(chosen | {"lines.linewidth": 9}):
        titled = drawn(lambda axes: (axes.plot([1, 2]), axes.set_title("A title")))
        pdf = titled.save(tmp_path / "a.pdf").read_bytes()
    assert b"STIXGeneral" in pdf
    assert b"DejaVu" not in pdf
    assert titled.figure.axes[0].lines[0].get_linewidth() == 1.5


def test_lines_points_and_levels_give_their_numbers_and_text_is_no_formula(numbers):
    def draw(axes):
        axes.plot([1, 2], [-0.5, np.nan], label="=1+1")
        axes.axhline(0.25, label="chance, about")
        axes.axvline(7)
        axes.scatter([3], [4], c=[0.75])
        axes.text(5, 6, "@here")

    assert numbers(draw, "series", "kind", "label", "x", "y", "value") == [
        ("1", "line", "'=1+1", "1.0", "-0.5", ""),
        ("1", "line", "'=1+1", "2.0", "", ""),
        ("2", "level", "chance, about", "", "0.25", ""),
        ("3", "level", "", "7.0", "", ""),
        ("4", "point", "", "3.0", "4.0", "0.75"),
        ("5", "text", "'@here", "5", "6", ""),
    ]


def test_bars_give_their_lengths_and_the_names_under_them(numbers):
    def draw(axes):
        axes.bar([0.2, 1.2], [5.5, -3], 0.4, label="own")
        axes.set_xticks([0, 1], ["near", "far"])

    assert numbers(draw, "label", "x", "x_tick", "y") == [("own", "0.2", "near", "5.5"), ("own", "1.2", "far", "-3.0")]
    assert numbers(lambda axes: axes.barh(["a"], [2.5]), "x", "y_tick") == [("2.5", "a")]


def test_cells_give_their_values_by_row_and_column(numbers):
    def draw(axes):
        heat_map(axes, [[0.1, 0.2], [0.3, np.nan]], "ab", ["low", "high"])
        axes.figure.colorbar(axes.images[0])

    expected = [("a", "low", "0.1"), ("b", "low", "0.2"), ("a", "high", "0.3"), ("b", "high", "")]
    assert numbers(draw, "x_tick", "y_tick", "value", kind="cell") == expected
    assert numbers(lambda axes: axes.imshow([[7], [8]]), "y", "value") == [("0.0", "7"), ("1.0", "8")]


def test_a_cell_is_named_by_the_key_to_its_colour(numbers):
    def draw(axes):
        axes.pcolormesh([[1, 0]], cmap=ListedColormap(["#0072B2", "#D55E00"]))
        key(axes.figure, {"memorises": "#0072B2", "generalises": "#D55E00"})

    assert numbers(draw, "x", "label") == [("0.5", "generalises"), ("1.5", "memorises")]


def test_an_explorer_saves_each_frame_under_a_name_of_its_own(line, tmp_path):
    def names(*labels):
        return [path.name for path in explorer("x", dict.fromkeys(labels, line)).save(tmp_path / "a.png")]

    assert names(1, 0.5, "../in / out") == ["a-1.png", "a-0.5.png", "a-in-out.png"]
    assert names(1, -1, "?") == ["a-1-1.png", "a-2-1.png", "a-3.png"]
    assert len(list(tmp_path.glob("a-*.png"))) == 6


def test_a_bad_request_is_refused_and_leaves_the_file(line, tmp_path):
    (old := tmp_path / "a.pdf").write_text("old")
    for save, message in (
        (lambda: line.save(tmp_path / "a.jpg"), r"a\.jpg.*\.pdf, \.svg"),
        (lambda: line.save(old, dpi=0), "dpi=0"),
        (lambda: line.save(old / "b.png"), "Cannot write"),
        (lambda: Picture(b"", "alt").save(old), "only its image"),
    ):
        with pytest.raises(InputError, match=message):
            save()
    assert old.read_text(encoding="utf-8") == "old"
