"""A GLM for the population's mean, where the rows come in correlated clusters."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from rglm.design.formula import Formula, as_formula
from rglm.model.arguments import data_and_family_of
from rglm.model.model import local_observations
from rglm.model.observations import LocalObservations
from rglm.models.gee.correlation import Autoregressive, Exchangeable, Unsolved, Unstructured
from rglm.models.gee.equations import Correlation, EstimatingEquations
from rglm.models.gee.summary import ClusterFigures, Corstr, GeeglmSummary, geeglm_text
from rglm.models.marginal.estimate import IndependenceFit
from rglm.models.marginal.model import MarginalModel, MarginalState
from rglm.printing.labelled import NamedVector
from rglm.rlang.coercion import check_exact
from rglm.rlang.evaluate import about
from rglm.solver.families.builtin import FamilyLike, as_family, gaussian
from rglm.solver.families.family import Family
from rglm.support.arguments import Positive, match_arg
from rglm.support.arrays import Bools, Floats, Ints
from rglm.support.conditions import RglmError


class GeeSettings(NamedTuple):
    family: Family
    corstr: Corstr = "independence"
    scale_fix: bool = False
    scale_value: float = 1


class GeeglmState(MarginalState):
    figures: ClusterFigures


def _clusters(seen: LocalObservations, used: Bools) -> Ints:
    if "id" not in seen.row_values or seen.row_values["id"].data.ndim > 1:
        raise RglmError(
            'geeglm() needs id=, one column that says which cluster a row is in, as id="subject".'
        )
    with about("id"):
        codes, found = pd.factorize(check_exact(seen.row_values["id"]).data[used])
    if len(found) < 2:
        raise RglmError(
            "id has fewer than two values in the fitted rows of weight above zero. The standard errors need "
            "many clusters."
        )
    return np.asarray(codes)


def _times(
    seen: LocalObservations, used: Bools, clusters: Ints, corstr: Corstr
) -> tuple[Ints, tuple[str, ...]]:
    """The rank of each row's wave, as in geepack; and a remark if that hides their spacing.

    Without waves it is the row's place in its cluster, where a row of weight zero is a missed visit.
    """
    if corstr not in ("ar1", "unstructured"):
        return np.zeros(0, np.intp), ()
    if (waves := seen.row_values.get("waves")) is None:
        ids = pd.Series(seen.row_values["id"].data)
        return ids.groupby(ids, sort=False).cumcount().to_numpy()[used], ()
    if waves.kind == "text" or waves.data.ndim > 1:
        raise RglmError(
            "waves must have an order in time: give numbers, dates, or a factor with its levels in order."
        )
    values, times = np.unique(waves.data[used], return_inverse=True)
    if (is_repeated := pd.Index(clusters * len(values) + times).duplicated()).any():
        raise RglmError(
            f"The row labelled {seen.selection.index[used][is_repeated][0]} has the same id and waves "
            f'as an earlier row, and "{corstr}" allows one row at a time. Check id, or use "exchangeable".'
        )
    steps = np.diff(values)
    is_uneven = corstr == "ar1" and not waves.is_coded and len(steps) and steps.max() > 1.2 * steps.min()
    remark = "The waves are unevenly spaced. As in geepack, each is one step after the one before."
    return times, (remark,) if is_uneven else ()


class Geeglm(MarginalModel[GeeSettings], saved_as="geeglm"):
    """A model fitted by generalised estimating equations. `alpha` is its working correlation."""

    function, wald_verbs = "geeglm", "anova(), Anova() or waldtest()"
    own_arguments, row_arguments = (*GeeSettings._fields, "start", "std_err"), ("id", "waves")
    settings_of, kind_of_errors = GeeSettings, "robust (sandwich)"

    figures: ClusterFigures

    def _solve(self, start: Floats | None) -> None:
        seen = local_observations(self, self.function)
        family, corstr, scale_fix, scale_value = self.settings
        if scale_value != 1 and not scale_fix:
            raise RglmError("scale_value is the scale under scale_fix=True. Give both, or neither.")
        used = seen.prior_weights() > 0
        clusters = _clusters(seen, used)
        times, remarks = _times(seen, used, clusters, corstr)
        fit = IndependenceFit.of(seen, family, start)
        glm, faults, sizes = fit.glm, fit.faults(), np.bincount(clusters)
        equations = EstimatingEquations.around(fit, clusters, scale_value if scale_fix else None)
        correlation: Correlation | None = None
        shift, alpha = np.zeros(glm.rank), np.zeros(0)
        with np.errstate(all="ignore"):
            try:
                if corstr != "independence":
                    if glm.boundary or glm.infinite_parameters().any():
                        raise Unsolved("With that fault no working correlation can be estimated.")
                    if sizes.max() < 2:
                        raise Unsolved("No cluster has two rows, so there is no correlation. Check id.")
                    if corstr == "exchangeable":
                        correlation = Exchangeable(clusters, equations.weights)
                    else:
                        in_time = Autoregressive if corstr == "ar1" else Unstructured
                        correlation = in_time(clusters, equations.weights, times)
                    shift, alpha = equations.solve(correlation, glm.rank)
            except Unsolved as cause:
                correlation, corstr = None, "independence"
                faults.append(
                    f'{cause} These are the estimates of corstr="independence", with robust errors.'
                )
            if correlation is None and not fit.faults():
                with suppress(Unsolved):  # this only adds digits to a fit that has converged
                    shift = equations.solve(None, glm.rank)[0]
            found = equations.sandwich(shift, correlation, alpha)
        if len(sizes) <= glm.rank:
            faults.append(
                f"There are {len(sizes)} clusters for {glm.rank} coefficients, so the robust standard errors "
                "are far too small, or zero. Use fewer terms, or a mixed model."
            )
        self.estimate = fit.estimate(found.variance, faults, shift)
        counts, alphas = (len(sizes), int(sizes.max())), (tuple(alpha.tolist()), found.alpha_errors)
        self.figures = ClusterFigures(
            corstr, *counts, scale_fix, found.scale, found.scale_error, *alphas, remarks
        )

    def changed_settings(self, changes: dict[str, Any]) -> GeeSettings:
        match_arg(changes.pop("std_err", "san.se"), ("san.se",), "std_err")
        family, corstr, scale_fix, scale_value = super().changed_settings(changes)
        chosen: Any = match_arg(corstr, get_args(Corstr), "corstr")
        if not (isinstance(scale_fix, bool) and isinstance(scale_value, int | float) and scale_value > 0):
            raise RglmError("scale_fix must be True or False, and scale_value a positive number.")
        return GeeSettings(as_family(family), chosen, scale_fix, scale_value)

    def state(self) -> GeeglmState:
        return self._state(GeeglmState)

    @property
    def corstr(self) -> str:
        return self.figures.corstr

    @property
    def dispersion(self) -> float:
        return self.figures.scale

    @property
    def alpha(self) -> NamedVector:
        """R's `fit$geese$alpha`. It is empty under independence."""
        return NamedVector(self.figures.correlations()["Estimate"].rename(None))

    def parameter_tests(self) -> tuple[Floats, Floats]:
        """geepack's Wald statistics are chi-squared."""
        statistics, p_values = super().parameter_tests()
        return statistics**2, p_values

    def notes(self) -> list[str]:
        return [*self.faults(), *self.figures.remarks]

    def resid(self, type: Literal["pearson", "working", "response"] | None = None) -> pd.Series[float]:
        """By default Pearson's, as in geepack."""
        return self._residuals(type or "pearson")

    def summary(self, *, digits: int | None = None, signif_stars: bool = True) -> GeeglmSummary:
        """Wald tests with robust standard errors, the scale, and the working correlation."""
        return GeeglmSummary(self, self.figures, digits, signif_stars)

    def text(self) -> str:
        return geeglm_text(self, self.figures)


