import pytest

from learning.text.wording import has_quote


@pytest.mark.parametrize(
    ("text", "quote", "expected"),
    [
        ("Please, DON’T push to main!", "dont push to main", True),
        ("テストは必ず書いてください。", "必ず書いて", True),
        ("whenever you use pnpm", "never you use", False),
        ("never use npmrc files", "never use npm", False),
        ("never ever push", "never push", False),
        ("never push", "?!", False),
    ],
)
def test_a_quote_is_whole_words_in_a_row(text, quote, expected):
    assert has_quote(text, quote) == expected
