"""Each parameter of each chapter, traced to the work that the chapter then asks for."""

import papermill
import pytest
import torch

from grokking_book import notebook
from grokking_book.cli import chapters
from grokking_book.concepts import LanguageStudy
from grokking_book.core import InputError
from grokking_book.core.machine.learner import Learner
from grokking_book.core.store import training as runs
from grokking_book.display import table
from grokking_book.modular.phases import rows

CHAPTERS = [source for source in chapters.sources() if source.stem[0].isdigit()]
NOTEBOOKS = {source.stem: chapters.read_source(source) for source in CHAPTERS}
EVERY = [(stem, name) for stem, source in NOTEBOOKS.items() for name in chapters.defaults(source)]
# As plain papermill passes them, which is often as text: (a value, what the setting of that name becomes).
SETTINGS = {
    "seed": (7, 7), "p": (17, 17), "n_tasks": (20, 20), "alpha": ("5e-1", 0.5), "task_rule": ("rectangle", "rectangle"),
    "depth": (3, 3), "steps": ("1e1", 10), "phi": (5, 5), "n_entities": (90, 90), "width": (32, 32), "heads": (2, 2),
    "weight_decay": ("1e-3", 0.001), "optimizer": ("adamw", "adamw"), "n_bases": (3, 3), "noise": (0.5, 0.5),
    "hint": (0.25, 0.25),
}  # fmt: skip


def study_of(stem, **given):
    declared = chapters.defaults(NOTEBOOKS[stem])
    scope = declared | given | {"__annotations__": declared}
    exec(next(cell.source for cell in NOTEBOOKS[stem].cells if "check" in cell.metadata.get("tags", ())), scope)
    return scope["study"]


def asked(study):
    """The study, with each request for a result answered by what was asked for."""
    study.runs, study.record = (lambda configs, weights=False: list(configs)), (lambda experiment: experiment)
    return study


def main(study, setting=None):
    """The config of the chapter's first model, but for those that a setting defines."""
    return study.config(next(role for role in study.roles if setting not in study.models[role].keeps))


def first(study, condition="plain"):
    return next(iter(asked(study).records(condition).values()))[0]


OTHERS = {
    "scale": ("paper", lambda s: s.given.scale == "paper" and (main(s).train.steps > 50_000 or "Llama" in s.names[0])),
    "device": ("cpu", lambda s: s.device == torch.device("cpu")),
    "fresh": ("false", lambda s: s.given.fresh is False),
    "n_seeds": (2, lambda s: [config.seed for config in asked(s).seeded(s.roles[0])] == [0, 1]),
    "task_counts": (
        "[4,9]",
        lambda s: {config.task.n_tasks for config, *_ in s.configs("cell_grid").values()} == {4, 9},
    ),
    "alphas": (
        "[.4, 6e-1]",
        lambda s: {config.task.alpha for config, *_ in s.configs("cell_grid").values()} == {0.4, 0.6},
    ),
    "depths": ("[1,4]", lambda s: [line[8][0].model.depth for line in rows(s.configs("depths")).values()] == [1, 4]),
    "phis": (5, lambda s: [config.task.phi for config, *_ in s.configs("composition phi").values()] == [5, 7.2]),
    "model": ("a/b", lambda s: first(s).model == "a/b"),
    "family": ("bitwise", lambda s: first(s).family == "bitwise"),
    "shots": ("[1,4]", lambda s: first(s).shots == (1, 4)),
    "n_prompts": (9, lambda s: first(s).n_prompts == 9),
    "lora_steps": (5, lambda s: first(s, "early").steps == 5),
    "lora_lr": ("3e-3", lambda s: first(s, "late").lr == 0.003),
    "checkpoints": ("[a,2]", lambda s: [one.revision for one in asked(s).checkpoints()["pos"]] == ["a", "2"]),
}


