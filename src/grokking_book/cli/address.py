"""The repository's address: one setting in _config.yml, and the places that repeat it."""

import json
import re
from pathlib import Path

from ..core.store.files import read_text, write_bytes
from ..errors import InputError
from ..yamlfile import read_mapping

COLAB = "https://colab.research.google.com"
# No quote, space or backslash can pass, so an address is the same text in YAML, Python and JSON.
ADDRESS = re.compile(r"(https?|file)://[\w.~%+/:-]+", re.ASCII)
IN_SOURCE = re.compile(r'(?m)^(REPOSITORY = )"[^"\n]*"')
IN_NOTEBOOK = re.compile(r'(?m)^( *"REPOSITORY = )\\"[^"\n]*\\"')


def _setting(text: str, name: str, value: str) -> str:
    text, count = re.subn(rf"(?m)^(  {name}:)[ \t]*[^\s#]*", lambda match: f"{match[1]} {json.dumps(value)}", text)
    if count != 1:
        raise InputError(f"_config.yml should have one indented line for `{name}`, and has {count}. Restore it.")
    return text


def stamp(root: Path, url: str | None = None) -> list[Path]:
    """Write `url`, by default the setting's, into the setting, the site's buttons and every chapter's first cell.

    Nothing is executed. An empty address removes the buttons. Returns the files that changed.
    """
    config = root / "_config.yml"
    if not config.is_file() or not (root / "book").is_dir():
        raise InputError(f"{root} is not the book's checkout. Run this in the folder that holds _config.yml.")
    if url is None:
        url = str((read_mapping(config).get("repository") or {}).get("url") or "")
    url = url.strip().rstrip("/")
    if url and not ADDRESS.fullmatch(url):
        raise InputError(
            f"{url!r:.80} is not an address that anyone can clone. Give one like https://github.com/OWNER/NAME, "
            "with no user name or password."
        )
    on_github = re.fullmatch(r"https://github\.com/[^/]+/[^/]+", url)  # Colab opens notebooks only from there
    url = url.removesuffix(".git") if on_github else url
    texts = {config: _setting(_setting(read_text(config), "url", url), "colab_url", COLAB if on_github else "")}
    for pattern, place, quote in (("*.py", IN_SOURCE, '"'), ("*.ipynb", IN_NOTEBOOK, r"\\" + '"')):
        for path in sorted((root / "book").glob(pattern)):
            texts[path] = place.sub(rf"\1{quote}{url}{quote}", read_text(path))
    changed = [path for path, text in texts.items() if text != read_text(path)]
    for path in changed:
        write_bytes(path, texts[path].encode())
    return changed
