"""The results of `emmeans` and `contrast`, and the verbs that show them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Generic, Literal, TypeAlias, TypeVar, Unpack, cast, overload

import numpy as np
import pandas as pd
import scipy

from rglm.base.data_frames import frame_of
from rglm.inference.coefficients.intervals import limits_of
from rglm.inference.effects.delta import slope_error
from rglm.inference.means.averaging import Estimates
from rglm.inference.means.scales import scale_named
from rglm.inference.means.state import AllChoices, GroupedChoices, MeansState
from rglm.inference.means.summary import Inference, joint_test, summarise
from rglm.inference.means.table import MeansTable
from rglm.inference.reports.tidiers import TidyFrame, tidy_result
from rglm.printing.labelled import NamedMatrix
from rglm.printing.markup import Element
from rglm.printing.report import FrozenReport
from rglm.support.conditions import RglmError

_TIDY_NAMES = {
    **dict.fromkeys(("lower.CL", "asymp.LCL"), "conf.low"),
    **dict.fromkeys(("upper.CL", "asymp.UCL"), "conf.high"),
    **dict.fromkeys(("t.ratio", "z.ratio"), "statistic"),
    "emmean": "estimate",
    "SE": "std.error",
}


class Means(FrozenReport):
    """Marginal means, or contrasts of them, as emmeans' "emmGrid"."""

    # Only a `MeansList` has these, but a type checker cannot see which of the two a formula asks for.
    contrasts: Means
    emmeans: Means
    emtrends: Means

    def __init__(self, state: MeansState) -> None:
        self.state = state

    def summary(self, **choices: Unpack[AllChoices]) -> MeansTable:
        """The table that is printed, unrounded. `infer` says whether it has intervals, and tests."""
        return summarise(self.state.choosing(choices))

    def vcov(self) -> NamedMatrix:
        """The covariance of the estimates, before any back-transformation."""
        found = Inference(self.state)
        matrix = found.covariance(np.arange(len(found.known)))
        names = [" ".join(row) for row in self.state.grid.astype(str).to_numpy()]
        return NamedMatrix(np.where(np.outer(found.known, found.known), matrix, np.nan), names, names)

    def text(self) -> str:
        return repr(self.summary())

    def blocks(self) -> list[Element]:
        return self.summary()._document(None, index=False)


Part = TypeVar("Part", Means, MeansTable)


class MeansList(FrozenReport, Generic[Part]):
    """Means and their contrasts, as emmeans' "emm_list". Each part is an attribute, and an item."""

    contrasts: Part
    emmeans: Part
    emtrends: Part

    def __init__(self, parts: Mapping[str, Part]) -> None:
        vars(self).update(parts)

    def __getitem__(self, name: str) -> Part:
        if name not in vars(self):
            raise RglmError(f"The parts are named {' and '.join(vars(self))}, not {name!r}.")
        part: Part = vars(self)[name]
        return part

    def __iter__(self) -> Iterator[Part]:
        return iter(vars(self).values())

    def summary(self, **choices: Unpack[AllChoices]) -> MeansList[MeansTable]:
        """The summary of each part."""
        return MeansList(
            {name: means_of(part, "summary").summary(**choices) for name, part in vars(self).items()}
        )

    def text(self) -> str:
        return "\n".join(f"${name}\n{part!r}\n" for name, part in vars(self).items())

    def blocks(self) -> list[Element]:
        tables = (part.summary() if isinstance(part, Means) else part for part in self)
        return [block for table in tables for block in table._document(None, index=False)]


AnyMeans: TypeAlias = Means | MeansList[Means]


def means_of(x: object, verb: str) -> Means:
    """Of a list, the means."""
    x = next(iter(x)) if isinstance(x, MeansList) else x
    if not isinstance(x, Means):
        raise RglmError(
            f'{verb}() takes marginal means, as from emmeans(fit, "~ g"), not a {type(x).__name__}.'
        )
    return x


