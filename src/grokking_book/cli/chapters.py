"""Chapters as programs: check their parameters, execute them with papermill, and render the result.

`python -m grokking_book.cli.chapters FOLDER [CHAPTER]...` is what `make book` and `make notebooks` run.
"""

import ast
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.engines import NBClientEngine
from papermill.execute import raise_for_execution_errors

from ..core.book.study import Study
from ..core.config import RunConfig
from ..core.machine.plans import plan, total
from ..core.machine.progress import say
from ..core.store.files import retrying, write_bytes
from ..core.store.jobs import Job
from ..errors import ChapterError, InputError, unknown
from ..lookup import refuse_long
from ..outputs import check_writable, set_aside
from ..yamlfile import NAMES, parse_values, refuse_ambiguous

_PACKAGE = Path(__file__).parents[1]
BOOK = (
    _PACKAGE / "book" if (_PACKAGE / "book").is_dir() else _PACKAGE.parents[1] / "book"
)  # in a wheel, else a checkout


TITLES = {
    "setup": "Find the library",
    "parameters": "Parameters",
    "prose-check": "The book's check of its own text",
    "answer-check": "The check of the next exercise",
    "solution": "Solution",
}


def sources() -> list[Path]:
    return sorted(BOOK.glob("*.py"))


def find_chapter(name: str) -> Path:
    """The source of the chapter called 3, 03 or 03_shot_scaling."""
    stem = re.sub(r"\.(py|ipynb)$", "", Path(name).name)
    for source in sources():
        if stem == source.stem or (stem.isdigit() and source.stem.startswith(f"{stem.zfill(2)}_")):
            return source
    names = [source.stem for source in sources()]
    if stem.isdigit():
        last = max(int(known[:2]) for known in names if known[0].isdigit())
        raise InputError(f"Unknown chapter {name!r}. Chapters are numbered 0 to {last}.")
    raise unknown("chapter", name, names)


def read_source(source: Path) -> NotebookNode:
    """A chapter as an unexecuted notebook, with cell ids that do not change from run to run."""
    notebook = jupytext.read(source)
    for index, cell in enumerate(notebook.cells):
        cell.id = f"cell-{index}"
        if cell.cell_type == "code" and (title := _title(cell)):
            cell.source = f"# @title {title}\n{cell.source}"  # which Colab and JupyterLab show of a folded cell
            site = {"code_prompt_show": title, "code_prompt_hide": title}
            cell.metadata.update(mystnb=site, jupyter={"source_hidden": True}, cellView="form")
    return notebook


def _title(cell: NotebookNode) -> str | None:
    """What a folded cell holds: its own title (`# %% Title tags=[...]`), or else one by its tags."""
    figure = re.search(r'show\(\s*"([^"]+)"', cell.source)
    usual = TITLES | {"remove-input": figure[1] if figure else "Output"}
    return cell.metadata.pop("title", next((usual[tag] for tag in cell.metadata.get("tags", ()) if tag in usual), None))


