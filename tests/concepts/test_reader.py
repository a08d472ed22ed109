import json
import sys

import pytest
import torch

from grokking_book.concepts.language import prompts, tuning
from grokking_book.concepts.language.checking import check
from grokking_book.concepts.language.experiment import Experiment
from grokking_book.concepts.language.loading import load
from grokking_book.concepts.language.reader import Patch, Reader
from grokking_book.concepts.language.records import get_record
from grokking_book.core import InputError

PROMPTS = prompts.draw("pos", 1, 2)
BRIEF = Experiment(condition="early", shots=[1], steps=3, lr=0.01)


def open_reader(folder):
    return Reader(*load(str(folder), None, torch.device("cpu"))[:2])


@pytest.fixture
def reader(toy):
    return open_reader(toy)


def by_hand(reader, text, room, ends=(1,)):
    """The states and greedy answer of one text, with no padding, cache or hook. The last state is left out."""
    row, said = reader.tokenizer(text).input_ids, []
    states = reader.model(torch.tensor([row]), use_cache=False, output_hidden_states=True).hidden_states
    while len(said) < room:
        token = int(reader.model(torch.tensor([row + said]), use_cache=False).logits[0, -1].argmax())
        if token in ends:
            break
        said.append(token)
    return torch.stack(states)[:-1, 0, -1], reader.tokenizer.decode(said).partition("\n")[0].strip()


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("kind", ["llama", "gpt2", "gemma2", "mistral", "mpt", "mixtral", "lfm2"])
def test_a_batch_equals_its_single_prompts(save_toy, kind, seed):
    reader, batch, shots = open_reader(save_toy(kind, seed)), prompts.draw("pos", 1, 2, seed)[:4], (1, 2)
    assert len({len(prompt.text(2)) for prompt in batch}) > 1
    check(reader, batch, shots)
    assert reader.together == (kind != "lfm2")
    reading = reader.read(batch, shots)
    for count in shots:
        for index, prompt in enumerate(batch):
            states, answer = by_hand(reader, prompt.text(count) + " ", reader.room(batch, count))
            torch.testing.assert_close(reading.states[count][:-1, index], states, atol=2e-3, rtol=1e-3)
            assert reading.answers[count][index] == answer


def test_a_model_that_ignores_its_mask_gets_one_prompt_at_a_time(save_toy, capsys):
    reader = open_reader(save_toy())
    right = reader.read(PROMPTS[:3], [1]).answers
    reader.model.register_forward_pre_hook(
        lambda _, args, kwargs: (args, kwargs | {"attention_mask": None}), with_kwargs=True
    )
    assert reader.read(PROMPTS[:3], [1]).answers != right
    check(reader, PROMPTS, [1])
    assert "one at a time" in capsys.readouterr().err
    assert reader.read(PROMPTS[:3], [1]).answers == right


def test_an_encoder_is_refused(save_toy):
    with pytest.raises(InputError, match="sees later tokens"):
        check(open_reader(save_toy("roberta", initializer_range=0.02)), PROMPTS, [1])


def test_a_tokenizer_that_cannot_end_a_line_is_refused(save_toy):
    from tokenizers import normalizers

    reader = open_reader(save_toy())
    reader.tokenizer.backend_tokenizer.normalizer = normalizers.Replace("\n", " ")
    with pytest.raises(InputError, match="cannot spell"):
        check(reader, PROMPTS, [1])


def test_answers_are_greedy_and_stop_at_every_end_token_whatever_else_the_model_recommends(save_toy):
    folder, batch = save_toy(), PROMPTS[:3]
    ends = [1, *range(100, 130)]
    advice = {"eos_token_id": ends[1:], "do_sample": True, "repetition_penalty": 9.0, "min_new_tokens": 5}
    (folder / "generation_config.json").write_text(json.dumps(advice), encoding="utf-8")
    reader = open_reader(folder)
    stopped, run_on = (
        [by_hand(reader, prompt.text(1) + " ", reader.room(batch, 1), own)[1] for prompt in batch]
        for own in (ends, [1])
    )
    assert reader.read(batch, [1]).answers[1] == stopped != run_on


def test_a_token_that_the_model_lacks_is_named(reader):
    reader.tokenizer.add_tokens(["river"])
    with pytest.raises(InputError, match="no embedding for its tokenizer's token 258, 'river'"):
        reader.encode("the river")


def test_a_start_token_is_there_only_if_the_tokenizer_has_one_and_text_stays_text(reader):
    start = [0] * (reader.config.model_type != "gpt2")
    assert [token for token in reader.encode("a </s> <s> b") if token < 2] == start