@pytest.mark.parametrize(("stem", "name"), EVERY)
def test_a_parameter_changes_what_it_says(stem, name, authors_file):
    if name in SETTINGS:
        value, expected = SETTINGS[name]
        assert (
            main(study_of(stem, **{name: value}), name).flat()[name]
            == expected
            != main(study_of(stem), name).flat()[name]
        )
    elif (stem, name) == (CHAPTERS[0].stem, "scale"):  # which follows no paper
        assert main(study_of(stem, scale="quick")).train.steps < main(study_of(stem)).train.steps
    elif name == "checkpoint":
        assert study_of(stem, checkpoint=str(authors_file)).subjects("any")[0].p == 11
    elif name == "run":
        role = [role for role, model in study_of(stem).models.items() if model.accepts][-1]
        theirs = study_of(stem).single(role)
        study = study_of(stem, seed=1, run=theirs.key)
        assert [run.key for run in study.seeded(role)] == [theirs.key]
        with pytest.raises(InputError, match="is a bitwise run"):
            study_of(stem, run="bitwise")
        with pytest.raises(InputError, match="steps cannot apply"):
            study_of(stem, run=theirs.key, steps=5)
    elif name == "save_to":
        study_of(stem, save_to=str(authors_file.with_name("saved")))
        notebook.show("Table 1.1", table(["a"], [[1]]))
        assert (authors_file.with_name("saved") / "table-1.1.csv").read_bytes().split()[-1] == b"1"
    elif name == "revision":
        assert first(study_of(stem, model="a/b", revision=1000)).revision == "1000"
    elif name == "tasks":
        path = authors_file.with_name("tasks.csv")
        path.write_text(
            "task,input,output\n" + "".join(f"{task},{n},x\n" for task in "ab" for n in range(15)), encoding="utf-8"
        )
        assert first(study_of(stem, tasks=str(path)), "late").task_names == ("a", "b", "Null")
    elif name == "treebank":
        with pytest.raises(InputError, match="theirs"):
            study_of(stem, treebank=str(authors_file))
    else:
        value, holds = OTHERS[name]
        assert holds(study_of(stem, **{name: value}))


@pytest.mark.parametrize(("stem", "name"), EVERY)
def test_a_bad_value_is_refused_by_name(stem, name):
    with pytest.raises(InputError, match=name):
        study_of(stem, **{name: {"not": "a value"}})


@pytest.mark.parametrize("source", CHAPTERS, ids=lambda source: source.stem)
def test_papermill_lists_every_parameter_and_the_check_gets_them_all(source):
    declared = chapters.defaults(NOTEBOOKS[source.stem])
    listed = papermill.inspect_notebook(source.with_suffix(".ipynb"))
    assert {"scale", "seed", "device", "fresh"} <= declared.keys() == listed.keys()
    assert all(parameter["help"] for parameter in listed.values())
    study = study_of(source.stem)
    assert declared.keys() - {*study.settings, "save_to"} <= study.given.model_fields_set <= declared.keys()


@pytest.mark.parametrize("stem", list(NOTEBOOKS)[1:])
def test_the_papers_scale_states_its_cost_before_any_work(stem, monkeypatch, capsys):
    def stop(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(runs, "Recorder", stop)
    monkeypatch.setattr("grokking_book.concepts.language.records.measure", stop)
    study = study_of(stem, scale="paper")
    start = study.records if isinstance(study, LanguageStudy) else lambda: study.single(study.roles[0])
    with pytest.raises(KeyboardInterrupt):
        start()
    assert capsys.readouterr().err.startswith("scale=paper costs at least")


@pytest.mark.slow
def test_every_model_of_the_papers_scale_takes_steps(take):
    """At full size but for the batch, since one of the paper's batches takes a processor most of a minute."""
    studies = [study_of(stem, scale="paper") for stem in NOTEBOOKS]
    for config in {study.config(role).set(batch=4, warmup=0) for study in studies for role in study.roles}:
        learner = Learner(config, torch.device("cpu"))
        before = learner.model.embed.weight.clone()
        assert torch.stack([take(learner, step, learner.task.stages).recent[0] for step in range(2)]).isfinite().all()
        assert not torch.equal(before, learner.model.embed.weight)
