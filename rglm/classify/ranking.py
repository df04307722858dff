"""Cases and controls counted at each distinct score: one sort, from which every curve and area follows."""

from typing import NamedTuple

import numpy as np

from rglm.support.arrays import Floats


class Ranking(NamedTuple):
    """The distinct scores in rising order, with the weight of the cases and the controls at each."""

    scores: Floats
    cases: Floats
    controls: Floats

    def positives(self) -> tuple[Floats, Floats]:
        """The cases and the controls at or above each score, and then 0 for a threshold above them all."""
        return _from_the_top(self.cases), _from_the_top(self.controls)

    def placements(self) -> tuple[Floats, Floats]:
        """At each score, the share of controls below it and of cases above it. A tie counts half."""
        below, above = np.cumsum(self.controls), _from_the_top(self.cases)
        return (below - self.controls / 2) / below[-1], (above[1:] + self.cases / 2) / above[0]

    def area(self) -> float:
        """The chance that a case outranks a control, which is the area under the ROC curve."""
        below = np.cumsum(self.controls)
        return float(np.sum(self.cases * (below - self.controls / 2)) / (self.cases.sum() * below[-1]))


def rank(scores: Floats, cases: Floats, controls: Floats) -> Ranking:
    """Rank rows that each hold some weight of cases and of controls."""
    order = np.argsort(scores)
    ranked = scores[order]
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    return Ranking(
        ranked[starts], np.add.reduceat(cases[order], starts), np.add.reduceat(controls[order], starts)
    )


def _from_the_top(weights: Floats) -> Floats:
    return np.append(np.cumsum(weights[::-1])[::-1], 0.0)


def area_up_to(x: Floats, y: Floats, stop: float) -> float:
    """The area under the line through points of rising x, from the first point up to `stop`."""
    inside = int(np.searchsorted(x, stop, side="right"))
    last = np.interp(stop, x[inside - 1 : inside + 1], y[inside - 1 : inside + 1])
    x, y = np.append(x[:inside], min(stop, x[-1])), np.append(y[:inside], last)
    return float(np.sum(np.diff(x) * (y[1:] + y[:-1])) / 2)
