import csv
import http.server
import importlib.util
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch

from grokking_book import concepts
from grokking_book.concepts import Experiment, LanguageStudy, Record, get_record
from grokking_book.concepts.language import loading, measuring, records, summary
from grokking_book.concepts.language.loading import load
from grokking_book.concepts.language.reader import Reader
from grokking_book.concepts.language.records import Measuring
from grokking_book.concepts.language.study import GPT2
from grokking_book.core import InputError
from grokking_book.core.store.jobs import with_key
from grokking_book.errors import notice

one_toy = pytest.mark.parametrize("toy", ["llama"], indirect=True)
BOOK = LanguageStudy(train=False).base
UNTUNED = LanguageStudy(train=False, model=GPT2).base


def made_up(family, said, true):
    return Record(None, {"experiment": {"family": family}, "shots": {"4": {"said": said, "true": true}}})


def test_only_the_whole_answer_matches():
    words = made_up("pos", ["cat", "cats", "ca", "Cat", "cat sat", "", "cat"], ["cat"] * 7)
    assert words.accuracy().tolist() == words.accuracy(bits=True).tolist() == [1, 0, 0, 0, 0, 0]
    bits = made_up("bitwise", ["01011", "010110", "010", "11011", "10100", "", ""], ["01011"] * 7)
    assert bits.accuracy().tolist() == [1, 0, 0, 0, 0, 0]
    assert bits.accuracy(bits=True).tolist() == [1, 1, 0.6, 0.8, 0, 0]


def test_the_answers_alone_give_a_task_away_only_if_they_differ():
    labels = torch.arange(70) % 7
    assert measuring.from_answers_alone([[label, 9] for label in labels.tolist()], labels).all()
    noise = np.random.RandomState(0).randint(30, size=(70, 4)).tolist()
    assert measuring.from_answers_alone(noise, labels).float().mean() < 0.3


def test_the_correlation_is_numpys_and_lies_in_its_interval():
    record = Measuring(BOOK.set(family="bitwise")).find()
    r, *resampled = summary.fit(record)
    assert r == pytest.approx(np.corrcoef(*map(np.ravel, summary.points(record)))[0, 1])
    assert np.nanpercentile(resampled, 2.5) < r < np.nanpercentile(resampled, 97.5)


def test_an_interval_over_prompts_has_the_binomial_spread():
    marks = (np.arange(400) < 100).astype(float)[:, None]
    for value, *resampled in (summary.mean_mark([marks]), summary.mean_share([np.array([0.25])], 400)):
        assert (value, np.std(resampled)) == pytest.approx((0.25, (0.25 * 0.75 / 400) ** 0.5), rel=0.05)


@pytest.mark.parametrize("family", ["pos", "bitwise"])
def test_the_real_model_gives_a_slice_of_its_shipped_record(family):
    experiment = UNTUNED.set(family=family)
    record = Measuring(experiment).find()
    model, tokenizer, commit = load(experiment.model, None, torch.device("cpu"))
    assert commit == record.values["commit"]
    reading = Reader(model, tokenizer).read(measuring.prompts_of(experiment)[:7], (1, 4))
    for shots in (1, 4):
        stored = record.at(shots)
        for now, said, true in zip(reading.answers[shots], stored["said"], stored["true"], strict=False):
            # A wrong answer that runs on is cut at a length that depends on its batch.
            assert now == said or (said.startswith(now) and len(now.split()) > len(true.split()))
        assert reading.states[shots][:, 0].norm(dim=-1).tolist() == pytest.approx(
            record.at(shots)["first_norms"], rel=1e-3
        )


@pytest.mark.slow
def test_the_real_model_gives_a_whole_shipped_record():
    shipped, again = Measuring(UNTUNED).find(), get_record(UNTUNED, fresh=True)
    assert again.by_layer()[1:] == pytest.approx(shipped.by_layer()[1:], abs=0.01)
    assert again.accuracy() == pytest.approx(shipped.accuracy(), abs=0.021)


@pytest.mark.parametrize(
    "changes",
    [{"seed": 1}, {"model": "a/b"}, {"model": Experiment().model, "revision": 7}, {"shots": "[1,4]"}, {"n_prompts": 9}],
)
def test_a_changed_parameter_never_shows_a_shipped_number(changes):
    study = LanguageStudy(train=False, **changes)
    assert study.judge([concepts.LANGUAGE_CLAIMS["C10"]])[0].verdict == "not run"


@one_toy
def test_checkpoints_are_measured_in_order_and_again_if_they_change(toy, tmp_path):
    folders = [str(shutil.copytree(toy, tmp_path / name)) for name in ("late one", "early")]
    given = {"checkpoints": folders, "family": "bitwise", "shots": 1, "n_prompts": 6}
    records = LanguageStudy(**given).checkpoints()["bitwise"]
    assert [record.settings["model"] for record in records] == folders
    assert records[0].at() == records[1].at()
    os.utime(tmp_path / "early" / "model.safetensors", (1, 1))
    assert LanguageStudy(**given).checkpoints()["bitwise"][1].key != records[1].key


