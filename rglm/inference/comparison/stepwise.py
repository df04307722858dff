"""`step` and `stepAIC`: add or drop one term at a time while the AIC falls."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Mapping, Sequence
from math import isfinite
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from rglm.contract.capabilities import HasLikelihood
from rglm.contract.fitted import Fitted
from rglm.inference.anova_table import headed_frame, row_numbers
from rglm.inference.comparison import scopes
from rglm.inference.comparison.conventions import not_negative, with_likelihood
from rglm.inference.comparison.scopes import Scope, Term
from rglm.inference.comparison.significance import changes
from rglm.inference.comparison.single_terms import Criterion, TermTest, criterion_for
from rglm.printing.labelled import RFrame
from rglm.printing.numbers import format_number, round_half_even
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn
from rglm.support.progress import progress

Model = TypeVar("Model", bound=Fitted)
Direction: TypeAlias = Literal["both", "backward", "forward"] | None

_ROUNDING = 1e-7


class _Move(NamedTuple):
    sign: str
    term: Term

    def __str__(self) -> str:
        return f"{self.sign} {self.term.label}"


class _Stage(NamedTuple):
    move: str
    df_residual: float
    deviance: float
    value: float


class _Search(NamedTuple):
    """`lower` is None if no term may leave, and `upper` is empty if none may join."""

    lower: Sequence[Term] | None
    upper: Sequence[Term]
    by: Criterion
    trace: bool

    def best_move(self, fit: HasLikelihood) -> _Move | None:
        """A term that adds nothing to the rank goes first. Otherwise the least criterion wins."""
        offers = {"-": [] if self.lower is None else scopes.droppable(fit, self.lower)}
        offers["+"] = scopes.addable(fit, self.upper)
        moves: list[_Move | None] = [None]
        table: dict[str, Floats] = {}
        for sign, terms in offers.items():
            if not terms:
                continue
            columns = self.by.columns(fit, sign, terms)
            if sign == "-" and len(idle := np.flatnonzero(columns["Df"] == 0)):
                return _Move(sign, terms[idle[-1] - 1])
            moves += [_Move(sign, term) for term in terms]
            table = {name: np.append(table[name], v[1:]) for name, v in columns.items()} if table else columns
        if not table:
            return None
        # Values that differ only by rounding keep their order.
        rises = np.round(table[self.by.name] - table[self.by.name][0], 9)
        order = [int(row) for row in np.argsort(rises, kind="stable") if table["Df"][row] != 0]
        if self.trace:
            shown = {name: values[order] for name, values in table.items()}
            print(repr(self.by.laid_out(shown, [str(moves[row] or "<none>") for row in order], [])))
        return moves[order[0]]

    def announce(self, word: str, fit: HasLikelihood) -> None:
        if self.trace:
            value = format_number(float(round_half_even(self.by.of(fit)[1], 2)))
            print(f"{word}:  AIC={value}", *fit.formula.lines(), "", sep="\n")

    def stage(self, move: str, fit: HasLikelihood) -> _Stage:
        return _Stage(move, self.by.df_residual(fit), fit.deviance, self.by.of(fit)[1])

    def run(self, fit: HasLikelihood, steps: float) -> tuple[HasLikelihood, list[_Stage]]:
        self.announce("Start", fit)
        path, held = [self.stage("", fit)], list[warnings.WarningMessage]()
        with progress("Steps taken", shown=not self.trace) as tick:
            while len(path) <= steps and isfinite(path[-1].value) and (move := self.best_move(fit)):
                with scopes.held_warnings() as its_warnings:
                    reached = fit.with_formula(scopes.changed(fit.formula, move.sign, [move.term]))
                self.announce("\nStep", reached)
                if not self.by.of(reached)[1] < path[-1].value + _ROUNDING:
                    if self.trace:
                        print("The AIC did not fall, so this step is taken back.")
                    break
                fit, held = reached, its_warnings
                path.append(self.stage(str(move), fit))
                tick()
        for warning in held:
            warn(str(warning.message))
        fit.warn_of_faults()
        self.by.warn_of_fit(fit)
        return fit, path


def _path_table(path: Sequence[_Stage], first: HasLikelihood, last: HasLikelihood, by: Criterion) -> RFrame:
    moves, df_left, left, values = zip(*path, strict=True)
    df = -changes(df_left)
    columns = {
        "Step": moves,
        "Df": abs(df) if by.follows_mass else df,
        "Deviance": abs(changes(left)),
        "Resid. Df": df_left,
        "Resid. Dev": left,
        by.name: values,
    }
    if not by.follows_mass:
        return RFrame(columns, index=row_numbers(len(path)))
    title = "Stepwise Model Path \nAnalysis of Deviance Table"
    models = ["\nInitial Model:", *first.formula.lines(), "\nFinal Model:", *last.formula.lines()]
    return headed_frame(columns, [title, *models, "\n"])


def _bounds(fit: HasLikelihood, scope: Any) -> tuple[list[Term], list[Term]]:
    if scope is None:
        return [], scopes.listed(fit)
    given = dict(scope) if isinstance(scope, Mapping) else {"upper": scope}
    if given.keys() - {"lower", "upper"} or not all(
        end is None or scopes.is_formula(end) for end in given.values()
    ):
        raise RglmError(
            'scope is the largest formula, such as "~ .^2", or a dict such as '
            '{"lower": "~ x", "upper": "~ x + z + w"}.'
        )
    lower, upper = (
        [] if given.get(end) is None else scopes.terms_in(fit, given[end]) for end in ("lower", "upper")
    )
    scopes.require_in_model(fit, lower, "The lower scope")
    if upper:
        scopes.require_holds_model(fit, upper)
    return lower, upper


def _select(
    fit: HasLikelihood, scope: Any, direction: Direction, steps: int, by: Criterion, trace: int
) -> Fitted:
    fit.check_likelihood("A search by AIC", 'Compare terms with drop1(fit, test="F").')
    if fit.is_penalised:
        raise RglmError('A Firth fit has no AIC to search by. Compare terms with drop1(fit, test="LRT").')
    direction = direction or ("backward" if scope is None else "both")
    lower, upper = _bounds(fit, scope)
    upper = [] if direction == "backward" else upper
    first = scopes.on_complete_rows(fit, upper)
    if not isfinite(value := by.of(first)[1]):
        raise RglmError(
            f"The model's AIC is {format_number(value)}, so no other can be compared with it. "
            "A perfect fit causes this, and so do counts that are not whole numbers."
        )
    search = _Search(None if direction == "forward" else lower, upper, by, bool(trace))
    last, path = search.run(first, not_negative(steps, "steps"))
    result = copy.copy(last)
    vars(result)["anova"] = _path_table(path, first, last, by)
    return result


def step(
    object: Model,
    scope: Scope | Mapping[str, Scope | None] | None = None,
    scale: float = 0,
    direction: Direction = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    test: TermTest = "none",
) -> Model:
    """Choose a model by AIC, one term at a time, as R's `step`. `k=log(n)` gives the BIC.

    `scope` is the largest formula, or a dict with "lower" and "upper"; a fitted model stands for its
    formula. `direction` is "backward" without a scope, and otherwise "both", unless you say "forward".
    Every model is fitted on the same rows. The result's `anova` is the table of the steps taken.

    >>> from rglm import *
    >>> best = step(lm("mpg ~ wt + drat + qsec", data("mtcars")), k=4, trace=0)
    >>> best.formula
    mpg ~ wt + qsec
    >>> list(best.anova["Step"])
    ['', '- drat']
    """
    model = with_likelihood(object, "step")
    by = criterion_for(model, "step", k, scale, test)
    return cast(Model, _select(model, scope, direction, steps, by, trace))


def stepAIC(
    object: Model,
    scope: Scope | Mapping[str, Scope | None] | None = None,
    scale: float = 0,
    direction: Direction = None,
    trace: int = 1,
    *,
    steps: int = 1000,
    k: float = 2,
    test: TermTest = "none",
) -> Model:
    """MASS's `stepAIC`. It is `step`, except that a `glm_nb` model's theta is estimated for every candidate.

    >>> from rglm import *
    >>> stepAIC(glm_nb("Days ~ Eth + Age + Sex", data("quine")), trace=False).formula
    Days ~ Eth + Age
    """
    model = with_likelihood(object, "stepAIC")
    by = criterion_for(model, "stepAIC", k, scale, test)
    return cast(Model, _select(model, scope, direction, steps, by, trace))
