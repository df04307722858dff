"""The order in which R sorts text in an English locale, whatever the machine's own.

That order is the Unicode Collation Algorithm's. Strings are compared by their bare letters, then by
accents, then by case (lower first). White space precedes punctuation, symbols, digits and letters.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence

# Characters whose place is known, by group. Others follow their group's, in order of code point.
_KNOWN = (
    "\t\n\v\f\r ",
    "_-‐‒–—―,、;:!¡?¿.。·'‹›\"«»()[]{}‖§¶@*/\\&#%‰†‡•‣‧′",
    "`´^¯¨¸°©®←→↑↓+±÷×<=>¬|¦~−⁄√∞≈≤≥",
    "¤¢$£¥€₹",
    "0123456789",
    "abcdefghiıjklmnŋopqĸrstuvwxyzþ",
    "αβγδεζηθικλμνξοπρστυφχψω",
    "абвгдђеєжзѕиійјклљмнњопрстћуфхцчџшщъыьэюя",
)
_GROUP_OF_CATEGORY = {"Z": 0, "P": 1, "S": 2, "Sc": 3, "N": 4}
_LATIN, _GREEK, _OTHER_SCRIPTS = 5, 6, 7
_ACCENTS = (
    "\u0332\u0313\u0314\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328"
    "\u0304\u0335"
)
# Letters that sort as others with a mark, though Unicode does not decompose them.
_SPELLED = {
    "æ": "a\u036fe",
    "œ": "o\u036fe",
    "ß": "s\u036fs",
    "ð": "d\u036f",
    "ø": "o\u0338",
    "đ": "d\u0335",
    "ħ": "h\u0335",
    "ł": "l\u0335",
    "ŧ": "t\u0335",
    "ŀ": "l\u036f",
    "ґ": "г\u036f",
    "й": "й",
}
# Signs that differ from another only as a capital does.
_VARIANTS = {"ς": "σ", **dict.fromkeys("‘’‚‛", "'"), **dict.fromkeys("“”„‟", '"')}
_KATAKANA, _TO_HIRAGANA = range(0x30A1, 0x30F7), 0x60


def _parts(character: str) -> str:
    """A character as lower-case bare letters and marks; nothing for one that sorting ignores."""
    if any(character in group for group in _KNOWN):
        return character
    if unicodedata.category(character) in ("Cc", "Cf"):
        return ""
    if ord(character) in _KATAKANA:
        character = chr(ord(character) - _TO_HIRAGANA)
    lower = _VARIANTS.get(character, character.lower())
    if lower in _SPELLED:
        return _SPELLED[lower]
    return "".join(_SPELLED.get(part, part) for part in unicodedata.normalize("NFKD", lower).lower())


def _letter_weight(letter: str) -> str:
    for group, members in enumerate(_KNOWN):
        if letter in members:
            return chr(2 * group) + chr(members.index(letter))
    category = unicodedata.category(letter)
    script = _LATIN if letter < "\u0370" else _GREEK if letter < "\u0400" else _OTHER_SCRIPTS
    return chr(2 * _GROUP_OF_CATEGORY.get(category, _GROUP_OF_CATEGORY.get(category[0], script)) + 1) + letter


def _letters(character: str) -> str:
    return "".join(_letter_weight(part) for part in _parts(character) if not unicodedata.combining(part))


def _accents(character: str) -> str:
    return "".join(
        chr(_ACCENTS.index(part) + 1) if part in _ACCENTS else part if unicodedata.combining(part) else "\0"
        for part in _parts(character)
    )


def _case(character: str) -> str:
    variant = (
        unicodedata.decomposition(character).startswith("<")
        or ord(character) in _KATAKANA
        or character in _VARIANTS
    )
    weight = chr(2 * character.isupper() + variant)
    return "".join("\0" if unicodedata.combining(part) else weight for part in _parts(character))


class _Weights(dict[int, str]):
    """A table for `str.translate` that fills itself as characters are met."""

    def __init__(self, weigh: Callable[[str], str]) -> None:
        self.weigh = weigh

    def __missing__(self, code: int) -> str:
        self[code] = self.weigh(chr(code)) if _parts(chr(code)) else ""
        return self[code]


_LEVELS = (_Weights(_letters), _Weights(_accents), _Weights(_case))


def text_order(labels: Sequence[str]) -> list[int]:
    """The positions that sort `labels`."""
    letters = [label.translate(_LEVELS[0]) for label in labels]
    if len(set(letters)) == len(letters):
        return sorted(range(len(labels)), key=letters.__getitem__)
    keys = [(*(label.translate(level) for level in _LEVELS), label) for label in labels]
    return sorted(range(len(labels)), key=keys.__getitem__)


def sort_text(labels: Iterable[str]) -> list[str]:
    """R's `sort` of a character vector."""
    listed = list(labels)
    return [listed[position] for position in text_order(listed)]
