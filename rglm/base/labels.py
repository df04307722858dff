"""Labels that are written in several ways: 1, 1.0, True and "1" are one class."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

_TRUTH = {"TRUE": "1", "True": "1", "FALSE": "0", "False": "0"}


def meaning(label: str) -> str | Decimal:
    """What a label stands for: its exact number if it has one, else its text."""
    try:
        number = Decimal(_TRUTH.get(label, label))
    except InvalidOperation:
        return label
    return label if number.is_nan() else number


def find(labels: Sequence[str], levels: Sequence[str]) -> list[int | None]:
    """For each label, the position of the level that is written so or, failing that, means the same."""
    written = {level: at for at, level in reversed(list(enumerate(levels)))}
    meant = {meaning(level): at for level, at in written.items()}
    return [written.get(label, meant.get(meaning(label))) for label in labels]
