import random

import pytest

from rglm.base.collation import sort_text

# Each list is in the order of R's sort() in an English locale.
SORTED_BY_R = [
    ["", " a", "_a", "-a", ".a", "(a", "<5", "$a", "10", "9", "a", "A", "b"],
    ["a b", "a_b", "a-b", "a.b", "a1", "ab", "aB", "Ab", "AB"],
    ["cote", "Cote", "coté", "côte", "côté", "cotes"],
    ["ñandú", "nube", "oca"],
    ["Strasse", "Straße", "Strata"],
    ["z", "α", "Ω", "е", "ё", "и", "й", "Я", "한", "あ", "中"],
]


@pytest.mark.parametrize("expected", SORTED_BY_R)
def test_any_order_sorts_as_in_r(expected):
    shuffled = random.Random(0).sample(expected, len(expected))
    assert sort_text(shuffled) == sort_text(reversed(expected)) == expected


def test_strings_that_sorting_cannot_tell_apart_have_a_fixed_order():
    composed, decomposed = "\u00e9", "e\u0301"
    assert sort_text([composed, decomposed]) == sort_text([decomposed, composed])
