"""What a path and its cross-validation share: coefficients and predictions at any penalty."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rglm.contract.fitted import Fitted
from rglm.design.design import Design
from rglm.design.formula import Formula
from rglm.design.specification import Specification, specify
from rglm.model.arguments import DESIGN_ARGUMENTS, CallArguments, echo
from rglm.model.model import Model
from rglm.model.observations import AnyObservations, observe
from rglm.model.text import missing_lines
from rglm.models.penalised.inputs import IN_MEMORY, as_formula_call, faults_of, read_matrix, sample_of
from rglm.models.penalised.losses import mean_of
from rglm.models.penalised.path import interpolate, trace_paths
from rglm.models.penalised.saved import PathState, Solutions
from rglm.models.penalised.settings import OF_FOLDS, OF_PATH, PathSettings, numbers, path_settings, penalties
from rglm.printing.frame_text import labels
from rglm.printing.labelled import NamedMatrix
from rglm.printing.layout import matrix_text, pad
from rglm.printing.numbers import format_numbers
from rglm.printing.row_matrix import RowMatrix, RowVector
from rglm.rlang.table import is_partitioned, on_index
from rglm.support.arguments import listed
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn

_WORDS = ("type.measure", "alignment", "exclude")


class SparseCoefficients(NamedMatrix):
    """A column of coefficients for each penalty. It prints as R's sparse matrix, with a dot for zero."""

    @property
    def _constructor(self) -> type[SparseCoefficients]:
        return SparseCoefficients

    def __repr__(self) -> str:
        if not self.size or not (self.dtypes == np.float64).all():
            return super().__repr__()
        head = f'{len(self)} x {self.shape[1]} sparse Matrix of class "dgCMatrix"'
        columns = [_dotted(column) for column in self.to_numpy().T]
        return f"{head}\n{matrix_text(columns, labels(self.index), labels(self.columns))}"


def _dotted(values: Floats) -> list[str]:
    """The dot stands where the units would."""
    cells = format_numbers(values)
    width, point = len(cells[0]), cells[0].find(".")
    dot = pad(" " * ((point if point > 0 else width) - 1) + ".", width, "left")
    return [cell if value else dot for cell, value in zip(cells, values, strict=True)]


class PredictedColumn(RowVector):
    """The predictions at one penalty: a Series, so that `y - predicted` is right, printed as R's matrix."""

    def __repr__(self) -> str:
        return repr(RowMatrix(self.to_frame()))


