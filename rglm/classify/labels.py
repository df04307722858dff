"""The class that a user names, and how many there may be."""

from collections.abc import Sequence

from rglm.base.labels import find
from rglm.base.vectors import label_of
from rglm.support.arguments import did_you_mean, listed
from rglm.support.conditions import RglmError

MAX_CLASSES = 2000


def position_of(value: object, levels: Sequence[str], argument: str) -> int:
    """The position of the class that the user names."""
    label = label_of(value)
    [position] = find([label], levels)
    if position is None:
        raise RglmError(
            f"{argument} names '{label}', which is not one of the classes: {listed(levels)}."
            f"{did_you_mean(label, levels[:1000])}"
        )
    return position
