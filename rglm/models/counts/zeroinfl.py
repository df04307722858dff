"""Zero-inflated counts: a mixture of a count distribution and extra zeros."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from rglm.design.formula import Formula
from rglm.inference.coefficients.covariance import errors_of
from rglm.models.counts.densities import bounded_exp
from rglm.models.counts.hurdle import Hurdle
from rglm.models.counts.likelihoods import CountSettings, inflated, log_chances
from rglm.models.counts.settings import changed
from rglm.models.counts.two_parts import TwoParts
from rglm.solver.families.links import LINKS
from rglm.solver.newton.likelihood import Derivatives
from rglm.solver.newton.maximise import maximise
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.reduce import Rows
from rglm.support.arrays import Floats


class ZeroInflated(TwoParts, saved_as="zeroinfl"):
    """A zero-inflated model, with pscl's components. The zero part gives the chance of an extra zero."""

    function, own_arguments = "zeroinfl", ("dist", "link", "start", "maxit")
    titles = "Count model coefficients ({} with log link):", "Zero-inflation model coefficients ({} link):"

    @classmethod
    def derivatives(cls, settings: CountSettings, outcome: Outcome, eta: Floats) -> Derivatives:
        return inflated(settings, outcome.y, eta)

    def starts(self, rows: Rows) -> Iterator[Floats]:
        """A mixture can have several maxima, which differ in the zeros that they call extra."""
        tally, link, (_, zero, *_) = self.tally, LINKS[self.link].linkfun, self.likelihood.spans
        zeros, mean = tally.zeros / (tally.zeros + tally.positives), tally.total / tally.positives
        yield self.intercepts(mean, link(0.8 * zeros))
        # A hurdle's counts are those of this model, and its zero part takes every zero for an extra one.
        as_hurdle = partial(Hurdle.derivatives, self.settings._replace(link="logit"))
        likelihood, start = self.likelihood._replace(derivatives=as_hurdle), self.intercepts(mean, 0)
        apart = maximise(rows, likelihood, start, maxit=8, diagnose=False).parameters
        apart[zero] *= -1
        apart[zero.stop :] = 0
        yield apart
        yield self.intercepts(tally.total / (tally.zeros + tally.positives), link(0.1 * zeros))

    @cached_property
    def has_extra_zeros(self) -> bool:
        """False if the chance of one has run to zero in every row."""
        if not self.estimate.infinite[self.likelihood.spans[1]].any():
            return True
        rows, link = self.observations.rows, self.link
        predictors = self.likelihood.predictors_at(rows.layout, self.estimate.parameters)

        def largest(block: Block) -> float:
            return float(block.outcome.weighted(np.exp(log_chances(link, predictors(block)[1])[0][0])).max())

        return bool(rows.reduce(largest, max) > 1e-6 * self.estimate.weight / self.n)

    def share(self, eta: Floats, values: Floats) -> Floats:
        return np.exp(log_chances(self.link, eta[:, 1])[1][0])

    def zero_prediction(self, eta: Floats, values: Floats) -> Floats:
        return np.exp(log_chances(self.link, eta[:, 1])[0][0])

    @property
    def theta(self) -> float | None:
        """Of a negative binomial, whose variance is `mu + mu^2 / theta`."""
        return float(bounded_exp(self.estimate.parameters[-1])) if self.dist == "negbin" else None

    @property
    def SE_logtheta(self) -> float | None:
        return float(errors_of(self)[-1]) if self.dist == "negbin" else None


def zeroinfl(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    weights: Any = None,
    offset: Any = None,
    dist: Literal["poisson", "negbin", "geometric"] = "poisson",
    link: Literal["logit", "probit", "cloglog", "cauchit", "log"] = "logit",
    *,
    start: Any = None,
    maxit: int = 10000,
    contrasts: Any = None,
) -> ZeroInflated:
    """Zero-inflated regression of counts, as pscl's `zeroinfl`.

    In `y ~ x | z`, x explains the counts and z the chance of an extra zero; without a bar, x does both.
    Either part may have an `offset()`, and `offset=` goes to the counts. `link` is the zero part's.
    `start` is a dict of "count", "zero" and "theta".

    >>> from rglm import *
    >>> round(coef(zeroinfl("Days ~ Sex | Eth", data("quine")), model="zero"), 2)
    (Intercept)        EthN
          -4.22        2.06
    """
    own = {"dist": dist, "link": link, "maxit": maxit}
    rows = {"data": data, "subset": subset, "na_action": na_action, "weights": weights, "offset": offset}
    settings = changed(CountSettings(), own)
    return ZeroInflated.from_call(settings, formula=formula, start=start, contrasts=contrasts, **rows, **own)
