import shutil
import subprocess

import pytest

from grokking_book.cli import address


@pytest.fixture(scope="session")
def repository(root, tmp_path_factory):
    """The working tree as a git repository of its own, stamped with its file:// address."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("book", "src"):
        shutil.copytree(root / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("_config.yml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / name, folder)
    address.stamp(folder, folder.as_uri())
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], [*author, "commit", "-m", "The book"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder
