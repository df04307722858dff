"""A ROC curve, its area, and DeLong's interval for that area, as pROC reports them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import scipy

from rglm.classify.ranking import area_up_to, rank
from rglm.printing.numbers import as_character, signif
from rglm.printing.options import settings
from rglm.printing.report import Report
from rglm.support.arguments import Level
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError, warn

Focus: TypeAlias = Literal["specificity", "sensitivity"]


class Scored(NamedTuple):
    """Each row's score, and how many cases and controls it counts as: none, if it is left out."""

    scores: Floats
    cases: Floats
    controls: Floats
    index: pd.Index | None  # type: ignore[assignment]

    def take(self, rows: Ints | Bools) -> Scored:
        return Scored(self.scores[rows], self.cases[rows], self.controls[rows], None)

    def usable(self) -> Bools:
        return (self.cases + self.controls > 0) & ~np.isnan(self.scores)


class Naming(NamedTuple):
    """The call and the names of the variables and classes, for printing."""

    call: str
    response: str
    predictor: str
    levels: tuple[str, str]


def _format_area(value: float, percent: bool) -> str:
    return as_character(float(signif(value, max(3, settings.digits - 3)))) + "%" * percent


class Area(Report, float):
    """An area under a ROC curve: a float that prints as pROC's "auc" and remembers its `roc`."""

    roc: ROC
    title: str

    def text(self) -> str:
        return f"{self.title}: {_format_area(float(self), self.roc.percent)}"


class AreaInterval(Report, tuple[float, float, float]):
    """The lower limit, the area and the upper limit, as pROC's "ci.auc"."""

    conf_level: float
    percent: bool

    def text(self) -> str:
        lower, upper = _format_area(self[0], self.percent), _format_area(self[2], self.percent)
        return f"{as_character(100 * self.conf_level)}% CI: {lower}-{upper} (DeLong)"


WHOLE_AREA = "Area under the curve"


class ROC(Report):
    """A ROC curve: `sensitivities` and `specificities` at each of its `thresholds`, and its `auc`.

    With `direction` "<", a score at or above a threshold counts as a case; with ">", one at or below it.
    """

    described_as = "a curve made by roc()"

    def __init__(self, rows: Scored, naming: Naming, direction: str = "<", percent: bool = False) -> None:
        self.rows, self.naming, self.direction, self.percent = rows, naming, direction, percent
        self.levels = naming.levels
        self.sign, self.scale = (1 if direction == "<" else -1), (100 if percent else 1)
        used = rows.usable()
        self.n_controls, self.n_cases = float(rows.controls[used].sum()), float(rows.cases[used].sum())
        if not (self.n_controls and self.n_cases):
            kind, level = ("case", self.levels[1]) if self.n_controls else ("control", self.levels[0])
            raise RglmError(f"No {kind} observation: no row of class '{level}' has a score.")
        if np.isinf(rows.scores[used]).any():
            raise RglmError(
                f"{naming.predictor} has infinite values. Use its ranks, or leave those rows out."
            )
        self.ranking = rank(self.sign * rows.scores[used], rows.cases[used], rows.controls[used])
        found, mistaken = self.ranking.positives()
        self.sensitivities: Floats = found / found[0] * self.scale
        self.specificities: Floats = (mistaken[0] - mistaken) / mistaken[0] * self.scale
        self.thresholds: Floats = self.sign * _between(self.ranking.scores) + 0.0
        self.ci: AreaInterval | None = None

    @property
    def auc(self) -> Area:
        """The area under the curve."""
        return self._area(self.ranking.area(), WHOLE_AREA)

    def _area(self, share: float, title: str) -> Area:
        area = Area(share * self.scale)
        area.roc, area.title = self, title
        return area

    def partial_area(self, bounds: tuple[float, float], focus: Focus, correct: bool) -> Area:
        """The area between two specificities or sensitivities, perhaps on McClish's (1989) scale."""
        if not 0 <= min(bounds) < max(bounds) <= self.scale:
            raise RglmError(f"partial_auc must be two bounds between 0 and {self.scale}, not {bounds!r}.")
        low, high = min(bounds) / self.scale, max(bounds) / self.scale
        x, y = self.specificities / self.scale, self.sensitivities / self.scale
        if focus == "sensitivity":
            x, y = y[::-1], x[::-1]
        area = area_up_to(x, y, high) - area_up_to(x, y, low)
        if correct:
            by_chance = (high - low) * (1 - (high + low) / 2)
            area = (1 + (area - by_chance) / (high - low - by_chance)) / 2
            if area < 0.5 - 1e-12:
                warn("The correction of a partial area is not defined for a curve below the diagonal.")
                area = np.nan
        span = "-".join(as_character(bound) + "%" * self.percent for bound in sorted(bounds, reverse=True))
        kind = "Corrected partial" if correct else "Partial"
        return self._area(area, f"{kind} area under the curve ({focus} {span})")

    def variance(self) -> float:
        """The variance of the area as a share, by DeLong, DeLong and Clarke-Pearson (1988)."""
        return delong_variance(self.ranking.placements(), self.ranking.cases, self.ranking.controls)

    def interval(self, conf_level: Level = 0.95) -> AreaInterval:
        """DeLong's confidence interval for the area."""
        area = self.ranking.area()
        margin = scipy.special.ndtri((1 + conf_level) / 2) * np.sqrt(self.variance())
        if area == 1:
            warn("The interval of a curve with an area of 1 is always 1-1, which can mislead.")
        limits = AreaInterval((np.clip([area - margin, area, area + margin], 0, 1) * self.scale).tolist())
        limits.conf_level, limits.percent = conf_level, self.percent
        return limits

    def text(self) -> str:
        call, response, predictor, (control, case) = self.naming
        controls, cases = f"{self.n_controls:.10g} controls", f"{self.n_cases:.10g} cases"
        if response:
            controls = f"{predictor} in {controls} ({response} {control})"
            cases += f" ({response} {case})"
        data = f"{controls} {self.direction} {cases}"
        interval = [] if self.ci is None else [self.ci.text()]
        return "\n".join(["", "Call:", call, "", f"Data: {data}.", self.auc.text(), *interval])


def _between(scores: Floats) -> Floats:
    """Thresholds below, between and above the scores. Between neighbouring doubles it is the upper one."""
    middles = scores[:-1] / 2 + scores[1:] / 2
    return np.concatenate([[-np.inf], np.where(middles > scores[:-1], middles, scores[1:]), [np.inf]])


def delong_variance(placements: Sequence[Floats], cases: Floats, controls: Floats) -> float:
    """The variance of the cases' mean placement plus that of the controls'."""
    variance = 0.0
    for values, counts in zip(placements, (cases, controls), strict=True):
        n = counts.sum()
        if n < 2:
            raise RglmError("DeLong's method needs at least two cases and two controls.")
        if np.abs(counts - np.round(counts)).max() > 1e-6:
            raise RglmError(
                "DeLong's method needs counts of cases and controls, but the weights are fractional."
            )
        variance += np.sum(counts * (values - np.sum(counts * values) / n) ** 2) / (n - 1) / n
    return float(variance)
