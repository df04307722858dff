"""R's `make.names`."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

RESERVED = {
    *("if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL"),
    *("Inf", "NaN", "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_"),
}


def _is_letter(character: str) -> bool:
    return character.isalpha() or unicodedata.category(character) in ("Mc", "Mn", "Nl")


def _syntactic(name: str) -> str:
    starts_well = name and (_is_letter(name[0]) or (name[0] == "." and not name[1:2].isdecimal()))
    kept = "".join(c if _is_letter(c) or c.isdecimal() or c == "_" else "." for c in name)
    return ("" if starts_well else "X") + kept + ("." if kept in RESERVED else "")


def make_names(names: Sequence[str]) -> list[str]:
    """Distinct names that need no backticks. In a clash, a name that was valid already keeps its spelling."""
    made = [_syntactic(name) for name in names]
    taken, given, repeats = set(made), set(), Counter[str]()
    for at in sorted(range(len(names)), key=lambda at: made[at] != names[at]):
        stem = made[at]
        if stem in given:
            while made[at] in taken:
                repeats[stem] += 1
                made[at] = f"{stem}.{repeats[stem]}"
            taken.add(made[at])
        given.add(stem)
    return made
