"""Class labels that are written in several ways: 1, 1.0, True and "1" are one class."""

from collections.abc import Sequence

from rglm.base.vectors import label_of
from rglm.support.arguments import did_you_mean, listed
from rglm.support.conditions import RglmError

MAX_CLASSES = 2000
_TRUTH = {"TRUE": "1", "True": "1", "FALSE": "0", "False": "0"}


def meaning(label: str) -> str | float:
    """What a label stands for: its number if it has one, else its text."""
    try:
        number = float(_TRUTH.get(label, label))
    except ValueError:
        return label
    return number if number == number else label


def find(label: str, levels: Sequence[str]) -> int | None:
    """The position of the level that is written as `label` or, failing that, means the same."""
    if label in levels:
        return levels.index(label)
    return next((at for at, level in enumerate(levels) if meaning(level) == meaning(label)), None)


def position_of(value: object, levels: Sequence[str], argument: str) -> int:
    """The position of the class that the user names."""
    label = label_of(value)
    position = find(label, levels)
    if position is None:
        raise RglmError(
            f"{argument} names '{label}', which is not one of the classes: {listed(levels)}."
            f"{did_you_mean(label, levels[:1000])}"
        )
    return position
