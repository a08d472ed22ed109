import re
import runpy
import sys
from importlib.machinery import ModuleSpec
from unittest.mock import MagicMock

import pytest

from grokking_book import catalogue, concepts, core, modular
from grokking_book.cli.chapters import BOOK
from grokking_book.sweep import read_sweep

PAGES = ["../../README.md", "../teachers.md", *sorted(path.name for path in (BOOK / "guide").glob("*.md"))]
SETTINGS = core.ModelConfig, core.TrainConfig, modular.Stage, concepts.Experiment, *core.TaskConfig.kinds.values()


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (BOOK / "guide" / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def example_scope(root, tmp_path, monkeypatch):
    """What the examples assume: a checkout, Colab, TensorBoard and the test paper. What must train is cut short."""
    (tmp_path / "book/_static").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GROKKING_BOOK_CHECKPOINT_SECONDS", "")  # set, so that an example's change is undone
    monkeypatch.setattr(core.TaskConfig, "kinds", dict(core.TaskConfig.kinds))
    for name in ("google.colab", "torch.utils.tensorboard"):
        monkeypatch.setitem(sys.modules, name, MagicMock(__spec__=ModuleSpec(name, None)))
    get_run = core.get_run

    def briefly(config, **options):
        return get_run(config if core.find_run(config) else config.set(steps=2, evaluations=1), **options)

    monkeypatch.setattr(core, "get_run", briefly)
    paper = runpy.run_path(root / "tests/papers/tiny_paper.py")
    return {"__name__": "example", "COPY": paper["COPY"], "CLAIMS": {"T1": paper["copies"]}}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=str)
def test_every_python_example_runs(page, example_scope, capsys):
    exec("\n".join(blocks(page, "python")), example_scope)
    assert capsys.readouterr().out.count("'matchable'") == (2 if page == "library.md" else 0)


def test_the_sweep_example_is_valid(tmp_path):
    (tmp_path / "grid.yml").write_text(blocks("sweeps.md", "yaml")[0], encoding="utf-8")
    assert len(read_sweep(tmp_path / "grid.yml").configs()) == 18


def test_every_recipe_has_a_row():
    text = (BOOK / "guide/recipes.md").read_text(encoding="utf-8")
    assert [name for name in catalogue.RECIPES if f"| `{name}` |" not in text] == []


def test_the_generated_pages_are_up_to_date_and_list_every_setting_that_can_be_trained():
    for path, write in runpy.run_path(BOOK / "_ext/generated.py")["PAGES"].items():
        assert path.read_text(encoding="utf-8") == write(), "run: python book/_ext/generated.py"
    text = (BOOK / "guide/settings.md").read_text(encoding="utf-8")
    unlisted = {name for kind in SETTINGS for name in kind.model_fields if f"| `{name}` |" not in text}
    assert unlisted == {"basis", "sum_skew", "directions", "newest"}