@one_toy
def test_a_sweep_measures_a_model_and_retrain_repeats_it(toy, command, tmp_path):
    settings = f"{{model: '{toy}', condition: late, steps: 2, shots: 1, n_prompts: 6}}"
    (tmp_path / "lm.yml").write_text(f"recipe: pretrained\nset: {settings}", encoding="utf-8")
    result = command("sweep", "lm.yml")
    assert result.returncode == 0, result.stderr
    [row] = csv.DictReader((tmp_path / "lm.csv").open(encoding="utf-8"))
    again = Record.open(command("retrain", row["run"]).stdout.strip())
    assert (again.best(), len(again.values["losses"])) == (pytest.approx(float(row["decodability"])), 2)
    assert again.values["provenance"]["seconds"] != float(row["seconds"])


def test_checkpoints_may_lie_inside_the_models_folder(save_toy, tmp_path, monkeypatch):
    output, names = save_toy(), ["checkpoint-1", "checkpoint-2"]
    folders = [str(save_toy(seed=seed).rename(output / name).resolve()) for seed, name in enumerate(names, 1)]
    given = {"model": str(output), "family": "bitwise", "shots": 1, "n_prompts": 6}
    records = LanguageStudy(checkpoints=names, **given).checkpoints()["bitwise"]
    assert [record.settings["model"] for record in records] == folders
    assert records[0].at()["said"] != records[1].at()["said"]
    with pytest.raises(InputError, match="no revision 'checkpoint-3'"):
        LanguageStudy(checkpoints=["checkpoint-1", "checkpoint-3"], **given).checkpoints()
    (tmp_path / names[0]).mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Give its whole path"):
        LanguageStudy(checkpoints=names, **given).checkpoints()


def test_a_folder_has_no_revision(tmp_path):
    with pytest.raises(InputError, match="is a folder, so it has no revision 'step9'"):
        Experiment().set(model=str(tmp_path), revision="step9")


def from_an_earlier_release(folder, runs_folder, without=None, **settings):
    """An experiment, and the path of a made-up record of it. A shipped one has the fields that such a record had."""
    small = {"model": str(folder), "condition": "named", "shots": [1], "n_prompts": 11}
    experiment = Experiment.parse(small | settings)
    values = Measuring(BOOK.set(condition="named")).find().values | {"experiment": experiment.to_dict(), "commit": None}
    values["shots"] = {"1": values["shots"]["2"] | {"said": ["cat"] * 700}}
    values["shots"]["1"].pop(without, None)
    values.pop("method", None)
    if experiment.tasks:
        values["tasks"] = experiment.task_names
    path = Measuring.path(runs_folder, experiment.key)
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(values | {"checked": without != "checked"}), encoding="utf-8")
    return experiment, path


def test_an_earlier_record_that_nothing_has_touched_is_served(save_toy, runs_folder):
    experiment, path = from_an_earlier_release(save_toy(), runs_folder)
    assert get_record(experiment).path == path


@pytest.mark.parametrize("fault", ["checked", "donors", "n_prompts", "tasks", "treebank"])
def test_an_earlier_record_that_may_be_wrong_is_kept_but_not_served(save_toy, runs_folder, tmp_path, fault):
    rows = [f"{task},{n},{n}" for task in "abcdef" for n in range(15)]
    tags = list(enumerate(["NOUN", "PRON", "VERB", "ADV", "ADJ", "ADP"], 1))
    sentences = ["".join(f"{at}\tw{n}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n" for at, tag in tags) for n in range(100)]
    for name, lines in (("tasks", ["task,input,output", *rows]), ("treebank", sentences)):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    given = {"n_prompts": 10, "tasks": str(tmp_path / "tasks"), "treebank": str(tmp_path / "treebank")}
    changes = {fault: given[fault]} if fault in given else {"without": fault}
    experiment, path = from_an_earlier_release(save_toy(), runs_folder, **changes)
    before = Record.open(path)
    assert Measuring(experiment).find() is None
    record = get_record(experiment, fresh=fault == "donors")
    assert (record.key, "cat" in record.at()["said"]) == (f"{experiment.key}-2", False)
    assert Measuring(experiment).find() == record
    assert with_key(experiment.key) == before


def test_a_record_lapses_when_its_branch_moves_and_stays_under_its_key(save_toy, monkeypatch):
    def fetch(name, revision, device):
        return *load(folder, None, device)[:2], hub["commit"]

    folder, hub = str(save_toy()), {}
    monkeypatch.setattr(measuring, "load", fetch)
    monkeypatch.setattr(records, "hub_commit", lambda name, revision: hub.get("commit"))
    experiment = Experiment(model="a/b", family="bitwise", condition="named", shots=[1], n_prompts=6)
    keys = {commit: experiment.key + ending for commit, ending in (("a", ""), ("b", "-2"), ("c", "-3"))}
    for hub["commit"], key in keys.items():
        assert Measuring(experiment).find() is None
        assert get_record(experiment).key == Measuring(experiment).find().key == key
    assert get_record(experiment, fresh=True).key == keys["c"]
    assert [with_key(key).values["commit"] for key in keys.values()] == list(keys)
    hub.clear()  # it cannot be reached
    assert get_record(experiment).key == keys["c"]


