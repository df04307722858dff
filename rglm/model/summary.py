"""What the summary of every kind of model has."""

from abc import ABC, abstractmethod

from rglm.printing.coefmat import Coefmat, frame_coefmat
from rglm.printing.labelled import NamedMatrix
from rglm.printing.report import FrozenReport


class ModelSummary(FrozenReport, ABC):
    @property
    @abstractmethod
    def coefficients(self) -> NamedMatrix:
        """What `coef(summary(fit))` gives."""

    @property
    def coef(self) -> NamedMatrix:
        """R's `summary(fit)$coef`, which is short for the coefficients."""
        return self.coefficients


class OneTableSummary(ModelSummary):
    """It prints one table of tests, and hands out the rows of the coefficients that are not aliased."""

    def __init__(self, table: NamedMatrix, digits: int | None, signif_stars: bool) -> None:
        self._table, self._digits, self._stars = table, digits, signif_stars

    @property
    def coefficients(self) -> NamedMatrix:
        return self._table.dropna(subset="Estimate")

    def _coefmat(self) -> Coefmat:
        return frame_coefmat(self._table, self._digits, self._stars)
