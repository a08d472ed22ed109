import inspect
import math

import pytest
import torch

from grokking_book import modular, notebook
from grokking_book.core import Transformer
from grokking_book.display import code_of, exercise, expect, notice, number, spread
from grokking_book.modular import oracles


@exercise
def check_double(double):
    expect(double(torch.tensor([[1, 2], [3, 4]])), [[2, 4], [6, 8]], "double(x)")
    return "Twice as much."


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (lambda x: 2 * x, "✓ **Right.** Twice as much."),
        (lambda x: (2.0 * x).requires_grad_(), "✓ **Right.** Twice as much."),
        (lambda x: (x + x).tolist(), "✓ **Right.** Twice as much."),
        (lambda x: None, "✗ **Not yet.** There is no answer for double(x)."),
        (lambda x: ..., "✗ **Not yet.** There is no answer yet."),
        (lambda x: x[0], "is &#91;2&#93;, and should be &#91;2, 2&#93;."),
        (lambda x: x + 1, "at &#91;0, 1&#93; is 3, and should be 4."),
        (lambda x: x * math.nan, "is nan, and should be 2."),
        (lambda x: {}["<b>"], ": '&#60;b&#62;'"),
    ],
)
def test_a_check_says_what_is_wrong_and_never_raises(answer, said):
    assert check_double(answer).markdown.endswith(said)


def test_a_mistake_shows_the_call_and_the_students_line():
    def double(x):
        return x[7]

    assert (
        "double(&#60;shape &#91;2, 2&#93;&#62;) raised IndexError at your line “return x&#91;7&#93;”"
        in check_double(double).markdown
    )


def test_a_solution_is_silent_and_is_checked_only_when_the_book_is_built(monkeypatch):
    monkeypatch.setattr(notebook, "CHECKING", False)
    assert check_double.solution(lambda x: x) is None
    monkeypatch.setattr(notebook, "CHECKING", True)
    assert check_double.solution(lambda x: 2 * x) is None
    with pytest.raises(AssertionError, match="Not yet"):
        check_double.solution(lambda x: x)


def test_a_single_number_is_checked_too():
    expect(0.5, torch.tensor(0.50001), "it")
    with pytest.raises(AssertionError, match=r"The value of it is 0\.4, and should be 0\.5\."):
        expect(0.4, 0.5, "it")


def test_the_code_on_a_page_is_the_librarys():
    shown = code_of(oracles.matchable, oracles.ratio_matching, Transformer.read_out).markdown
    assert inspect.getsource(oracles.ratio_matching) in shown
    assert shown.count("# grokking_book/modular/oracles.py") == 1
    assert "# grokking_book/core/model.py\ndef read_out(" in shown
    assert code_of("core.model.Transformer.read_out") == code_of(Transformer.read_out)


def test_a_sentence_gets_a_range():
    assert spread([0.97, 0.82, 0.92]) == "82 to 97%"
    assert spread([1, 0.999, 1]) == "100%"
    assert spread([math.inf, 4085, 916], number) == "916 to 4,085 (in 2 of 3 runs)"
    assert spread([math.nan]) == "none"


def test_only_a_changed_parameter_brings_the_notice(authors_file):
    assert notice(modular.Study("everyday", device="cpu", seed=0, p=None)) is None
    for given in ({"p": 7}, {"seed": 1}, {"alphas": 0.5}, {"run": modular.RECIPES["modular"].config}):
        assert "You have changed a parameter" in notice(modular.Study("everyday", **given)).markdown
    assert notice(modular.Study("everyday", checkpoint=str(authors_file)))
