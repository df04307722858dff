"""Turning a model frame's response into numbers that suit the family, or saying why it does not."""

from __future__ import annotations

import json
from functools import partial

import numpy as np

from rglm.design.design import Response
from rglm.model.response import ResponseCoding
from rglm.solver.families.builtin import TweedieFamily
from rglm.solver.families.family import Family
from rglm.solver.irls.totals import Totals
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.reduce import Rows
from rglm.support.arguments import listed
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

_NON_EVENTS = ("no", "false", "0")


def _listed(levels: tuple[str, ...]) -> str:
    return listed([f"'{level}'" for level in levels])


def _non_event(response: Response) -> int:
    """The code of the level that counts as failure. In text the alphabet must not decide it."""
    if response.kind != "text" or len(response.levels) < 2:
        return 0
    plain = [code for code, level in enumerate(response.levels) if level.lower() in _NON_EVENTS]
    if len(plain) != 1:
        name = response.name
        first, second = (json.dumps(each, ensure_ascii=False) for each in response.levels)
        raise RglmError(
            f"The response {name} is text, and nothing says whether {first} or {second} is the event. "
            f"Name the event, as in {name} == {first} ~ ... or {name} == {second} ~ ..., or make it a "
            "factor whose first level is the non-event."
        )
    return plain[0]


def check_kind(family: Family, response: Response) -> None:
    """Refuse a response that the family cannot take, whatever its values."""
    name, levels = response.name, tuple(response.levels or ())
    width = response.values.shape[1] if response.values.ndim == 2 else 1
    if width > 1 + family.is_binomial:
        raise RglmError(
            f"The response {name} has {width} columns. A model takes one, or for the binomial family "
            "cbind(successes, failures); fit each response by itself."
        )
    if response.kind in ("factor", "text") and not family.is_binomial:
        raise RglmError(
            f"The response {name} is not numeric: its values are {_listed(levels)}. The "
            f"{family.family} family needs numbers. Convert the column; or use glm() with family=binomial "
            "for two classes, multinom() for more."
        )
    if response.kind == "text" and len(levels) > 2:
        raise RglmError(
            f"The response {name} has {len(levels)} different values ({_listed(levels)}), but a binomial "
            f"response has two. Correct any misspelt ones, name the event as in {name} == '{levels[-1]}', "
            "or use multinom()."
        )
    _non_event(response)
    if len(levels) > 2:
        warn(
            f"The response {name} has {len(levels)} levels. As in R, the first ('{levels[0]}') counts as "
            "failure and all others as success. multinom() models each level."
        )


def outcome_of(
    response: Response, weights: Floats | None, offset: Floats | None, failure: str | None = None
) -> Outcome:
    """`failure` is the level that a fit took as the non-event, for scoring it on new rows."""
    values = response.values
    if response.kind in ("factor", "text"):
        code = _non_event(response) if failure is None else response.levels.index(failure)
        return Outcome((values != code).astype(float), weights, offset)
    if values.ndim == 1 or values.shape[1] == 1:
        return Outcome(values.reshape(-1), weights, offset)
    if (values < 0).any():
        raise RglmError(
            f"The response {response.name} has negative counts. Its columns are successes and failures: "
            "write cbind(successes, total - successes)."
        )
    trials = values.sum(axis=1)
    y = np.divide(values[:, 0], trials, out=np.zeros(len(trials)), where=trials > 0)
    return Outcome(y, trials if weights is None else trials * weights, offset, trials)


def class_labels(response: Response) -> tuple[str, str]:
    """What a binomial response calls a failure and a success."""
    levels = tuple(response.levels or ())
    if len(levels) > 1:
        code = _non_event(response)
        return levels[code], levels[1 - code] if len(levels) == 2 else f"not {levels[0]}"
    return ("FALSE", "TRUE") if response.kind == "logical" else ("0", "1")