@pytest.mark.parametrize("together", [True, False])
def test_a_state_planted_in_its_own_place_changes_nothing_and_another_does(save_toy, together):
    reader = open_reader(save_toy("gemma2"))
    reader.together = together
    own = reader.read(PROMPTS, [2], answer=False).states[2][1]
    tasks = [prompt.task for prompt in PROMPTS]
    patches = {
        "own": Patch(2, 1, dict(zip(tasks, own, strict=True)), replace=True),
        "zero": Patch(2, 1, dict.fromkeys(tasks, 0 * own[0])),
        "other": Patch(2, 1, dict(zip(tasks, -20 * own, strict=True))),
    }
    answers = reader.read(PROMPTS, (1, 2), patches).answers
    assert answers["own"] == answers["zero"] == answers[2] != answers["other"]
    assert answers[1] == reader.read(PROMPTS, (1, 2)).answers[1]


def test_tuning_learns_from_whole_answers_and_nothing_else(reader):
    tokens, marked = tuning.answer_tokens(reader, PROMPTS)
    for row, marks, prompt in zip(tokens, marked, PROMPTS, strict=True):
        assert reader.tokenizer.decode(row[marks]) == "".join(f"{answer}\n" for _, answer in prompt.examples[1:])


@pytest.mark.parametrize(("condition", "untouched"), [("early", 1), ("late", 3)])
def test_tuning_changes_only_its_third(reader, condition, untouched):
    before = reader.read(PROMPTS, [1], answer=False).states[1]
    losses = tuning.tune(reader, Experiment(condition=condition, shots=[1], steps=8, lr=0.03))
    after = reader.read(PROMPTS, [1], answer=False).states[1]
    assert [torch.equal(*pair) for pair in zip(before, after, strict=True)] == [True] * untouched + [False] * (
        4 - untouched
    )
    assert losses[-1] < losses[0]


def test_tuning_on_the_processor_starts_no_gpu_and_leaves_the_generator_alone(save_toy, monkeypatch):
    def broken(*_):
        raise RuntimeError("The driver lists this GPU, and cannot start it.")

    reader = open_reader(save_toy())
    expected = tuning.tune(open_reader(reader.model.name_or_path), BRIEF)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", broken)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", broken)
    before = torch.default_generator.manual_seed(7).get_state()
    assert tuning.tune(reader, BRIEF) == expected
    assert torch.equal(torch.get_rng_state(), before)


def test_experts_are_not_left_untuned_in_silence(save_toy):
    with pytest.raises(InputError, match="mixture of experts"):
        tuning.tune(open_reader(save_toy("mixtral")), BRIEF)


@pytest.mark.parametrize("off", [torch.no_grad, torch.inference_mode])
def test_tuning_works_where_gradients_are_off_and_leaves_them_off(save_toy, off):
    experiment = BRIEF.set(model=str(save_toy()), family="bitwise", n_prompts=6)
    expected = tuning.tune(open_reader(experiment.model), experiment)
    with off():
        assert get_record(experiment, device="cpu").values["losses"] == pytest.approx(expected, rel=1e-5)
        assert not torch.is_grad_enabled()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_reads_and_tunes_much_as_float32_does(save_toy, dtype):
    folder = save_toy(initializer_range=0.1)
    full, half = open_reader(folder), open_reader(folder)
    half.model.to(dtype)
    check(half, PROMPTS, [1])
    assert half.together
    assert tuning.tune(half, BRIEF) == pytest.approx(tuning.tune(full, BRIEF), abs=0.02)
    assert {weight.dtype for name, weight in half.model.named_parameters() if "lora" in name} == {torch.float32}
    torch.testing.assert_close(*(one.read(PROMPTS, [1], answer=False).states for one in (half, full)), atol=0.1, rtol=0)


def test_states_that_overflow_are_refused(save_toy):
    reader = open_reader(save_toy())
    reader.blocks[1].mlp.down_proj.weight.fill_(3e38)
    with pytest.raises(InputError, match="overflow"):
        check(reader, PROMPTS, [1])


def test_tuning_works_where_peft_rejects_an_old_torchao(reader, monkeypatch):
    import peft.tuners.lora.torchao  # noqa: F401

    def reject():  # as peft 0.20 and 0.21 do
        raise ImportError("Found an incompatible version of torchao.")

    monkeypatch.setattr(sys.modules["peft.tuners.lora.torchao"], "is_torchao_available", reject)
    assert len(tuning.tune(reader, BRIEF)) == BRIEF.steps


@pytest.mark.parametrize(("kind", "setting"), [("gpt2", "n_positions"), ("mpt", "max_seq_len")])
def test_the_context_must_hold_the_longest_answer_that_is_allowed(save_toy, kind, setting):
    batch = prompts.draw("bitwise", 1, 1)
    need = len(batch[0].text(1) + " ") + len(" 10101\n") + 2 + 2 * (kind != "gpt2")
    check(open_reader(save_toy(kind, **{setting: need})), batch, [1])
    with pytest.raises(InputError, match=f"need {need} tokens, and the model reads {need - 1}. Use fewer shots"):
        check(open_reader(save_toy(kind, **{setting: need - 1})), batch, [1])
