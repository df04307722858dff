"""Pseudo R squared: a model's likelihood against that of the intercept and the offset alone."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import scipy

from rglm.contract.capabilities import HasLikelihood
from rglm.contract.fitted import Fitted
from rglm.contract.log_likelihood import LogLik
from rglm.design.formula import Formula
from rglm.inference.comparison import nesting, scopes
from rglm.inference.comparison.conventions import conventions, with_likelihood
from rglm.inference.comparison.model_tests import log_likelihoods
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.layout import matrix_text
from rglm.printing.markup import Element, labelled_grid
from rglm.printing.numbers import format_numbers, signif
from rglm.printing.report import FrozenReport
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError

Measure: TypeAlias = Literal[
    "McFadden",
    "McFaddenAdj",
    "CoxSnell",
    "Nagelkerke",
    "AldrichNelson",
    "VeallZimmermann",
    "Efron",
    "McKelveyZavoina",
    "Tjur",
    "AIC",
    "BIC",
    "logLik",
    "logLik0",
    "G2",
    "all",
]

_NOTE = "Note: For models fit with REML, these statistics are based on refitting with ML"
_MEASURES = ["McFadden", "Cox and Snell (ML)", "Nagelkerke (Cragg and Uhler)"]


def _admitted(given: Fitted, verb: str) -> HasLikelihood:
    model = with_likelihood(given, verb)
    way_out = 'Use the explained share, 1 - fit.deviance / fit.null_deviance, and anova(fit, test="F").'
    model.check_likelihood(f"{verb}()", way_out)
    return model


@singledispatch
def null_likelihood(model: HasLikelihood) -> LogLik:
    return model.with_formula(scopes.null_formula(model)).logLik()


class _Comparison(NamedTuple):
    model: LogLik
    null: LogLik

    @property
    def statistic(self) -> float:
        return 2 * (self.model - self.null)

    def measures(self) -> Floats:
        """McFadden's, Cox and Snell's, and Nagelkerke's."""
        count, null = self.model.nobs, np.float64(self.null)
        with np.errstate(all="ignore"):
            cox_snell = -np.expm1(-self.statistic / count)
            return np.array([1 - self.model / null, cox_snell, cox_snell / -np.expm1(2 * null / count)])


def pR2(object: Fitted) -> NamedVector:
    """Log-likelihoods and three pseudo R squared, as pscl's `pR2`.

    The null model keeps the rows, the weights and the offset.

    >>> from rglm import *
    >>> pR2(glm("am ~ wt", data("mtcars")))
            llh     llhNull          G2    McFadden        r2ML        r2CU
     -9.5880424 -21.6148666  24.0536485   0.5564145   0.5284247   0.7131233
    """
    model = _admitted(object, "pR2")
    both = _Comparison(model.logLik(), null_likelihood(model))
    names = ["llh", "llhNull", "G2", "McFadden", "r2ML", "r2CU"]
    return NamedVector([*map(float, both), both.statistic, *both.measures()], index=names, dtype=float)


@singledispatch
def measures_by_row(model: HasLikelihood) -> dict[str, float]:
    """Those of Efron's, McKelvey and Zavoina's, and Tjur's measures that this model has."""
    return {}


def PseudoR2(x: Fitted, which: Measure | Sequence[Measure] | None = None) -> NamedVector:
    """The pseudo R squared that `which` names, by default McFadden's, as DescTools's `PseudoR2`.

    "all" gives every one that the model has. "Efron" needs a `glm`, "Tjur" the binomial family, and
    "McKelveyZavoina" its logit or probit link.

    >>> from rglm import *
    >>> PseudoR2(glm("am ~ wt", data("mtcars")), ["Nagelkerke", "Tjur"])
    Nagelkerke       Tjur
     0.7131233  0.6240028
    """
    model = _admitted(x, "PseudoR2")
    names = [which] if isinstance(which, str) else list(which or ["McFadden"])
    own, null = both = _Comparison(model.logLik(), null_likelihood(model))
    found = dict(zip(("McFadden", "CoxSnell", "Nagelkerke"), both.measures(), strict=True))
    share, size = both.statistic / (both.statistic + own.nobs), model.parameters.rank
    with np.errstate(all="ignore"):
        found["McFaddenAdj"] = 1 - (own - size) / np.float64(null)
        found["VeallZimmermann"] = share * (1 - own.nobs / (2 * np.float64(null)))
    found |= {"AldrichNelson": share, "AIC": own.criterion(2), "BIC": own.criterion(None)}
    found |= {"logLik": float(own), "logLik0": float(null), "G2": both.statistic}
    if not found.keys() >= set(names):
        found |= measures_by_row(model)
    known = [name for name in get_args(Measure) if name in found]
    if lacking := [name for name in names if name not in (*known, "all")]:
        raise RglmError(f"This model has no {lacking[0]} measure. Choose from {', '.join(known)}.")
    chosen = known if "all" in names else names
    return NamedVector([found[name] for name in chosen], index=chosen, dtype=float)