@overload
def test(object: Means, null: Any = ..., joint: bool = ..., **choices: Any) -> MeansTable: ...
@overload
def test(
    object: MeansList[Means], null: Any = ..., joint: bool = ..., **choices: Any
) -> MeansList[MeansTable]: ...
def test(object: Any, null: Any = None, joint: bool = False, **choices: Unpack[GroupedChoices]) -> Any:  # type: ignore[misc]
    """Test marginal means or contrasts, as emmeans' `test`.

    `null` is on the scale of the link. `side` is "<" or ">" for one tail. `delta` makes it a test of
    equivalence, or with `side` of noninferiority. `joint` gives one test of all the rows of each group.

    >>> from rglm import *
    >>> test(pairs(emmeans(lm("weight ~ group", data("PlantGrowth")), "group")), joint=True)
     df1 df2 F.ratio p.value note
       2  27   4.846  0.0159  d
    <BLANKLINE>
    d: df1 reduced due to linear dependence
    """
    if isinstance(object, MeansList):
        return MeansList({name: test(part, null, joint, **choices) for name, part in vars(object).items()})
    if joint and (ignored := choices.keys() & {"adjust", "type", "infer"}):
        raise RglmError(f"A joint test takes no {min(ignored)}=.")
    state = means_of(object, "test").state.choosing(AllChoices(infer=(False, True)))
    state = state.choosing(cast(GroupedChoices, choices))
    state = state if null is None else state.choosing(AllChoices(null=null))
    return joint_test(state) if joint else summarise(state)


vars(test)["__test__"] = False  # or pytest would collect it from every file that imports it


def regrid(object: AnyMeans, transform: Literal["response", "log", "logit"] = "response") -> Means:
    """Carry marginal means to the scale of the response for good, as emmeans' `regrid`.

    Their contrasts are then differences of risks or of rates. With `transform="log"` they are ratios.

    >>> from rglm import *
    >>> pairs(regrid(emmeans(glm("am ~ vs", data("mtcars")), "vs")))
     contrast  estimate    SE  df z.ratio p.value
     vs0 - vs1   -0.167 0.174 Inf  -0.959  0.3376
    <BLANKLINE>
    """
    state = means_of(object, "regrid").state
    found, drift = state.estimates.average, state.estimates.drift
    if state.scale is None and transform == "response":
        return Means(state)
    scale, name = None, state.response_name if state.scale else state.name
    with np.errstate(all="ignore"):
        if state.scale is not None:
            error = slope_error(state.covariance.model)
            found = found.through(state.scale.back(found.values), state.scale.slope(found.values), error)
        if transform != "response":
            scale = scale_named(transform)
            values = np.log(found.values) if transform == "log" else scipy.special.logit(found.values)
            found = found.through(values, 1 / scale.slope(values))
    if not np.isfinite(found.values[drift == 0]).all():
        raise RglmError(f"Some of these estimates have no value on the {transform} scale.")
    grid = state.grid if state.scale is None else state.ratio_grid("/")
    estimates = Estimates(*found, np.zeros(len(drift))).losing(drift != 0)
    state = state._replace(grid=grid, estimates=estimates)
    return Means(state._replace(scale=scale, name=name, response_name=name))


@limits_of.register(Means | MeansList)
def confint(
    object: AnyMeans, level: float, **choices: Unpack[GroupedChoices]
) -> MeansTable | MeansList[MeansTable]:
    chosen: AllChoices = {"infer": (True, False), "level": level, **choices}
    return object.summary(**chosen)


def _one_part(x: AnyMeans, verb: str) -> Means:
    if isinstance(x, MeansList):
        parts = " or ".join(f"{verb}(x.{name})" for name in vars(x))
        raise RglmError(f"This result has two tables. Choose one: {parts}.")
    return x


@frame_of.register(Means | MeansList)
def as_data_frame(x: AnyMeans, **choices: Unpack[AllChoices]) -> pd.DataFrame:
    return pd.DataFrame(_one_part(x, "as_data_frame").summary(**choices))


@tidy_result.register(Means | MeansList)
def tidy(
    x: AnyMeans, level: float | None, exponentiate: bool, **choices: Unpack[GroupedChoices]
) -> TidyFrame:
    if exponentiate:
        raise RglmError('Marginal means are not exponentiated. Use type="response".')
    state = _one_part(x, "tidy").state.choosing({"infer": (level is not None, True)}).choosing(choices)
    table = summarise(state if level is None else state.choosing({"level": level}))
    is_adjusted = any(note.startswith("P value adjustment") for note in table.notes)
    names = _TIDY_NAMES | ({"p.value": "adj.p.value"} if is_adjusted else {})
    frame = TidyFrame(table).rename(columns={old: new for old, new in names.items() if old not in state.grid})
    if state.compared:
        frame.insert(len(state.grid.columns), "null.value", Inference(state).null)
    return frame
