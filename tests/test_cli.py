import json
import random
import re
import shutil

import pytest
import torch

from grokking_book import concepts, core, lookup, modular, notebook
from grokking_book.core import get_run
from grokking_book.core.store import training

BAD = {
    "train modular --set p=12": "p=12: must be a prime",
    "train modular --set p=1000003": "less than or equal to 251",
    "train modular --set alpha=1": "alpha=1",
    "train modular --set alpha=nan": "alpha=",
    "train modular --set n_tasks=9999": "n_tasks=9999 is too many",
    "train modular-paper --set n_tasks=840": "cannot be placed as rectangles",
    "train modular-paper --set n_tasks=30": "multiple of 4",
    "train modular --set width=30": "width=30",
    "train modular --set steps=true": "steps=True",
    "train modular --set steps=0": "steps=0",
    "train modular --set seed=abc": "seed='abc'",
    "train modular --set seed": "KEY=VALUE",
    "train modular --set seed=1 --set seed=2": "twice",
    "train modular --set n_task=8": "Did you mean 'n_tasks'",
    "train modular --set self=1": "Unknown setting 'self'",
    "train modular --set steps=1,500": "without commas",
    "train modular --set snapshots=[1,500]": "[1, 500] or [1500]",
    "train regression --set loops=2 --set reembed=true": "reembed=true needs",
    "show modular-0123456789ab": "No finished run",
    "retrain modular-0123456789ab": "No finished run",
    "show ~no-such-user/run": "~no-such-user",
    "run 3 -p checkpoint ~no-such-user/a.pth": "~no-such-user",
    "run 2 -p alphas [0,5]": "[0, 5] or [0.5]",
    "train modulr": "Did you mean 'modular'",
    "train modular --device gpu": "Unknown device 'gpu'",
    "train modular --device cuda:99": "cuda:99 is not available",
    "show modular-quik": "Did you mean 'modular-quick'",
    "show .": "not a run",
    "predict missing.pth": "does not exist",
    "predict modular missing.txt": "Cannot read missing.txt",
    "predict modular": "no prompt",
    "run 99": "numbered 0 to 10",
    "run open_question": "Did you mean '10_open_questions'",
    "run 3 -p sede 1": "Did you mean 'seed'",
    "run 3 -p p 12": "p=12",
    "run 3 -p alpha 0": "alpha=0",
    "run 3 -p scale huge": "scale='huge'",
    "run 3 -p fresh maybe": "fresh='maybe'",
    "run 3 -p seed -1": "seed=-1",
    "run 3 -p seed": "a name and a value",
    "run 3 -p checkpoint missing.pth": "not a file",
    "run 2 -p alphas [0.5,1]": "alpha=1",
    "run 2 -p task_counts [8,9999]": "n_tasks=9999",
    "train composition --set phi=50": "Use at most",
    "train comparison --set p=7": "Unknown setting 'p'",
    "predict composition": "needs a modular one",
    "predict composition-paper": "needs a modular one",
    "predict modular-quick missing.txt": "Cannot read missing.txt",
    "predict modular-quick": "no prompt",
    "show modular-paper": "grokking-book train modular-paper",
    "show modular-paper --plot curves.pdf": "grokking-book train modular-paper",
    "show modular-quick --plot curves.doc": "curves.doc",
    "run 7 -p run composition-paper": "grokking-book train composition-paper",
    "run 9 -p checkpoints [a,'b]": "should be a list",
    "run 6 -p phis [3,99]": "phi=99",
    "run 7 -p optimizer sgd": "optimizer='sgd'",
    "sweep missing.yml": "Cannot read missing.yml",
}


@pytest.mark.parametrize("line", BAD)
def test_bad_input_gets_status_2_and_a_short_message(call, line, tmp_path):
    status, out, err = call(line)
    assert (status, out) == (2, "")
    assert BAD[line] in err
    assert len(err) < 300
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
@pytest.mark.parametrize("line", ["train modular --device cuda", "run 1 -p device cuda", "bench --device cuda"])
def test_cuda_without_a_gpu(call, line):
    assert "finds no CUDA GPU" in call(line)[2]


def test_train_then_show_its_folder(call, tiny_settings):
    trained = json.loads(
        call("train modular-quick --json --set lr=1e-3", *(f"--set={k}={v}" for k, v in tiny_settings.items()))[1]
    )
    shown = json.loads(call("show --json", trained["path"])[1])
    assert trained["config"]["train"]["lr"] == 0.001
    assert {"path", "config", "metrics", "seconds", "flops"} <= trained.keys()
    assert trained.items() <= shown.items()
    assert (shown["p"], len(shown["ood_tasks"]), len(shown["test_inputs"])) == (7, 13, 8)


