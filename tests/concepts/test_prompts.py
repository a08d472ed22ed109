import hashlib
import operator

import pytest
import torch

from grokking_book import concepts
from grokking_book.concepts.language import grammar, measuring, prompts, treebank
from grokking_book.core import InputError

RULES = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}
UPOS = {"noun": "NOUN", "pronoun": "PRON", "verb": "VERB", "adverb": "ADV", "adjective": "ADJ", "preposition": "ADP"}
SENTENCES = prompts.questions("pos", "test")[:120]


def line(index, form, tag="_"):
    return "\t".join([str(index), form, "_", tag, *"______"])


def conllu(sentences):
    blocks = [[line(n, word, UPOS.get(tag, "DET")) for n, (word, tag) in enumerate(one, 1)] for one in sentences]
    return "".join("\n".join(["# sent_id = x", *block, "", ""]) for block in blocks)


def every_sentence(vocabulary):
    return [one for purpose in ("test", "train") for one in prompts.questions("pos", purpose, vocabulary=vocabulary)]


def tags_of(vocabulary):
    tags = {}
    for sentence in every_sentence(vocabulary):
        for word, tag in sentence:
            tags.setdefault(word, set()).add(tag)
    return tags


@pytest.mark.parametrize("vocabulary", ["simple", "ambiguous"])
def test_the_grammar_is_varied_and_each_sentence_has_one_reading(vocabulary):
    sentences = every_sentence(vocabulary)
    assert len({tuple(tag for _, tag in one) for one in sentences}) > 50
    assert len({tuple(word for word, _ in one) for one in sentences}) == len(sentences)
    assert all(map(grammar.has_every_tag, sentences))


def test_the_simple_vocabulary_gives_the_released_prompts():
    assert {len(tags) for tags in tags_of("simple").values()} == {1}
    assert prompts.draw("pos", 1, 1)[0].examples[1] == ("angrily across the dusty cave someone sat", "cave")


@pytest.mark.parametrize(("vocabulary", "digest"), [("simple", "2e1d4f6ddc9e"), ("ambiguous", "3feb714767fa")])
def test_every_sentence_is_as_stored_records_had_it(vocabulary, digest):
    """A record's key does not cover the words, so one that changed would go unnoticed."""
    assert hashlib.sha256(repr(every_sentence(vocabulary)).encode()).hexdigest()[:12] == digest


def test_a_third_of_every_tasks_answers_are_ambiguous():
    tags, sentences = tags_of("ambiguous"), every_sentence("ambiguous")
    assert len(tags) > 1000
    assert tags["guards"] == tags["watch"] == {"noun", "verb"}
    for task in grammar.TAGS:
        answers = [next(word for word, tag in one if tag == task) for one in sentences]
        assert sum(len(tags[word]) > 1 for word in answers) > len(answers) / 3


def test_plurals_and_verbs_are_spelt_as_in_english():
    words = ["guard", "watch", "box", "spy", "play", "witness"]
    assert [*map(grammar.with_s, words)] == ["guards", "watches", "boxes", "spies", "plays", "witnesses"]


def test_the_vocabulary_counts_only_where_the_grammar_is_used():
    def keys(**settings):
        return {concepts.Experiment(vocabulary=name, **settings).key for name in ("simple", "ambiguous")}

    assert (len(keys()), len(keys(family="bitwise"))) == (2, 1)


@pytest.mark.parametrize("vocabulary", ["simple", "ambiguous"])
def test_a_word_answer_is_the_first_with_its_tag(vocabulary):
    tagged = {" ".join(word for word, _ in one): one for one in every_sentence(vocabulary)}
    for prompt in prompts.draw("pos", 5, 4, vocabulary=vocabulary):
        for question, answer in prompt.examples:
            words = [word for word, tag in tagged[question] if prompt.task in ("Null", tag)]
            assert answer in (words if prompt.task == "Null" else words[:1])


def test_bitwise_answers_are_pythons():
    for prompt in prompts.draw("bitwise", 5, 4):
        rule = prompt.task.replace("NAND", "AND").replace("NOR", "OR")
        for question, answer in prompt.examples if rule in RULES else ():
            expected = RULES[rule](*(int(number, 2) for number in question.split()))
            assert int(answer, 2) == (expected if rule == prompt.task else 31 - expected)


@pytest.mark.parametrize("family", prompts.TASKS)
def test_no_test_question_is_tuned_on_or_a_donor(family):
    test, *others = (
        {example.question for prompt in prompts.draw(family, 20, 4, purpose=purpose) for example in prompt.examples}
        for purpose in prompts.PURPOSES
    )
    assert not test & set.union(*others)


@pytest.mark.parametrize("family", prompts.TASKS)
def test_more_prompts_or_shots_extend_fewer(family):
    few, many = prompts.draw(family, 1, 2), prompts.draw(family, 2, 5)
    assert [prompt.text(2) for prompt in few] == [prompt.text(2) for prompt in many[:7]]


