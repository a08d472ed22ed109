import csv
import io

import pytest

from grokking_book import concepts
from grokking_book.concepts import Experiment, LanguageStudy, Record, figures
from grokking_book.concepts.language import summary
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
    ],
    ids=["semicolons", "tabs", "bars", "mark and quotes", "title and gaps", "another order", "spaces and accents"],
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
    assert summary.patch_gains(plain).tolist() == [[0, 0], [0, 0]]
    for picture in (figures.clusters([plain], 2), figures.against_accuracy(records)):
        assert tuple(text.get_text() for text in picture.figure.axes[0].get_legend().texts[:3]) == NAMES
    (tmp_path / path).unlink()
    assert Record.open(plain.path).tasks == (*NAMES, "Null")
