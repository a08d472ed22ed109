"""Tagged sentences from a CoNLL-U file (https://universaldependencies.org/format.html)."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from ...core.store.files import read_text
from ...errors import InputError
from .grammar import Sentence, has_every_tag

# As in the Penn Treebank, whose tags the paper uses, names are nouns and auxiliaries are verbs.
UPOS = {
    "NOUN": "noun", "PROPN": "noun", "PRON": "pronoun", "VERB": "verb", "AUX": "verb", "ADV": "adverb",
    "ADJ": "adjective", "ADP": "preposition",
    **dict.fromkeys(("CCONJ", "CONJ", "DET", "INTJ", "NUM", "PART", "PUNCT", "SCONJ", "SYM", "X", "_"), ""),
}  # fmt: skip
MAX_WORDS = 30
MIN_SENTENCES = 100


def parse(text: str, source: object) -> Iterator[Sentence]:
    """Every sentence. A multiword token gives its separate words, and empty nodes are skipped."""
    words: list[tuple[str, str]] = []
    # Not `splitlines`, which also breaks at characters that a word may hold.
    for number, line in enumerate([*re.split(r"\r\n|\r|\n", text), ""], 1):
        line = line.removeprefix("\ufeff")  # where two files were joined
        if not line.strip():
            if words:
                yield tuple(words)
            words = []
        elif not line.startswith("#"):
            where, fields = f"{source}, line {number}", line.rstrip("\t ").split("\t")
            if len(fields) != 10:
                raise InputError(f"{where}: CoNLL-U has 10 fields separated by tabs, and this has {len(fields)}.")
            index, form, _, tag = fields[:4]
            if re.fullmatch(r"\d+[-.]\d+", index):
                continue
            if index != str(len(words) + 1):
                raise InputError(
                    f"{where}: expected word {len(words) + 1}, not {index!r:.20}. A blank line ends each sentence."
                )
            if not form.strip():
                raise InputError(f"{where}: the word is empty.")
            if tag not in UPOS:
                raise InputError(f"{where}: {tag!r:.20} is not a universal part-of-speech tag, such as NOUN.")
            words.append((form.strip(), UPOS[tag]))


def read_treebank(path: str | Path) -> list[Sentence]:
    """The distinct sentences that have their words, all six tags and at most 30 words."""
    return _usable(read_text(Path(path).expanduser()), str(path))


def _withheld(sentence: Sentence) -> bool:
    """A treebank whose text is under licence has underscores for its words. A real underscore is punctuation."""
    return any(tag and not word.strip("_") for word, tag in sentence)


@lru_cache(maxsize=1)  # every lookup of a record asks, since its name depends on the sentences
def _usable(text: str, path: str) -> list[Sentence]:
    found = list(parse(text, path))
    worded = [one for one in found if not _withheld(one)]
    usable = list(dict.fromkeys(one for one in worded if has_every_tag(one) and len(one) <= MAX_WORDS))
    if len(usable) < MIN_SENTENCES:
        lacking = f" In {len(found) - len(worded)}, underscores stand for the words: restore its text."
        raise InputError(
            f"{path} has {len(usable)} usable sentences out of {len(found)}, and {MIN_SENTENCES} are needed. A usable "
            f"one has at most {MAX_WORDS} words, and a noun, pronoun, verb, adverb, adjective and preposition."
            f"{lacking if worded != found else ''}"
        )
    return usable
