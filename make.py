"""Build and test the book on any system: python make.py TARGET. The Makefile only calls this.

It needs nothing but Python, and sets up .venv for itself.
"""

import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

VENV = Path(__file__).absolute().with_name(".venv")
PYTHON = VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
READY = VENV / "installed"
BUILD = Path("_build")
WHEELS = Path(".whl")
# What the GPU's steps need beyond a usual image with PyTorch, transformers, matplotlib and scikit-learn.
CARRIED = "hypothesis ipykernel jupytext nbconvert papermill platformdirs pydantic pytest submitit typer"
SIDE_BY_SIDE = "--numprocesses 2"  # with one thread each: see conftest.py


def run(*command: str | Path) -> None:
    print(*command, flush=True)
    if status := subprocess.run(command).returncode:
        sys.exit(status)


def python(line: str, *more: str) -> None:
    """Run a module with the Python of .venv."""
    run(PYTHON, "-m", *line.split(), *more)


def install() -> None:
    """Set up .venv, with the pinned packages and this one."""
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", VENV)
    python("pip install --quiet --requirement requirements.txt")
    python("pip install --quiet --no-deps --no-build-isolation --editable .")
    READY.touch()


def book() -> None:
    """Execute every chapter, and render those notebooks to _build/html."""
    _stage()
    python("grokking_book.cli.chapters _build/source/book")
    _render()


def site() -> None:
    """Render the committed notebooks, without executing them."""
    _stage()
    _render()


def notebooks(*chapters: str) -> None:
    """Rewrite the committed notebooks: all of them, or those named, as in: notebooks 1 3"""
    python("grokking_book.cli.chapters book", *chapters)
    run(PYTHON, "book/_ext/generated.py")


def lint() -> None:
    """Check the style and the types."""
    python("ruff check .")
    python("ruff format --check .")
    for platform in ("linux", "darwin", "win32"):
        python(f"mypy --platform {platform} --cache-dir .mypy_cache/{platform}")


def test() -> None:
    """Lint, types, unit tests, nbval and the site."""
    lint()
    python(f"pytest {SIDE_BY_SIDE}")
    nbval = "--nbval --nbval-current-env --nbval-sanitize-with tests/book/pictures.cfg -p no:cacheprovider"
    os.environ["GROKKING_BOOK_CHECKING"] = "1"  # so that the chapters check their prose and their solutions
    python(f"pytest {nbval} {SIDE_BY_SIDE} --dist loadfile", *sorted(map(str, Path("book").glob("*.ipynb"))))
    site()
    python("pytest -m site")


def test_slow() -> None:
    """The tests that are too long for CI."""
    python("pytest -rs -m", "slow or slurm")


def test_slurm() -> None:
    """The tests that submit real Slurm jobs."""
    python("pytest -rs -m slurm")


def test_gpu(*steps: str) -> None:
    """The steps that need a GPU: all of them, or those named, as in: test-gpu tests bench"""
    run(PYTHON, "tests/gpu/steps.py", *steps)


def wheels(version: str = f"3.{sys.version_info.minor}") -> None:
    """Download into .whl what test-gpu-offline needs, for this Python or another, as in: wheels 3.12"""
    _remove(WHEELS)
    python(f"pip download --quiet --only-binary :all: --dest {WHEELS} {CARRIED} --python-version", version)


def test_gpu_offline(*steps: str) -> None:
    """test-gpu with no network: it uses this Python's own PyTorch, and the packages in .whl."""
    if not (carried := sorted(WHEELS.glob("*.whl"))):
        sys.exit("There is nothing in .whl. Run `python make.py wheels` where there is a network, and bring it along.")
    site = (BUILD / f"carried-{zlib.crc32(str(carried).encode())}").absolute()  # other wheels get another folder
    if not site.exists():
        run(sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps", "--target", site, *carried)
    places = {"PYTHONPATH": f"{Path('src').absolute()}{os.pathsep}{site}", "JUPYTER_PATH": str(site / "share/jupyter")}
    os.environ.update(places, HF_HUB_OFFLINE="1")
    run(sys.executable, "tests/gpu/steps.py", *steps)


def clean() -> None:
    """Remove _build."""
    _remove(BUILD)


def _remove(*folders: Path) -> None:
    for folder in filter(Path.exists, folders):
        shutil.rmtree(folder)


def _stage() -> None:
    _remove(BUILD / "source", BUILD / "html", BUILD / ".doctrees")
    shutil.copytree("book", BUILD / "source" / "book")
    for source in (BUILD / "source" / "book").glob("*.py"):
        source.unlink()
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(name, BUILD / "source")


def _render() -> None:
    options = ["--path-output", ".", "--warningiserror", "--keep-going", "--quiet"]
    run(PYTHON.with_stem("jupyter-book"), "build", BUILD / "source", *options)
    print("Open _build/html/index.html")


def _needs_installing() -> bool:
    """Whoever runs this with the Python of .venv, as the Makefile does, keeps that up to date themselves."""
    if not READY.exists():
        return True
    changed = max(Path(name).stat().st_mtime for name in ("requirements.txt", "pyproject.toml"))
    return changed > READY.stat().st_mtime and not VENV.samefile(sys.prefix)


def main(name: str = "book", *words: str) -> None:
    every = book, site, notebooks, lint, test, test_slow, test_slurm, test_gpu, wheels, test_gpu_offline, install, clean
    targets = {target.__name__.replace("_", "-"): target for target in every}
    if name not in targets or (words and name not in ("notebooks", "test-gpu", "wheels", "test-gpu-offline")):
        print("Usage: python make.py TARGET\n", file=sys.stderr)
        print(*(f"  {known:17} {target.__doc__}" for known, target in targets.items()), sep="\n", file=sys.stderr)
        sys.exit(2)
    if sys.version_info < (3, 11):  # noqa: UP036 (this may be any Python)
        sys.exit(f"The book needs Python 3.11 or later, and {sys.executable} is {sys.version.split()[0]}.")
    os.chdir(VENV.parent)
    if name not in ("install", "clean", "test-gpu-offline") and _needs_installing():
        install()
    targets[name](*words)


if __name__ == "__main__":
    main(*sys.argv[1:])