def geeglm(
    formula: str | Formula,
    *data_and_family: Any,
    data: Any = None,
    family: FamilyLike | None = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    start: Any = None,
    offset: Any = None,
    contrasts: Any = None,
    id: Any = None,
    waves: Any = None,
    corstr: Corstr = "independence",
    scale_fix: bool = False,
    scale_value: Positive = 1,
    std_err: Literal["san.se"] = "san.se",
) -> Geeglm:
    """Generalised estimating equations for repeated measures, as geepack's `geeglm`.

    The data and the family follow the formula in either order; the family is gaussian unless you give
    another. Rows with one value of `id` are a cluster, wherever they lie. Under "ar1" and "unstructured" time
    is the order of `waves`, or else of a cluster's rows. The standard errors hold even if `corstr` is wrong.

    >>> from rglm import *
    >>> fit = geeglm("y ~ trt + week", binomial, data("bacteria"), id="ID", corstr="exchangeable")
    >>> round(fit.alpha, 3)
    alpha
    0.131
    """
    formula = as_formula(formula)
    data, family = data_and_family_of("geeglm", data_and_family, data, family)
    rows = {"data": data, "weights": weights, "subset": subset, "na_action": na_action, "offset": offset}
    own = {"family": family, "start": start, "id": id, "waves": waves}
    own |= {"corstr": None if corstr == "independence" else corstr, "scale_fix": scale_fix or None}
    own |= {"scale_value": None if scale_value == 1 else scale_value}
    settings = GeeSettings(as_family(family or gaussian), corstr, scale_fix, scale_value)
    return Geeglm.from_call(settings, formula=formula, contrasts=contrasts, **rows, **own)