def test_a_shipped_record_asks_nothing_of_the_hub(monkeypatch):
    monkeypatch.setattr(records, "hub_commit", None)
    assert get_record(BOOK).values["commit"].startswith("a10cc151")


def test_the_hub_says_where_a_branch_is_unless_it_cannot_be_reached(monkeypatch):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200 if self.path == "/a/b/main" else 404)
            self.send_header("X-Repo-Commit", "c" * 40)
            self.end_headers()

    def address(name, file, revision):
        return f"http://127.0.0.1:{server.server_port}/{name}/{revision or 'main'}"

    monkeypatch.setattr("huggingface_hub.hf_hub_url", address)
    monkeypatch.setattr(loading, "HUB_SECONDS", 2)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert (loading.hub_commit("a/b", None), loading.hub_commit("a/b", "gone")) == ("c" * 40, None)
        server.shutdown()  # it still listens, and never answers
        assert loading.hub_commit("a/b", None) is None


@pytest.mark.parametrize(("kind", "message"), [("roberta", "later tokens"), ("mixtral", "experts")])
def test_an_earlier_record_of_what_is_now_refused_is_not_served(save_toy, runs_folder, kind, message):
    experiment, path = from_an_earlier_release(save_toy(kind), runs_folder, "checked", condition="early")
    with pytest.raises(InputError, match=message):
        get_record(experiment)
    assert Record.open(path).at()["said"][0] == "cat"


def test_a_missing_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert Measuring(BOOK).find().layers == 32
    with pytest.raises(InputError, match="pip install transformers peft"):
        get_record(Experiment(seed=1))


def failure(tmp_path, port):
    """What loading says in a new process, whose hub is a port of this test's own."""
    code = (
        "import torch; from grokking_book.concepts.language.loading import load; load('a/b', None, torch.device('cpu'))"
    )
    hub = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(tmp_path), "NO_PROXY": "*", "no_proxy": "*"}
    result = subprocess.run([sys.executable, "-c", code], env=os.environ | hub, capture_output=True, encoding="utf-8")
    return result.stderr.strip().splitlines()[-1]


def test_an_unknown_model_says_to_check_its_name(tmp_path):
    class Hub(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

        do_HEAD = do_GET

    with http.server.HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        assert "Check the spelling" in failure(tmp_path, server.server_port)
        server.shutdown()


def test_no_network_says_to_connect(tmp_path):
    with socket.socket() as held:  # bound but not listening, so it refuses
        held.bind(("127.0.0.1", 0))
        assert "cannot be reached" in failure(tmp_path, held.getsockname()[1])


def test_a_folder_with_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        load(str(tmp_path), None, torch.device("cpu"))


def test_a_damaged_or_newer_record_is_refused(tmp_path):
    for text, message in (("[1", "damaged"), ('{"format": 2, "experiment": {}, "shots": {}}', "Upgrade")):
        (tmp_path / "record.json").write_text(text, encoding="utf-8")
        with pytest.raises(InputError, match=message):
            Record.open(tmp_path / "record.json")


def test_a_record_that_lacks_any_part_is_refused_by_name(tmp_path):
    whole, path = Measuring(BOOK.set(condition="named")).find().values, tmp_path / "record.json"
    needed = whole.keys() - {"method", "checked", "precision"}  # the first release wrote none of these
    lacking = [{key: value for key, value in whole.items() if key != gone} for gone in needed]
    emptied = [whole | {part: {}} for part in ("experiment", "provenance", "shots")]
    for values in (*lacking, *emptied, whole | {"format": 0}, whole | {"shots": {"4": {"said": []}}}):
        path.write_text(json.dumps(values), encoding="utf-8")
        with pytest.raises(InputError, match=r"record\.json is missing, truncated or damaged"):
            Record.open(path)


def test_a_record_opens_although_its_settings_are_now_refused(tmp_path):
    values, path = Measuring(BOOK.set(condition="named")).find().values, tmp_path / "record.json"
    values["experiment"] |= {"model": str(tmp_path), "revision": "step9", "treebank": str(tmp_path / "gone")}
    path.write_text(json.dumps(values), encoding="utf-8")
    assert Record.open(path).values == values


def test_a_setting_that_no_experiment_uses_gets_a_notice(capsys):
    notice.cache_clear()
    LanguageStudy(lora_steps=7, lora_lr=0.1)
    assert not capsys.readouterr().err
    LanguageStudy(lora_steps=0, lora_lr=0.1)
    Experiment().set(steps=7)
    assert re.findall(r"(\w+) has no effect", capsys.readouterr().err) == ["lr", "steps"]
