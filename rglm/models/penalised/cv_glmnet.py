"""The choice of a penalty by cross-validation."""

from __future__ import annotations

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.inference.anova_table import anova_table
from rglm.model.arguments import DESIGN_ARGUMENTS, CallArguments
from rglm.model.observations import AnyObservations, LocalObservations
from rglm.models.penalised.folds import cross_validate, draw_folds
from rglm.models.penalised.glmnet import PenalisedPath
from rglm.models.penalised.inputs import sample_of
from rglm.models.penalised.model import PenalisedModel
from rglm.models.penalised.saved import Scores, Solutions, TunedPathState
from rglm.models.penalised.settings import OF_FOLDS, OF_PATH, Measure, PathSettings
from rglm.printing.coefmat import Coefmat
from rglm.printing.labelled import NamedVector
from rglm.printing.markup import Element
from rglm.printing.options import digits_or
from rglm.printing.row_matrix import RowMatrix, RowVector
from rglm.solver.rows.threads import serial_blas
from rglm.storage.design import require
from rglm.storage.schema import require_shape
from rglm.support.arguments import PositiveInt, match_arg
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError

_CHOICES = ("lambda.min", "lambda.1se")


class TunedPath(PenalisedModel, saved_as="cv_glmnet"):
    """The path `glmnet_fit` with its cross-validated measure `cvm`, and `lambda_min` and `lambda_1se`."""

    function, own_arguments, row_arguments = "cv.glmnet", (*OF_PATH, *OF_FOLDS), ("foldid",)

    _scores: Scores
    _held_out: tuple[Ints, Floats] | None

    @classmethod
    def from_rows(
        cls,
        observations: AnyObservations,
        arguments: CallArguments,
        settings: PathSettings,
        start: Floats | None,
    ) -> Self:
        assert isinstance(observations, LocalObservations)
        sample = sample_of(observations, settings)
        plan = sample.plan
        if plan.nlambda < 2 if plan.lambdas is None else len(plan.lambdas) < 2:
            raise RglmError("cv_glmnet() needs at least two values of lambda to choose between.")
        folds: Ints
        if "foldid" in observations.row_values:
            folds = np.unique(observations.row_values["foldid"].data, return_inverse=True)[1]
        else:
            folds = draw_folds(observations.n_rows, settings.nfolds)
        with serial_blas():
            path, scores, kept = cross_validate(sample.rows, plan, settings, folds)
        fit = cls(observations.design, arguments, settings, observations, Solutions.of(sample, path))
        fit._scores, fit._held_out = scores, None if kept is None else (folds + 1, kept)
        return fit

    def state(self) -> TunedPathState:
        return TunedPathState(dict(self._arguments), self.design, self._solutions, self._scores)

    @classmethod
    def from_state(cls, state: Any) -> Self:
        fit = super().from_state(state)
        require_shape(fit.lambda_.shape, cvm=state.scores.cvm, cvsd=state.scores.cvsd)
        require(not np.isnan(state.scores.cvm).all(), "cvm")
        fit._scores, fit._held_out = state.scores, None
        return fit

    def faults(self) -> list[str]:
        return [*super().faults(), *self._scores.faults]

    @property
    def glmnet_fit(self) -> PenalisedPath:
        """The path of all the rows."""
        arguments = tuple(
            pair for pair in self._arguments if pair[0].replace(".", "_") not in (*OF_FOLDS, "foldid")
        )
        return PenalisedPath(self.design, arguments, self.settings, self._observations, self._solutions)

    @property
    def name(self) -> str:
        """What `cvm` measures."""
        return self._scores.name

    @property
    def cvm(self) -> Floats:
        return self._scores.cvm.copy()

    @property
    def cvsd(self) -> Floats:
        return self._scores.cvsd.copy()

    @property
    def cvup(self) -> Floats:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> Ints:
        return self.glmnet_fit.df

    def _chosen(self) -> list[int]:
        """Of equal scores, that of the larger penalty wins."""
        loss = -self.cvm if self.name == "AUC" else self.cvm
        least = np.nanmin(loss)
        least += 1e-14 * abs(least)
        best = int(np.argmax(loss <= least))
        return [best, int(np.argmax(loss <= least + np.nan_to_num(self.cvsd[best])))]

    @property
    def index(self) -> NamedVector:
        """The positions of `lambda_min` and `lambda_1se` in `lambda_`, from 0."""
        return NamedVector(self._chosen(), index=["min", "1se"])

    @property
    def lambda_min(self) -> float:
        """The penalty with the best score."""
        return float(self.lambda_[self._chosen()[0]])

    @property
    def lambda_1se(self) -> float:
        """The largest penalty whose score is within one standard error of the best."""
        return float(self.lambda_[self._chosen()[1]])

    def _kept(self) -> tuple[Ints, Floats]:
        if self._held_out is None:
            raise AttributeError(
                "Only a fit with keep=True has foldid and fit_preval, and they are not saved."
            )
        return self._held_out

    @property
    def foldid(self) -> RowVector:
        return RowVector(self._kept()[0], self.observations.selection.index, copy=True)

    @property
    def fit_preval(self) -> RowMatrix:
        """Each row's linear predictors, from the paths that were fitted without it."""
        return RowMatrix(
            self._kept()[1], self.observations.selection.index, super()._penalties(None)[1], copy=True
        )

    def _penalties(self, s: Any) -> tuple[Floats, list[str]]:
        if s is not None and not isinstance(s, str):
            return super()._penalties(s)
        choice = match_arg((s or "lambda.1se").replace("_", "."), _CHOICES, "s")
        return self.lambda_[[self._chosen()[_CHOICES.index(choice)]]], [choice]

    def _table(self) -> Coefmat:
        at = np.array(self._chosen())
        columns = {"Lambda": self.lambda_[at], "Index": at + 1, "Measure": self.cvm[at], "SE": self.cvsd[at]}
        table = anova_table({**columns, "Nonzero": self.nzero[at]}, ["min", "1se"], ())
        return table._formatted(digits_or(None, fewer=3))

    def text(self) -> str:
        return f"{self._call_text()}Measure: {self.name} \n\n{self._table().text()}{self._notes_text()}"

    def blocks(self) -> list[Element]:
        return [f"Measure: {self.name}", *self._table().blocks(), *self.faults()]


