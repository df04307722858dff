"""Hurdle models: one part for zero or not, and another for the positive counts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from rglm.design.formula import Formula
from rglm.inference.coefficients.covariance import errors_of
from rglm.models.counts.densities import bounded_exp
from rglm.models.counts.likelihoods import CountSettings, ZeroDist, crossing, hurdled, positive_count
from rglm.models.counts.settings import changed
from rglm.models.counts.two_parts import TwoParts
from rglm.printing.labelled import NamedVector
from rglm.solver.families.links import LINKS
from rglm.solver.newton.likelihood import Derivatives
from rglm.solver.rows.block import Outcome
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Floats


class Hurdle(TwoParts, saved_as="hurdle"):
    """A hurdle model, with pscl's components. The zero part gives the chance of a positive count."""

    function, own_arguments = "hurdle", ("dist", "zero_dist", "link", "start", "maxit")
    titles = (
        "Count model coefficients (truncated {} with log link):",
        "Zero hurdle model coefficients ({} link):",
    )

    @classmethod
    def derivatives(cls, settings: CountSettings, outcome: Outcome, eta: Floats) -> Derivatives:
        return hurdled(settings, outcome.y, eta)

    @property
    def has_one_maximum(self) -> bool:
        return self.zero_dist != "negbin"

    def starts(self, rows: Rows) -> Iterator[Floats]:
        tally, link = self.tally, "cloglog" if self.zero_dist == "poisson" else self.link
        crossed = LINKS[link].linkfun(tally.positives / (tally.zeros + tally.positives))
        start = self.intercepts(tally.total / tally.positives, crossed)
        yield start
        # Theta may have a maximum, and another at either end.
        for log_theta in (3, -2) if self.settings.theta_parts else ():
            start = start.copy()
            start[self.likelihood.spans[1].stop :] = log_theta
            yield start

    def share(self, eta: Floats, values: Floats) -> Floats:
        of_count, of_zero = self.log_thetas(values)
        crossed = crossing(self.settings, True, eta[:, 1], of_zero)
        return np.exp(crossed.value - positive_count(self.dist, np.maximum(eta[:, 0], -230), of_count).value)

    @property
    def zero_dist(self) -> ZeroDist:
        return self.settings.zero_dist

    def _of_thetas(self, values: Floats) -> NamedVector | None:
        parts = self.settings.theta_parts
        return NamedVector(values[-len(parts) :], index=parts) if parts else None

    @property
    def theta(self) -> NamedVector | None:
        """For each part that is negative binomial."""
        return self._of_thetas(bounded_exp(self.estimate.parameters))

    @property
    def SE_logtheta(self) -> NamedVector | None:
        return self._of_thetas(errors_of(self))


def hurdle(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    offset: Any = None,
    dist: Literal["poisson", "negbin", "geometric"] = "poisson",
    zero_dist: Literal["binomial", "poisson", "negbin", "geometric"] = "binomial",
    link: Literal["logit", "probit", "cloglog", "cauchit", "log"] = "logit",
    *,
    start: Any = None,
    maxit: int = 10000,
    contrasts: Any = None,
) -> Hurdle:
    """Hurdle regression of counts, as pscl's `hurdle`.

    In `y ~ x | z`, z explains the chance of a positive count and x its size; without a bar, x does both.
    The hurdle is binomial with a `link`, or a count distribution censored at 1. The rest is as in `zeroinfl`.

    >>> from rglm import *
    >>> round(hurdle("Days ~ Sex | Eth", data("quine"), dist="negbin").theta, 2)
    count
      1.2
    """
    own = {"dist": dist, "zero_dist": zero_dist, "link": link, "maxit": maxit}
    rows = {"data": data, "subset": subset, "na_action": na_action, "weights": weights, "offset": offset}
    settings = changed(CountSettings(), own)
    return Hurdle.from_call(settings, formula=formula, start=start, contrasts=contrasts, **rows, **own)
