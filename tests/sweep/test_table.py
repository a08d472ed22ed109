import csv
from types import SimpleNamespace

from grokking_book.sweep import export


def results(*rows):
    return [SimpleNamespace(row=row.copy) for row in rows]


def test_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    labels = ["=1+1", "+a", "-a", "@a", "\t=a", " =a", "-5"]
    export(results(*({"label": label, "=name": -0.25, "plain": "a-b"} for label in labels)), tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text(encoding="utf-8").splitlines())
    assert header == ["label", "'=name", "plain"]
    assert rows == [[f"'{label}", "-0.25", "a-b"] for label in labels]


def test_a_line_break_in_a_cell_does_not_break_its_row(tmp_path):
    rows = [{"label": label, "loss": "1"} for label in ("a\r", "a\nb", "a\r\nb")]
    export(results(*rows), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="", encoding="utf-8") as file:
        assert list(csv.DictReader(file)) == rows


def test_a_table_that_would_lose_a_row_is_kept_beside_the_new_one(tmp_path, capsys):
    for keys in ("", "a", "a", "ab", "c", "d"):
        export(results(*({"run": key} for key in keys)), tmp_path / "t.csv")
    tables = {path.name: path.read_text(encoding="utf-8").split()[1:] for path in tmp_path.iterdir()}
    assert tables == {"t.csv": ["d"], "t.1.csv": ["a", "b"], "t.2.csv": ["c"]}
    assert "t.2.csv" in capsys.readouterr().err
