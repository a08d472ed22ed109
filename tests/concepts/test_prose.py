"""What the two chapters' sentences rest on."""

import pytest

from grokking_book.concepts import LanguageStudy, Study


@pytest.mark.parametrize("kind", [Study, LanguageStudy])
def test_the_prose_is_for_the_default_seed(kind):
    assert (kind(device="cpu").as_shipped, kind(seed=1).as_shipped) == (True, False)


@pytest.mark.parametrize("given", [{"model": "someone/other"}, {"family": "pos"}, {"lora_steps": 0}, {"n_prompts": 8}])
def test_the_prose_is_for_the_books_own_language_models(given):
    assert not LanguageStudy(**given).as_shipped