def test_a_key_names_a_run_as_its_folder_does(call, tiny):
    for run in (get_run(tiny), get_run(modular.RECIPES["modular"].config)):
        for line in ("show --json", "predict --json", "train --json"):
            by_key = call(line, run.key, stdin=b"1 2")[:2]
            assert by_key == (0, call(line, run.path, stdin=b"1 2")[1])


def test_a_records_key_can_be_shown_but_not_asked_to_predict(call):
    key = concepts.LanguageStudy().base.key
    assert json.loads(call("show --json", key)[1])["model"] == "HuggingFaceTB/SmolLM2-360M-Instruct"
    assert call("predict", key)[0] == call("train", key)[0] == 2


def test_every_key_that_the_book_offers_can_be_retrained(root):
    pages = "".join(path.read_text(encoding="utf-8") for path in (root / "book").glob("*.ipynb"))
    keys = {key for line in re.findall(r"    grokking-book retrain ([\w -]+)", pages) for key in line.split()}
    assert modular.RECIPES["modular-quick"].config.key in keys  # which does not ship
    assert {lookup.config_of(key).key for key in keys} == keys


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("sweep grid.csv", "--csv"),
        ("sweep grid.csv --csv ./grid.csv", "--csv"),
        ("sweep tasks.yml", "--csv"),
        ("sweep tasks.yml --csv tasks.yml/results.csv", "--csv"),
        ("show modular-quick --plot tasks.csv", "--plot"),
        ("show modular-quick --plot tasks.csv/curves.pdf", "--plot"),
        ("run 1 --out tasks.csv", "--out"),
    ],
)
def test_no_output_replaces_an_input_and_that_is_seen_before_training(call, tmp_path, line, option):
    files = dict.fromkeys(("grid.csv", "tasks.yml"), "recipe: modular-quick") | {"tasks.csv": "task,input,output\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    status, _, err = call(line)
    assert (status, option in err) == (2, True)
    assert {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()} == files


def test_curves_can_be_saved_again_under_the_same_name(call, tiny):
    key = get_run(tiny.set(steps=2)).key
    assert [call("show --plot curves.csv", key)[0] for _ in range(2)] == [0, 0]


@pytest.fixture
def recipe(tiny, monkeypatch):
    monkeypatch.setitem(lookup.RECIPES, "tiny", core.Recipe("", tiny))
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "")  # set, so that a command which changes it is undone
    return tiny


def test_looking_at_a_stopped_run_leaves_it_stopped(call, recipe):
    stopped = get_run(recipe, callback=lambda row: row["step"] == 30)
    expected = stopped.model()(torch.tensor([[1, 2]]))[0, -1].softmax(-1).tolist()
    _, out, err = call("predict tiny --json", stdin=b"1 2")
    assert (json.loads(out)[0]["probabilities"], "step 30" in err) == (pytest.approx(expected), True)
    assert call("show tiny")[0] == call("show tiny --plot curves.svg")[0] == 0
    assert lookup.open_run("tiny", weights=True).weights_step == 30
    assert notebook.parameters({"run": "tiny", "__annotations__": {"run": str}})["run"].weights_step == 30
    assert core.find_run(recipe) is None


def test_predict_trains_only_a_short_run_and_only_for_good_prompts(call, recipe, monkeypatch):
    assert "Line 1" in call("predict tiny", stdin=b"1 7")[2]
    with monkeypatch.context() as patch:
        patch.setattr(training, "estimate_seconds", lambda *_: 7200)
        assert "about 2.0 h. To do that: grokking-book train tiny" in call("predict tiny", stdin=b"1 2")[2]
        with pytest.raises(core.InputError, match="train tiny"):
            lookup.open_run("tiny")
    assert core.find_run(recipe) is None
    assert call("predict tiny", stdin=b"1 2")[0] == 0
    assert core.find_run(recipe).finished


@pytest.mark.parametrize("stop", [30, None])
def test_train_neither_gives_nor_resumes_a_run_in_another_precision(call, recipe, monkeypatch, stop):
    get_run(recipe, device="cpu", callback=lambda row: row["step"] == stop)
    status, _, err = call("train tiny --precision bfloat16")
    assert (status, "in float32, not bfloat16. Add --fresh" in err) == (2, True)
    monkeypatch.setenv("GROKKING_BOOK_PRECISION", "float16")
    assert call("train tiny")[0] == 2
    for options, precision in {"float32": "float32", "bfloat16 --fresh": "bfloat16", "auto": "bfloat16"}.items():
        assert json.loads(call(f"train tiny --json --precision {options}")[1])["precision"] == precision


