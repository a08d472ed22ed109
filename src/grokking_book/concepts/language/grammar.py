"""English sentences whose tags are true by construction: a word's tag comes from its place in the sentence."""

import re

import numpy as np

from .words import LEXICONS, Vocabulary

TAGS = ("noun", "pronoun", "verb", "adverb", "adjective", "preposition")
Word = tuple[str, str]  # with its tag, which is "" for a word of no interest
Sentence = tuple[Word, ...]

_KINDS = {
    "noun": ("being", "thing", "place"),
    "pronoun": ("subject", "subjects", "object"),
    "verb": ("transitive", "intransitive"),
    "adverb": ("adverb", "last adverb"),
    "adjective": ("of being", "of anything", "of thing"),
    "preposition": ("beside", "within"),
    "": ("article",),
}
_TAG = {kind: tag for tag, kinds in _KINDS.items() for kind in kinds}


def with_s(word: str) -> str:
    """A noun's plural, or a verb's form after 'she'."""
    if re.search("[^aeiou]y$", word):
        return f"{word[:-1]}ies"
    return f"{word}es" if word.endswith(("s", "x", "z", "ch", "sh")) else f"{word}s"


def _draw(random: np.random.RandomState, vocabulary: Vocabulary) -> Sentence:
    lexicon, present = LEXICONS[vocabulary], vocabulary == "ambiguous"

    def word(*kinds: str, s: bool = False) -> list[Word]:
        choices = [choice for kind in kinds for choice in lexicon.get(kind, ())]
        text = choices[random.randint(len(choices))]
        return [(with_s(text) if s else text, _TAG[kinds[0]])]

    def chance(probability: float) -> bool:
        return bool(random.rand() < probability)

    def several() -> bool:
        return present and chance(0.5)

    def noun_phrase(*kinds: str, plural: bool) -> list[Word]:
        [(noun, tag)] = word(*kinds)
        fitting = "of being" if noun in lexicon["being"] else "of thing"
        rest = word(fitting, "of anything") * chance(0.5) + [(with_s(noun) if plural else noun, tag)]
        if chance(0.7):
            return [("the", ""), *rest]
        first = rest[0][0]
        return (word("article") if plural else [("an" if first[0] in "aeiou" or first == "honest" else "a", "")]) + rest

    plural = several()
    subject = word("subjects" if plural else "subject") if chance(0.4) else noun_phrase("being", plural=plural)
    if chance(0.5):
        predicate = word("transitive", s=present and not plural)
        predicate += word("object") if chance(0.4) else noun_phrase("thing", "being", plural=several())
    else:
        predicate = word("intransitive", s=present and not plural)
    if chance(0.3):
        where = word("beside") + word("object")
    else:
        where = word("beside", "within") + noun_phrase("place", plural=several())
    parts = [[subject, predicate, where], [where, subject, predicate], [subject + where, predicate]]
    order = parts[random.randint(3 if len(subject) > 1 else 2)]
    place = (0, order.index(predicate), len(order))[random.randint(3)]
    order.insert(place, word("last adverb" if present and place == len(order) else "adverb"))
    return tuple(each for part in order for each in part)


def has_every_tag(sentence: Sentence) -> bool:
    return {tag for _, tag in sentence} >= set(TAGS)


def sentences(count: int, random: np.random.RandomState, vocabulary: Vocabulary = "simple") -> list[Sentence]:
    """Sentences that each have all six tags, and no two of which read alike."""
    found: dict[tuple[str, ...], Sentence] = {}
    while len(found) < count:
        sentence = _draw(random, vocabulary)
        if has_every_tag(sentence):
            found.setdefault(tuple(word for word, _ in sentence), sentence)
    return list(found.values())