class PenalisedModel(Model[PathSettings]):
    """A fit from a matrix is held as one of the formula `y ~ x`."""

    def __init__(
        self,
        design: Design,
        arguments: CallArguments,
        settings: PathSettings,
        observations: AnyObservations | None,
        solutions: Solutions,
    ) -> None:
        super().__init__(design, arguments, settings, observations)
        self._solutions = solutions

    @classmethod
    def from_either(cls, x: Any, y: Any, **given: Any) -> Self:
        """Fit for a user's call with a matrix or a formula."""
        call, columns = as_formula_call(cls.function.replace(".", "_"), x, y, given)
        own = {name: call[name] for name in call.keys() & {*OF_PATH, *OF_FOLDS}}
        of_design = {name: call[name] for name in call.keys() & {"formula", *DESIGN_ARGUMENTS}}
        specification = specify(**of_design, row_arguments={name: call[name] for name in cls.row_arguments})
        usual = PathSettings._field_defaults
        shown = {
            name: value
            for name, value in (call if columns is None else given).items()
            if not (isinstance(value, int | float | str) and value == usual.get(name))
        }
        matrix = () if columns is None else (("x", name_of(x, "x")), ("y", name_of(y, "y")))
        return cls._fit(specification, path_settings(columns=columns, **own), shown, matrix)

    @classmethod
    def _fit(
        cls,
        specification: Specification,
        settings: PathSettings,
        given: dict[str, Any],
        earlier: CallArguments,
    ) -> Self:
        if specification.is_partitioned:
            raise RglmError(IN_MEMORY)
        arguments = echo({name.rstrip("_"): value for name, value in given.items()}, earlier)
        model = cls.from_rows(observe(specification), arguments, settings, None)
        model.warn_of_faults()
        return model

    @classmethod
    def from_state(cls, state: PathState) -> Self:
        solutions, arguments = state.checked(), (*state.arguments.items(),)
        return cls(state.design, arguments, PathSettings(solutions.family), None, solutions)

    def changed_settings(self, changes: dict[str, Any]) -> PathSettings:
        if self.settings.columns is not None and changes.keys() & {"formula", "data"}:
            raise RglmError("This model was fitted from a matrix, so it has no formula or data to update.")
        own = {name: value for name, value in changes.items() if name in self.own_arguments}
        return path_settings(**self.settings._asdict() | own)

    def faults(self) -> list[str]:
        return list(self._solutions.faults)

    def instead_of(self, capability: type[Fitted]) -> str:
        return (
            "Penalised estimates are biased by design. coef(fit, s=) has them, and as_data_frame(fit) how "
            "well each penalty does. For tests, fit glm()."
        )

    def nobs(self) -> int:
        return self._solutions.nobs

    @property
    def lambda_(self) -> Floats:
        """The penalties, from the largest down."""
        return self._solutions.lambdas.copy()

    @property
    def coefficients(self) -> SparseCoefficients:
        return self.coefficients_at()

    def _call_text(self) -> str:
        given = dict(self._arguments)
        first = {name: given.pop(name) for name in ("x", "y") if name in given}
        first = first or {"x": given.pop("formula", str(self.formula))}
        texts = [f'{n} = "{text}"' if n in _WORDS else f"{n} = {text}" for n, text in (first | given).items()]
        return f"\nCall:  {self.function}({', '.join(texts)}) \n\n"

    def _notes_text(self) -> str:
        dropped = map(str.strip, missing_lines(self._solutions.n_missing))
        return "".join(f"\n{note}" for note in (*dropped, *self.faults()))

    def _penalties(self, s: Any) -> tuple[Floats, list[str]]:
        """The penalties that `s` stands for, and their labels."""
        if s is None:
            return self.lambda_, [f"s{number}" for number in range(len(self.lambda_))]
        if isinstance(s, str):
            raise RglmError(
                f"s takes numbers here. Only a model from cv_glmnet() has a choice such as {s!r}."
            )
        values = penalties(s, "s")
        return values, [f"s={text}" for text in format_numbers(values)]

    def _require_own(self, x: Any, y: Any) -> None:
        """R needs the data again for `exact`. The fit has it, so what is given can only be checked."""
        if self._solutions.from_matrix and not isinstance(x, str | Formula | None) and y is not None:
            data, own = as_formula_call("predict", x, y, {})[0]["data"], self.observations.specification.table
            if all(np.array_equal(data[name], own[name]) for name in ("x", "y")):
                return
        raise RglmError(
            "x= and y= must be the matrix and the response of this fit. It has them: leave them out."
        )

    def coefficients_at(
        self, s: Any = None, exact: bool = False, *, x: Any = None, y: Any = None
    ) -> SparseCoefficients:
        """The coefficients at the penalties `s`: interpolated, or with `exact` fitted there."""
        if x is not None or y is not None:
            self._require_own(x, y)
        solutions, (at, labels) = self._solutions, self._penalties(s)
        lambdas, values = solutions.lambdas, solutions.coefficients
        if exact:
            lambdas = np.union1d(at, lambdas[lambdas > at.min()])[::-1]
            sample = sample_of(self.observations, self.settings)
            plan = sample.plan._replace(lambdas=lambdas)
            (path,) = trace_paths(sample.rows, [(sample.rows.weights, plan)])
            if not path.converged:
                raise RglmError(f"The fit did not converge at s = {at.min():.4g}. Use a larger penalty.")
            for fault in set(faults_of(sample, path)) - set(self.faults()):
                warn(fault)
            values = path.coefficients
        elif at.min() < lambdas[-1] * 0.999 or (at.max() > lambdas[0] * 1.001 and not solutions.starts_empty):
            warn(
                f"s lies outside the path, which runs from {lambdas[0]:.4g} to {lambdas[-1]:.4g}, so the "
                "nearer end stands in for it. Give exact=True to fit at s."
            )
        return SparseCoefficients(
            interpolate(lambdas, values, at).T, ["(Intercept)", *solutions.names], labels
        )

    def _new_matrix(self, newx: Any) -> tuple[Floats, pd.Index]:
        names = self._solutions.names
        x, given, index = read_matrix(newx[[*names]] if _has(newx, names) else newx, "newx")
        if given is not None and given != names and set(names) <= set(given):
            x = x[:, pd.Index(given).get_indexer(pd.Index(names))]
        elif given is not None and given != names and names[0] != "V1":
            raise RglmError(f"newx lacks the columns {listed([n for n in names if n not in set(given)])}.")
        if x.shape[1] != len(names):
            raise RglmError(f"newx has {x.shape[1]} columns, and the model has {len(names)}.")
        return x, index

    def _linear(self, newx: Any, newoffset: Any, beta: Floats) -> tuple[Floats, pd.Index]:
        design, first = self.design, int(self.design.terms.intercept)
        is_given = self._solutions.from_matrix or None in design.offsets
        if newx is not None and is_given and design.offsets and newoffset is None:
            raise RglmError("The model has an offset, so give that of the new rows as newoffset=.")
        if newoffset is not None and not (newx is not None and is_given and design.offsets):
            raise RglmError("newoffset= goes with newx, for a model whose offset was given as numbers.")
        if is_partitioned(newx):
            raise RglmError(IN_MEMORY)
        if newx is None:
            x, offset = self.observations.model_matrix(), self.observations.offsets()
            eta = beta[0] + x.to_numpy()[:, first:] @ beta[1:] + (0 if offset is None else offset[:, None])
            padded = self.observations.selection.pad(pd.DataFrame(eta, x.index))
            return padded.to_numpy(), padded.index
        if self._solutions.from_matrix:
            values, index = self._new_matrix(newx)
            eta = beta[0] + values @ beta[1:]
        else:
            offsets = [node for node in design.offsets if node is not None]
            new = Design(design.terms, design.variables, offsets, None, design.kinds).apply(newx)
            eta = beta[0] + new.matrix.to_array()[:, first:] @ beta[1:]
            eta, index = new.spread(eta if new.offset is None else eta + new.offset[:, None]), new.index
        if newoffset is not None:
            offset = numbers(on_index(newoffset, index, "newoffset"), "newoffset")
            if len(offset) not in (1, len(eta)):
                raise RglmError(f"newoffset has {len(offset)} values for {len(eta)} rows.")
            eta = eta + offset[:, None]
        return eta, index

    def predict(
        self,
        newx: Any = None,
        s: Any = None,
        type: Literal["link", "response", "coefficients", "nonzero", "class"] = "link",
        exact: bool = False,
        newoffset: Any = None,
        *,
        x: Any = None,
        y: Any = None,
    ) -> Any:
        """Predictions with a column for each penalty in `s`; for one penalty, a Series.

        "nonzero" gives the names of the columns in use: a list, or for several penalties a dict of lists.
        """
        beta, classes = self.coefficients_at(s, exact, x=x, y=y), self._solutions.classes
        if type == "coefficients":
            return beta
        if type == "nonzero":
            used = {label: [*column.index[column != 0]] for label, column in beta.iloc[1:].items()}
            return used if beta.shape[1] > 1 else used[beta.columns[0]]
        if type == "class" and not classes:
            raise RglmError('type="class" needs the binomial family.')
        eta, index = self._linear(newx, newoffset, beta.to_numpy())
        values = mean_of(self._solutions.family, eta) if type == "response" else eta
        if type == "class":
            values = np.array(classes)[(eta > 0).astype(int)]
        table = RowMatrix(values, index, beta.columns)
        table = table.mask(np.isnan(eta)) if type == "class" else table
        return table if table.shape[1] > 1 else PredictedColumn(table.iloc[:, 0])


def _has(newx: Any, names: Sequence[str]) -> bool:
    """Whether a frame has the fit's columns, among others that need not be numbers."""
    return isinstance(newx, pd.DataFrame) and newx.columns.is_unique and set(names) <= set(newx.columns)