@frame_of.register
def _of_scores(x: TunedPath) -> pd.DataFrame:
    return pd.DataFrame(
        {"lambda": x.lambda_} | {n: getattr(x, n) for n in ("cvm", "cvsd", "cvup", "cvlo", "nzero")}
    )


def cv_glmnet(
    x: Any,
    y: Any = None,
    family: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
    lambda_: Any = None,
    type_measure: Measure = "default",
    nfolds: PositiveInt = 10,
    foldid: Any = None,
    alignment: Literal["lambda", "fraction"] = "lambda",
    grouped: bool = True,
    keep: bool = False,
    **options: Any,
) -> TunedPath:
    """Choose the penalty of `glmnet` by cross-validation, as R's `cv.glmnet`. It takes `glmnet`'s arguments.

    After `set_seed` the folds are R's; `foldid` gives them instead. `coef` and `predict` use
    `s="lambda.1se"` unless they are given "lambda.min" or numbers.

    >>> from rglm import *
    >>> set_seed(1)
    >>> tuned = cv_glmnet("type ~ .", data("Pima.tr"), "binomial")
    >>> round(tuned.lambda_min, 4), round(tuned.lambda_1se, 4)
    (0.0096, 0.0467)
    """
    known = [*OF_PATH, *DESIGN_ARGUMENTS]
    given = {match_arg(name, known, "An argument of cv_glmnet()"): value for name, value in options.items()}
    given |= {"weights": weights, "offset": offset, "lambda_": lambda_, "type_measure": type_measure}
    given |= {"nfolds": nfolds, "foldid": foldid, "alignment": alignment, "grouped": grouped, "keep": keep}
    return TunedPath.from_either(x, y, **{"family": family, "data": None, **given})