def check_values(response: Response, family: Family, rows: Rows, totals: Totals) -> None:
    """Refuse values outside the family's range, and warn of counts that are not whole."""
    if not totals.n_used:
        raise RglmError("No observations are left to fit: every row has a weight of zero, or no trials.")
    _check_range(response.name, family, totals)
    at_an_end = totals.low == totals.high and totals.low in family.variance_functions.mean_range
    if at_an_end and (rows.layout.intercept or response.levels):
        value = "" if response.levels else f" ({class_labels(response)[int(totals.low)]})"
        raise RglmError(
            f"The response {response.name} has only one value{value} in the rows used, so there is nothing "
            "to model. Check its coding, the subset, and the rows dropped for missing values."
        )
    if family.family == "binomial" and (totals.has_weights or not totals.is_binary):
        if rows.reduce(_has_fractional_successes, max):
            warn(
                f"The response {response.name} has non-integer numbers of successes. For proportions give "
                "the numbers of trials as weights, and for fractions use family=quasibinomial. For survey "
                "weights use svyglm(): the standard errors of glm() do not hold for them, under any family."
            )
    elif family.family == "poisson" and rows.reduce(_has_fractional_counts, max):
        warn(
            f"The response {response.name} has non-integer values, so the Poisson model has no AIC. "
            "Use family=quasipoisson, or model the counts with an offset."
        )


def check_default_family(response: Response, totals: Totals) -> None:
    """R's default family is gaussian. The binomial one suits only events and counted trials."""
    if totals.low >= 0 and totals.high <= 1 and not (totals.is_binary or totals.has_weights):
        raise RglmError(
            f"The response {response.name} has fractions and no numbers of trials, so it needs a family. "
            "Give family=gaussian, R's default, for a straight line; family=quasibinomial for a "
            "fractional logit; or the trials as weights."
        )


def _check_range(name: str, family: Family, totals: Totals) -> None:
    low, high = family.variance_functions.mean_range
    found = f"{name} runs from {totals.low:g} to {totals.high:g}"
    if family.is_binomial and (totals.low < 0 or totals.high > 1):
        recode = f"If it codes two classes, write factor({name}) or {name} == {totals.high:g}. "
        raise RglmError(
            f"The {family.family} family needs 0 <= y <= 1, but {found}. "
            + recode * (totals.high - totals.low in (1, 2))
            + "glm() is binomial unless told otherwise: for measurements give family=gaussian or use lm(), "
            "for counts family=poisson, for successes out of trials cbind(successes, failures)."
        )
    needs_positive = family.family == "Gamma" or family.variance_functions.name == "mu^3"
    if isinstance(family, TweedieFamily) and family.var_power >= 2 and totals.low <= 0:
        raise RglmError(
            f"With var_power={family.var_power:g} the Tweedie family allows no zero or negative values, but "
            f"{found}. For exact zeros choose a power between 1 and 2."
        )
    if needs_positive and totals.low <= 0:
        raise RglmError(
            f"The {family.family} family allows no zero or negative values, but {found}. Correct or leave "
            "out those rows, or use family=quasipoisson, which allows zeros."
        )
    if totals.low < low or totals.high > high:
        refused = "negative values" if (low, high) == (0, np.inf) else f"values outside {low:g} to {high:g}"
        raise RglmError(
            f"The {family.family} family allows no {refused}, but {found}. Correct or leave out those rows, "
            "or use family=gaussian."
        )


def _has_fractional_successes(block: Block) -> bool:
    successes = block.outcome.y * block.outcome.counts()
    return bool((abs(successes - np.rint(successes)) > 1e-3).any())


def _has_fractional_counts(block: Block) -> bool:
    y = block.outcome.y
    return bool((abs(y - np.rint(y)) > 1e-7 * np.maximum(y, 1)).any())


def family_coding(family: Family) -> ResponseCoding:
    """How a family reads the response."""
    return ResponseCoding(partial(check_kind, family), outcome_of)
