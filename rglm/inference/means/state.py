"""What a set of means or contrasts holds, and the choices of how to show it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, TypeAlias, TypedDict

import pandas as pd

from rglm.inference.coefficients.covariance import ChosenCovariance
from rglm.inference.coefficients.limits import as_names
from rglm.inference.means.adjustments import Adjustment
from rglm.inference.means.averaging import Estimates
from rglm.inference.means.scales import Scale
from rglm.support.annotations import Within
from rglm.support.arguments import Level, Names, Size, did_you_mean, listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Side: TypeAlias = Literal[
    "two-sided", "both", "=", "!=", "equivalence",
    "<", "left", "less", "-", "nonsuperiority",
    ">", "right", "greater", "+", "noninferiority",
]  # fmt: skip


class Choices(TypedDict, total=False):
    """How to show and test estimates. Each may be given when they are made, or later."""

    type: Literal["link", "lp", "response"]
    adjust: Adjustment
    infer: bool | Sequence[bool]
    side: Side | int
    null: float | Sequence[float] | Floats
    delta: Size
    df: Annotated[float, Within("a positive number, or inf", lambda x: x > 0)]


class GroupedChoices(Choices, total=False):
    by: Names | None


class LevelChoices(Choices, total=False):
    level: Level


class AllChoices(GroupedChoices, LevelChoices, total=False):
    pass


class MeansState(NamedTuple):
    """`grid` labels the estimates, a row each. Its first column varies fastest."""

    grid: pd.DataFrame
    estimates: Estimates
    covariance: ChosenCovariance
    choices: AllChoices
    name: str
    """Of the column of estimates."""
    scale: Scale | None = None
    response_name: str = "response"
    """Of that column once it is carried back from the `scale`."""
    averaged: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    response_remarks: tuple[str, ...] = ()
    """Those that matter only under `type="response"`."""
    df: float | None = None
    """If the kind of model fixes them."""
    compared: tuple[str, ...] = ()
    """The columns of the grid that name contrasts."""
    pairs_within: frozenset[str] | None = None
    """If these are all pairs of some means: the columns within whose groups they are."""
    shares: Floats | None = None
    """If factors are nested: each row's weight in a further average. It is 0 if no such cell can exist."""

    @property
    def by(self) -> list[str]:
        return as_names(self.choices.get("by"))

    @property
    def is_back_transformed(self) -> bool:
        return self.scale is not None and self.choices.get("type") == "response"

    def ratio_grid(self, slash: str) -> pd.DataFrame:
        """The grid with its contrasts named as ratios."""
        ratios = {
            name: self.grid[name].map(lambda text: text.replace(" - ", slash)) for name in self.compared
        }
        return self.grid.assign(**ratios)

    def choosing(self, choices: AllChoices | GroupedChoices | LevelChoices) -> MeansState:
        merged: AllChoices = {**self.choices, **choices}
        merged["by"] = known_names(merged.get("by"), list(self.grid.columns), "by")
        return self._replace(choices=merged)


def known_names(names: Names | None, known: Sequence[str], argument: str) -> list[str]:
    for name in (found := as_names(names)):
        if name not in known:
            raise RglmError(
                f"{argument} names '{name}', which is not in the grid ({listed(known, 8) or 'none'})."
                + did_you_mean(name, known)
            )
    return found
