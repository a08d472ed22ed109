import csv
import io
import json
import string

import pytest
import torch

from grokking_book import concepts
from grokking_book.concepts import Experiment, LanguageStudy, Record, figures, get_record
from grokking_book.concepts.language import measuring, summary
from grokking_book.concepts.language.own import read_tasks
from grokking_book.concepts.language.reader import Reader
from grokking_book.core import InputError

HEADER = ("task", "input", "output")
NAMES = ("$\\nonsense$", "=double", "_next")
ROWS = [
    row
    for n in range(20)
    for row in ((NAMES[0], f"{n}, é", f'"{n}"'), (NAMES[1], f"{n}", f"d{2 * n}"), (NAMES[2], f"{n}", f"n{n + 1}"))
]


def text_of(rows=(HEADER, *ROWS), **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(text=None, encoding="utf-8"):
        path = tmp_path / f"tasks{len(list(tmp_path.glob('*.csv')))}.csv"
        path.write_bytes((text_of() if text is None else text).encode(encoding))
        return str(path)

    return save


def test_every_row_is_read_and_a_fifth_are_held_out(saved):
    tasks = read_tasks(saved())
    assert [(name, len(rows.test)) for name, rows in tasks.items()] == [(name, 4) for name in NAMES]
    assert sorted((name, *row) for name, rows in tasks.items() for row in rows.test + rows.shown) == sorted(ROWS)


@pytest.mark.parametrize(
    "text",
    [
        *(text_of(delimiter=separator) for separator in ";\t|"),
        "\ufeff" + text_of(quoting=csv.QUOTE_ALL, lineterminator="\r"),
        text_of([("My tasks; input, and so on", "", ""), (), (" Task", "INPUT ", "Output"), ("", "", ""), *ROWS, ()]),
        text_of([("note", *row[::-1], "") for row in (HEADER, *reversed(ROWS), HEADER, ROWS[0])]),
        text_of().replace(", é", ",\ne\u0301 "),
        "\ufeff" + text_of([HEADER, *ROWS[:9]]) + "\ufeff" + text_of([row[::-1] for row in (HEADER, *ROWS[9:])]),
        text_of([HEADER, *((*row, "", "") for row in ROWS)]),
        text_of(
            [("", *HEADER, "note"), *((n, *row, "one, two,\nthree, four, five, six") for n, row in enumerate(ROWS))]
        ),
    ],
    ids=[
        *("semicolons", "tabs", "bars", "mark and quotes", "title and gaps", "another order", "spaces and accents"),
        *("joined files", "empty cells at the end", "an index and notes of two lines"),
    ],
)
def test_a_spreadsheets_file_gives_the_same_tasks_and_key(text, saved):
    assert read_tasks(saved(text)) == read_tasks(saved())
    assert Experiment(tasks=saved(text)).key == Experiment(tasks=saved()).key


def test_another_answer_is_another_key(saved):
    assert Experiment(tasks=saved(text_of().replace("d38", "d39"))).key != Experiment(tasks=saved()).key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no column called task or input or output"),
        ("Title\n" + text_of(delimiter=";").replace("output", "answer"), "no column called output"),
        ("task,input,output,Input\n", "two columns called input"),
        (text_of([HEADER, *ROWS[:44]]), "needs 15 different inputs: '_next' has 14\\."),
        (text_of([HEADER, *ROWS[::3]]), "2 to 20 tasks, and has 1"),
        (text_of() + "_next,5,other", "line 62: the task '_next' already answers '5' with 'n6'"),
        (text_of() + "_next,,x", "line 62: the input is empty"),
        (text_of() + "_next,a,b,c", "line 62: too many cells"),
        (text_of() + '_next,"a,b\n_next,c,d', "line 62 is not CSV"),
        *(
            (text_of([(*HEADER, name), *ROWS]) + row, "line 62: too many cells")
            for name, row in (("", "_next,a,b,c"), ("", "_next,a,b,c,"), ("note", "_next,a,b,c,"))
        ),
        (text_of() + '_next,"a,b\n_next,c",d', 'line 62: a " joins it'),
        (text_of().replace("\n", '\n_next,a,"b\n=double,c,d\n=double,e,f"\n', 1), 'line 2: a " joins it'),
        (text_of() + "Null,a,b", "line 62: the task Null is made for you"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_is_refused_by_what_is_wrong(text, message, saved):
    with pytest.raises(InputError, match=message):
        LanguageStudy(tasks=saved(text))


def test_settings_that_do_not_suit_the_file_are_refused(saved):
    with pytest.raises(InputError, match=r"too few rows for 16 shots.*nonsense.*has 16"):
        LanguageStudy(tasks=saved(), shots=[1, 16])
    with pytest.raises(InputError, match="family='pos'"):
        LanguageStudy(tasks=saved(), family="pos")
    for values in ({"family": "own"}, {"family": "bitwise", "tasks": saved()}):
        with pytest.raises(InputError, match="does not go with tasks"):
            Experiment.parse(values)


def test_a_test_row_is_only_ever_a_last_query(saved):
    pairs = [(f"w{n}", f"w{n ^ 1}") for n in range(40)]  # each is there in reverse too
    rows = [*(("opposite", *pair) for pair in pairs), *(("number", f"W{n}", n) for n in range(25))]
    experiment = Experiment(tasks=saved(text_of([HEADER, *rows])))
    test, donors, train = (experiment.prompts(30, 4, purpose) for purpose in ("test", "donor", "train"))
    shown = {one for prompt in test for one in prompt.examples[:-1]}
    shown |= {one for prompt in donors + train for one in prompt.examples}
    asked = {prompt.examples[-1] for prompt in test if prompt.task != "Null"}
    assert len(asked) == 8 + 5
    assert not {prompt.examples[-1].question.lower() for prompt in test} & {one.question.lower() for one in shown}
    assert not {one[::-1] for one in asked} & shown
    assert [prompt.task for prompt in test[:4]] == ["number", "opposite", "Null", "number"]
    assert sum(one in pairs for prompt in test[2::3] for one in prompt.examples) < 10  # Null follows no rule
    assert all(one in pairs for prompt in test[1::3] for one in prompt.examples)


def test_a_task_is_named_as_it_is_called(saved):
    prompts = Experiment(tasks=saved(text_of().replace("_next", "noun"))).prompts(1, 1)
    assert [prompt.named().heading for prompt in prompts[2:]] == ["Task: noun\n", "Answer at random.\n"]


def test_the_papers_claims_are_not_judged(saved):
    results = LanguageStudy(tasks=saved(), train=False).judge(concepts.LANGUAGE_CLAIMS.values())
    assert {(result.verdict, result.value[:10]) for result in results} == {("not run", "Not judged")}


def test_the_tasks_are_measured_tuned_and_drawn(saved, save_toy, tmp_path, monkeypatch):
    def knows_one_task(self, prompts, queries, room, cache, patch=None):
        states, _ = answer(self, prompts, queries, 1, cache, patch)
        return states, [prompt.examples[-1].answer * (prompt.task == "=double") for prompt in prompts]

    answer, path = Reader._answer, saved()
    monkeypatch.setattr(Reader, "_answer", knows_one_task)
    study = LanguageStudy(tasks=path, model=str(save_toy()), shots=[1, 2], n_prompts=6, lora_steps=2)
    records = study.records()
    [plain], [tuned] = records["own"], study.records("early")["own"]
    assert plain.accuracy(1).tolist() == plain.accuracy(patch="add own").tolist() == [0, 1, 0]
    assert plain.at(1)["true"][:3] == plain.at(2)["true"][:3] == tuned.at()["true"][:3]
    assert (plain.decodability().shape, len(tuned.values["losses"])) == ((4,), 2)
    assert [half.mean() for half in summary.patch_gains(plain, "replace own")] == [0, 0]
    for picture in (figures.clusters([plain], 2), figures.against_accuracy(records)):
        assert tuple(text.get_text() for text in picture.figure.axes[0].get_legend().texts[:3]) == NAMES
    (tmp_path / path).unlink()
    assert Record.open(plain.path).tasks == (*NAMES, "Null")


def of_answers(saved, model, **answers):
    """An experiment whose tasks share 15 inputs, with a function of the input's number for each."""
    rows = [(task, f"w{n}", answer(n)) for task, answer in answers.items() for n in range(15)]
    return Experiment(tasks=saved(text_of([HEADER, *rows])), model=str(model), shots=[2], n_prompts=6)


@pytest.mark.parametrize(("tasks", "n_prompts"), [(2, 6), (2, 9), (12, 6)])
def test_tasks_that_lie_apart_are_decodable_however_few_the_prompts(saved, save_toy, monkeypatch, tasks, n_prompts):
    def by_task(self, prompts, queries, room, cache, patch=None):
        """Each task has a point of its own, on a line."""
        place = measuring.labels_of(prompts, experiment.task_names).float() ** 2
        return place[:, None].expand(self.layers + 1, -1, 2), [""] * len(prompts)

    monkeypatch.setattr(Reader, "_answer", by_task)
    experiment = of_answers(saved, save_toy(), **{f"t{n}": str for n in range(tasks)})
    record = get_record(experiment.set(n_prompts=n_prompts, condition="named"))
    assert record.decodability().tolist() == record.donors()[1].tolist() == [1] * (tasks + 1)


def test_a_vote_that_no_prompt_of_the_same_task_could_join_is_refused():
    labels = torch.tensor([0, 0, 1, 1])
    with pytest.raises(InputError, match="Raise n_prompts"):
        measuring.vote_on(torch.zeros(1, 4, 2), labels, torch.tensor([0, 0, 1, 2]))


@pytest.mark.parametrize(
    ("answers", "token"),
    [
        ({"same": str, "next": lambda n: n + 1}, " "),
        ({"same": lambda n: f"w{n}", "next": lambda n: f"w{n + 1}"}, ">"),
        ({"same": lambda n: f"w{n}", "next": lambda n: f"w{n + 1}" if n else "été"}, ">"),
    ],
    ids=["numbers", "words", "one rare word"],
)
def test_the_state_is_that_of_the_last_token_before_the_answer(saved, save_toy, answers, token):
    experiment = of_answers(saved, save_toy(joined=string.ascii_letters), **answers)
    reader, _ = measuring.prepare(experiment, torch.device("cpu"))
    states = reader.read(measuring.prompts_of(experiment), [2], answer=False).states[2]
    assert (states[0] == reader.model.get_input_embeddings().weight[reader.encode(token)[-1]]).all()


def test_tasks_whose_answers_begin_at_different_tokens_are_refused(saved, save_toy):
    with pytest.raises(InputError, match=r"apart from '\d+', in the task 'number', but not from 'w0'"):
        get_record(of_answers(saved, save_toy(joined="w"), number=str, word=lambda n: f"w{n}"))


@pytest.mark.parametrize("row", [("b", "w7", "Zoo"), ("b", "Zoo", "7")], ids=["an answer", "an input"])
def test_one_word_that_the_tokenizer_changes_is_refused_with_its_task(saved, save_toy, row):
    path = save_toy() / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"normalizer": {"type": "Lowercase"}}), "utf-8")
    rows = [(task, f"x{n}", n) for task in "ab" for n in range(15)]
    with pytest.raises(InputError, match=r"cannot spell 'Zoo' .* in the task 'b'"):
        get_record(Experiment(tasks=saved(text_of([HEADER, *rows, row])), model=str(path.parent), shots=[4]))