@pytest.mark.parametrize(
    ("family", "shown", "query", "lazy"),
    [
        ("bitwise", [("", "11100"), ("", "01101")], "", "11111"),
        ("bitwise", [("", "11100"), ("", "00101")], "", "00000"),
        ("pos", [("so She ran", "She"), ("it fell", "it")], "all that she saw", "she"),
        ("pos", [("a cat at home", "at"), ("we sat here by day", "by")], "they ran to me", "to"),
        ("pos", [("a cat at home", "home")], "they ran", "ran"),
    ],
)
def test_the_lazy_solver_goes_by_the_earlier_answers_and_never_by_the_querys(family, shown, query, lazy):
    examples = tuple(prompts.Example(*one) for one in [*shown, (query, "hidden")])
    assert prompts.Prompt(family, "any", examples).lazy_answer(len(shown)) == lazy


def test_the_small_model_learns_only_answers_and_never_a_test_question():
    task = concepts.BitwiseConfig().build()
    batch = task.batch(200, 0, torch.Generator().manual_seed(0))
    assert batch.targets.unique().tolist() == [-100, 0, 1]
    trained, tested = (
        {*map(tuple, tokens.unfold(1, 5, 11).flatten(0, 1).tolist())} for tokens in (batch.inputs, task.test)
    )
    assert not trained & tested


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.strip().encode("utf-16"),
        lambda text: text.replace("\n\n", "\n \n\n\ufeff").encode(),
        lambda text: text.replace("\n2\t", f"\n{line('1.1', 'unsaid', 'VERB')}\n{line('2-3', 'joined')}\n2\t").encode(),
    ],
    ids=["plain", "BOM and CRLF", "UTF-16 with no last line", "joined files", "empty nodes and ranges"],
)
def test_a_treebank_reads_as_it_was_meant(tmp_path, saved):
    (tmp_path / "t.conllu").write_bytes(saved(conllu(SENTENCES)))
    assert treebank.read_treebank(tmp_path / "t.conllu") == SENTENCES


def test_a_word_may_be_a_hash_or_hold_odd_spaces():
    [sentence] = treebank.parse(f"{line(1, '#', 'SYM')}\n{line(2, 'a' + chr(0x2028) + 'b c', 'PROPN')}", "t")
    assert sentence == (("#", ""), ("a\u2028b c", "noun"))


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("2 cat _ NOUN", "has 1"),
        (line(3, "cat", "NOUN"), "expected word 2"),
        (line(2, "cat", "NN"), "'NN' is not"),
        (line(2, ""), "empty"),
    ],
)
def test_a_malformed_line_is_named(bad, message):
    with pytest.raises(InputError, match=f"t, line 3: .*{message}"):
        list(treebank.parse(f"# c\r\n{line(1, 'the', 'DET')}\r\n{bad}\r\n", "t"))


def test_too_few_usable_sentences_are_refused_before_any_download(tmp_path):
    (tmp_path / "t.conllu").write_text(conllu([*SENTENCES[:9], *(one[:3] for one in SENTENCES)]), encoding="utf-8")
    with pytest.raises(InputError, match="9 usable sentences out of 129"):
        concepts.LanguageStudy(treebank=str(tmp_path / "t.conllu"))


def test_sentences_whose_words_are_withheld_are_left_out(tmp_path):
    withheld = [tuple(("_", tag) for _, tag in one) for one in SENTENCES]
    underlined = (*SENTENCES[0], ("_", ""))
    (tmp_path / "some").write_text(conllu([*withheld, *SENTENCES, underlined]), encoding="utf-8")
    assert treebank.read_treebank(tmp_path / "some") == [*SENTENCES, underlined]
    (tmp_path / "all").write_text(conllu(withheld), encoding="utf-8")
    with pytest.raises(InputError, match=r"0 usable .* In 120, underscores stand for the words"):
        treebank.read_treebank(tmp_path / "all")


def test_a_treebank_counts_by_what_it_holds(tmp_path):
    keys = []
    for name, sentences in (("a", SENTENCES), ("b", SENTENCES), ("a", SENTENCES[1:])):
        (tmp_path / name).write_text(conllu(sentences), encoding="utf-8")
        keys.append(concepts.Experiment(treebank=str(tmp_path / name)).key)
    assert keys[0] == keys[1] != keys[2] != concepts.Experiment().key
    assert (
        concepts.Experiment(treebank=str(tmp_path / "a"), family="bitwise").key
        == concepts.Experiment(family="bitwise").key
    )


def test_a_treebanks_prompts_with_one_query_do_not_vote_for_each_other(tmp_path, save_toy, monkeypatch):
    def query_first(self, batch, queries, room, cache, patch=None):
        """States in which the query counts for more than the task, in a direction of its own."""
        asked = torch.tensor([texts.index(prompt.examples[1].question) for prompt in batch])
        task = measuring.labels_of(batch, experiment.task_names)
        state = torch.cat([3 * torch.eye(len(texts))[asked], torch.eye(7)[task]], 1)
        return state.expand(self.layers + 1, -1, -1), [""] * len(batch)

    texts = [" ".join(word for word, _ in one) for one in SENTENCES]
    (tmp_path / "t.conllu").write_text(conllu(SENTENCES), encoding="utf-8")
    monkeypatch.setattr(measuring.Reader, "_answer", query_first)
    settings = {"model": str(save_toy()), "treebank": str(tmp_path / "t.conllu"), "condition": "named", "shots": [1]}
    record = concepts.get_record(experiment := concepts.Experiment(**settings, n_prompts=30))
    assert record.decodability().tolist() == record.donors()[1].tolist() == [1] * 7