def test_the_users_run_in_their_precision_comes_before_a_shipped_one_in_another(call, recipe, monkeypatch, tmp_path):
    shipped = shutil.copytree(get_run(recipe, device="cpu").path, tmp_path / "shipped" / recipe.key)
    monkeypatch.setattr(core.store, "SHIPPED", shipped.parent)
    mine = call("train tiny --json --precision bfloat16 --fresh")[1]
    assert call("train tiny --json --precision bfloat16")[1] == mine


def test_recipes(call):
    stored = {row["name"]: row["stored"] for row in json.loads(call("recipes --json")[1])}
    assert (stored["modular"], stored["modular-paper"]) == (True, False)


def test_predict_solves_prompts_made_without_the_library(call):
    shown, pick = json.loads(call("show modular --json")[1]), random.Random(0)
    p, lines, answers = shown["p"], [], []
    while len(lines) < 300:
        (a, b), (x, y) = pick.choice(shown["ood_tasks"]), pick.choice(shown["test_inputs"])
        context = [(pick.randrange(p), pick.randrange(p)) for _ in range(15)]
        if (x, y) not in context and any((c * u % p, c * v % p) == (x, y) for u, v in context for c in range(p)):
            lines.append(" ".join(f"{u} {v} {(a * u + b * v) % p}" for u, v in context) + f" {x} {y}")
            answers.append((a * x + b * y) % p)
    rows = json.loads(call("predict modular --json", stdin="\n".join(lines).encode())[1])
    assert sum(row["answer"] == answer for row, answer in zip(rows, answers, strict=True)) >= 0.95 * 300
    assert (len(rows[0]["probabilities"]), sum(rows[0]["probabilities"])) == (p, pytest.approx(1, abs=1e-5))


@pytest.mark.parametrize(
    "typed",
    [
        b"\xef\xbb\xbf1,2,5,2,4\r\n\r\n3,1,,,\r\n",
        b" 1, 2, 5,\t2 4 \n\t3 1",
        "1\t2\t5\t2\t4\n3\t1\t\t\t\n".encode("utf-16"),
        b"sep=;\nx1;y1;z1;x2;y2\n1;2;5;2;4\n;;;;\n3;1;;;\n",
        b'"1","2","5","2","4"\r"3","1","","",""',
        b'prompt\n"1,2,5,2,4"\n"3 1"',
        b"1,2,5.0,2.0,4.0\n3,1,,,",
    ],
)
def test_prompts_are_read_as_people_save_them(call, typed):
    assert call("predict modular --json", stdin=typed) == call("predict modular --json", stdin=b"1 2 5 2 4\n3 1")


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("1 2 3", "3 numbers"),
        ("1 99", "'99'"),
        ("1 -2", "'-2'"),
        ("1 2.5", "'2.5'"),
        ("1,,2", "empty"),
        ("1\t\t2", "empty"),
        (";1;2", "empty"),
        ("1,0;2,0;3", "'1,0'"),
        ('"1,0","2,0",3', "'1,0'"),
        ("x y", "'x'"),
        ("1 2 3 " * 40 + "1 2", "too many"),
    ],
)
def test_a_bad_prompt_is_named_by_its_line(call, prompt, message):
    status, _, err = call("predict modular", stdin=f"1 2\n\n{prompt}".encode())
    assert (status, "Line 3" in err, message in err) == (2, True, True)


def test_an_own_tasks_prompts_are_read_in_the_same_way(call, own_task):
    run = get_run(own_task())
    expected = [run.model()(torch.tensor([row]))[0, -1].softmax(-1).tolist() for row in ([0, 1, 2], [2])]
    rows = json.loads(call("predict --json", run.key, stdin=b"0;1;2\n2;;")[1])
    assert [row["probabilities"] for row in rows] == [pytest.approx(row) for row in expected]
    assert "Line 2: a cell is empty" in call("predict", run.key, stdin=b"0,1,2\n0,,2")[2]


def test_set_takes_none_and_leaves_text_as_it_is(call, own_task, monkeypatch):
    config = own_task(label=(str, "a"), folder=(str | None, None), limit=(int | None, 3))
    monkeypatch.setitem(lookup.RECIPES, "mine", core.Recipe("", config))
    task = json.loads(call("train mine --json --set label=1.10 --set folder='007' --set limit=None")[1])["config"][
        "task"
    ]
    assert (task["label"], task["folder"], task["limit"]) == ("1.10", "007", None)
    assert "in quotes" in call("train mine --set folder=007")[2]


def test_the_authors_checkpoint_whole_and_truncated(call, authors_file):
    assert len(json.loads(call("predict --json", authors_file, stdin=b"1 2")[1])[0]["probabilities"]) == 11
    assert json.loads(call("show --json", authors_file)[1])["ood_tasks"] is None
    authors_file.write_bytes(authors_file.read_bytes()[:5000])
    status, _, err = call("predict", authors_file, stdin=b"1 2")
    assert (status, "truncated" in err) == (2, True)
