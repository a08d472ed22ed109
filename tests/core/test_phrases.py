from math import inf, nan

from grokking_book.core.book.phrases import factor, in_turn, when


def test_a_time_is_a_range_and_one_that_never_came_is_in_words():
    assert when([1070, 986, 970]) == "at step 970 to 1,070"
    assert when(225.2, "epoch") == "at epoch 225"
    assert when([4417, inf, inf]) == "at step 4,417 (in 1 of 3 runs)"
    assert when(inf) == when([inf, inf]) == "at no point in training"


def test_a_factor_needs_both_times():
    assert (factor([7.12, 6.93]), factor(nan)) == ("6.9 to 7.1", "undefined")


def test_phrases_join_as_in_a_sentence():
    assert [in_turn("abc"[:count]) for count in (1, 2, 3)] == ["a", "a and b", "a, b and c"]