def _tagged(notebook: NotebookNode, tag: str) -> list[str]:
    return [cell.source for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def defaults(notebook: NotebookNode) -> dict[str, Any]:
    """The parameters that a notebook declares."""
    lines = [line for code in _tagged(notebook, "parameters") for line in ast.parse(code).body]
    return {
        ast.unparse(line.target): ast.literal_eval(line.value)
        for line in lines
        if isinstance(line, ast.AnnAssign) and line.value
    }


class _OwnKernel(AsyncKernelManager):
    """This Python, whatever other kernels are called python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def execute(notebook: NotebookNode, parameters: Mapping[str, Any], target: Path, keep: Sequence[Path] = ()) -> None:
    """Run a notebook in a fresh kernel and write it to `target`, as far as it got. `keep` are first set aside."""
    notebook = papermill.execute_notebook(notebook, None, dict(parameters), prepare_only=True)
    kept = f"The notebook, as far as it ran, is {target}."
    try:
        NBClientEngine.execute_notebook(
            notebook,
            "python3",
            kernel_manager_class=_OwnKernel,
            shutdown_kernel="immediate",  # a kernel that is asked to stop in the middle of a cell prints a traceback
            progress_bar=False,
            stderr_file=sys.stderr,
        )
        raise_for_execution_errors(notebook, None)
    except papermill.PapermillExecutionError as error:
        kind = InputError if error.ename in ("InputError", "DamagedError") else ChapterError
        raise kind(f"{error.ename}: {error.evalue}\n{kept}") from None
    except DeadKernelError:
        raise ChapterError(f"The chapter's process died, perhaps for lack of memory. {kept}") from None
    finally:
        set_aside(*keep)
        write_bytes(target, (nbformat.writes(_tidy(notebook)) + "\n").encode())


def _tidy(notebook: NotebookNode) -> NotebookNode:
    """Drop the timings and paths that would make two runs differ."""
    notebook.metadata = {
        "kernelspec": notebook.metadata.kernelspec,
        "language_info": {"name": "python", "pygments_lexer": "ipython3"},
    }
    for cell in notebook.cells:
        kept = ("tags", "mystnb", "jupyter", "cellView")
        cell.metadata = {name: cell.metadata[name] for name in kept if cell.metadata.get(name)}
        for output in cell.get("outputs", ()):
            if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):  # the site reads it from the cell
                cell.metadata.setdefault("mystnb", {})["image"] = {"alt": alt}
    return notebook


def _checked(notebook: NotebookNode, parameters: Mapping[str, Any]) -> tuple[dict[str, Any], Study | None]:
    """The parameters in their types, and the study that the chapter makes of them."""
    declared = defaults(notebook)
    for name in parameters.keys() - declared.keys():
        raise unknown("parameter", name, declared)
    given = parse_values(parameters, declared | dict.fromkeys(NAMES, ""))

    def check(changes: dict[str, Any]) -> Study | None:
        """The chapter's own check, run here so that a bad value need not wait for a kernel."""
        names: dict[str, Any] = declared | given | changes | {"__annotations__": declared}
        for code in _tagged(notebook, "check"):
            exec(code, names)
        return names.get("study")

    refuse_ambiguous(given, check)
    return given, check({})


def would_make(chapter: str, parameters: Mapping[str, Any]) -> tuple[Study, list[Job[Any, Any]]]:
    """A chapter's study, and the jobs that executing the chapter would do."""
    source = find_chapter(chapter)
    _, study = _checked(read_source(source), parameters)
    if not (study and source.stem[:2].isdigit()):
        raise InputError(f"--dry-run is for the numbered chapters, and {source.stem} is not one.")
    return study, study.would_make()


def describe(chapter: str, parameters: Mapping[str, Any]) -> str:
    """A line for each run that a chapter would train, and the total time."""
    study, jobs = would_make(chapter, parameters)
    flat, names = [job.config.flat() for job in jobs], ("seed", "family", "condition", "model", *study.settings)
    varied = [name for name in names if len({str(one[name]) for one in flat if name in one}) > 1]
    return "\n".join([*plan(jobs, study.given.device, varied), total(jobs, study.given.device)])


def rerun(chapter: str, parameters: Mapping[str, Any], out: Path) -> tuple[Path, Path]:
    """Execute a chapter into `out`, and return its notebook and page. Bad values are refused first."""
    source = find_chapter(chapter)
    notebook = read_source(source)
    given, study = _checked(notebook, parameters)
    if out.resolve() == BOOK.resolve():
        raise InputError(f"--out {out} would overwrite the book's own notebook. Choose another folder.")
    if study and isinstance(study.given.run, RunConfig) and not study.given.fresh:
        refuse_long(given["run"], study.given.run, study.given.device)
    target, page = out / f"{source.stem}.ipynb", out / f"{source.stem}.html"
    check_writable(target, "--out")
    execute(notebook, given, target, keep=(target, page))
    write_bytes(page, _page(target).encode())
    return target, page


def _page(path: Path) -> str:
    """A notebook as one page, without the code that the site leaves out, or the solutions, which it cannot fold."""
    from nbconvert import HTMLExporter
    from nbconvert.preprocessors import TagRemovePreprocessor

    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
    trim = TagRemovePreprocessor(remove_cell_tags={"remove-cell", "solution"}, remove_input_tags={"remove-input"})
    exporter.register_preprocessor(trim, enabled=True)
    return exporter.from_filename(str(path))[0]


def write_handout(folder: Path) -> int:
    """Write the notebooks, unexecuted and with no solutions, and the pages that they link to. Returns how many."""
    check_writable(folder / "index.ipynb", "FOLDER")
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and may hold someone's answers. Choose a new folder.")
    for source in sources():
        notebook = read_source(source)
        notebook.cells = [
            one for one in notebook.cells if not {"solution", "prose-check"} & {*one.metadata.get("tags", ())}
        ]
        write_bytes(folder / f"{source.stem}.ipynb", nbformat.writes(_tidy(notebook)).encode())
    for page in BOOK.rglob("*.md"):
        write_bytes(folder / page.relative_to(BOOK), page.read_bytes())
    return len(sources())


def refresh(folder: Path, names: list[str]) -> None:
    """Execute chapters, by default all, with their default parameters into `folder`, and check their prose."""
    os.environ["GROKKING_BOOK_CHECKING"] = "1"
    for source in [find_chapter(name) for name in names] or sources():
        say(f"Executing {source.stem}")
        fresh = folder / f"{source.stem}.partial"  # so that a failure leaves the earlier notebook
        execute(read_source(source), {}, fresh)
        retrying(os.replace, fresh, fresh.with_suffix(".ipynb"))


if __name__ == "__main__":
    refresh(Path(sys.argv[1]), sys.argv[2:])