class PseudoRSquared(FrozenReport):
    """What `nagelkerke` returns: rcompanion's list, whose numbers are rounded as it rounds them."""

    def __init__(self, both: _Comparison, descriptions: list[str], is_nested: bool, gain: float) -> None:
        """`gain` is the log of the likelihood ratio that is tested."""
        df, statistic = both.null.df - both.model.df, 2 * abs(gain)
        p_value = float(scipy.special.chdtrc(abs(df), statistic)) if df else 1.0
        p_value = p_value if is_nested else np.nan
        self.Models = NamedMatrix({"": descriptions}, index=["Model:", "Null:"])
        self.Pseudo_R_squared_for_model_vs_null = NamedMatrix(
            {"Pseudo.R.squared": signif(both.measures(), 6)}, index=_MEASURES
        )
        self.Likelihood_ratio_test = NamedMatrix(
            [signif([df, -gain, statistic, p_value], 5)],
            index=[""],
            columns=["Df.diff", "LogLik.diff", "Chisq", "p.value"],
        )
        self.Number_of_observations = NamedMatrix({"": [each.nobs for each in both]}, index=self.Models.index)

    def text(self) -> str:
        quoted = [f'"{description}"' for description in self.Models[""]]
        parts = {
            "Models": matrix_text([quoted], list(self.Models.index), [""], right=False),
            "Pseudo.R.squared.for.model.vs.null": repr(self.Pseudo_R_squared_for_model_vs_null),
            "Likelihood.ratio.test": repr(self.Likelihood_ratio_test),
            "Number.of.observations": repr(self.Number_of_observations),
            "Messages": f'[1] "{_NOTE}"',
            "Warnings": '[1] "None"',
        }
        return "\n".join(f"${name}\n{text}\n" for name, text in parts.items())

    def blocks(self) -> list[Element]:
        grids = [
            labelled_grid(
                [format_numbers(table[name]) for name in table], list(table.index), list(table.columns)
            )
            for table in (self.Pseudo_R_squared_for_model_vs_null, self.Likelihood_ratio_test)
        ]
        return ["\n".join(f"{role} {text}" for role, text in self.Models[""].items()), *grids]


def _description(model: Fitted, formula: Formula) -> str:
    return ", ".join([model.function, str(formula), *conventions(model).call_details])


def nagelkerke(fit: Fitted, null: Fitted | None = None, restrictNobs: bool = False) -> PseudoRSquared:
    """Three pseudo R squared and the likelihood-ratio test, as rcompanion's `nagelkerke`.

    The null model has the intercept and the offset, on the model's own rows, unless you give another.
    That must have the same rows, or with `restrictNobs` its formula is fitted again on the model's.

    >>> from rglm import *
    >>> nagelkerke(glm("am ~ wt", data("mtcars"))).Pseudo_R_squared_for_model_vs_null
                                 Pseudo.R.squared
    McFadden                             0.556414
    Cox and Snell (ML)                   0.528425
    Nagelkerke (Cragg and Uhler)         0.713123
    """
    model = _admitted(fit, "nagelkerke")
    own, is_nested = model.logLik(), True
    if null is None:
        other, description = null_likelihood(model), _description(model, scopes.null_formula(model))
    else:
        null = _admitted(null, "nagelkerke")
        if restrictNobs and not model.observations.has_rows_of(null.observations):
            nesting.require_same_family([model, null])
            null = model.with_formula(null.formula)
        other, description = null.logLik(), _description(null, null.formula)
        if not model.observations.has_rows_of(null.observations):
            raise RglmError(
                f"The model ({own.nobs:,} rows) and the null model ({other.nobs:,} rows) do not have the "
                "same rows, response and weights. Leave null= out, or give restrictNobs=True."
            )
        is_nested = nesting.nested_neighbours([model, null], [own.df, other.df])[1]
    likelihoods: Sequence[float] = own, other
    if model.is_penalised or (null is not None and null.is_penalised):  # tested as lrtest() does
        null = model.with_formula(scopes.null_formula(model)) if null is None else null
        likelihoods = log_likelihoods(model, [model, null])
    descriptions = [_description(model, model.formula), description]
    return PseudoRSquared(_Comparison(own, other), descriptions, is_nested, likelihoods[0] - likelihoods[1])
