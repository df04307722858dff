"""Where nnet, broom and emmeans word a multinomial model's tables in their own way."""

from collections.abc import Mapping, Sequence

import numpy as np

from rglm.contract.capabilities import HasParameters
from rglm.inference.comparison.conventions import Conventions, conventions
from rglm.inference.comparison.nesting import can_hold
from rglm.inference.comparison.scopes import Term
from rglm.inference.comparison.single_terms import Criterion, criterion_for
from rglm.inference.means.modes import Mode, class_probabilities, modes_of
from rglm.inference.means.scales import scale_named
from rglm.inference.reports.tidiers import fit_measures, parameter_labels
from rglm.models.multinom.multinom import Multinom
from rglm.printing.labelled import RFrame
from rglm.support.arrays import Floats


@conventions.register
def _conventions(model: Multinom) -> Conventions:
    df_left = model.n_rows * (len(model.lev) - 1) - model.edf
    return Conventions(
        title="Multinomial Models", fit_columns={"Resid. df": df_left, "Resid. Dev": model.deviance}
    )


@criterion_for.register(Multinom)
class _NnetCriterion(Criterion):
    """nnet's tables are plain, and their Df counts each model's own parameters. It has none with tests."""

    @property
    def is_plain(self) -> bool:
        return self.test == "none" and self.verb != "stepAIC"

    def columns(self, model: Multinom, sign: str, terms: Sequence[Term]) -> dict[str, Floats]:
        columns = super().columns(model, sign, terms)
        if self.is_plain:
            columns["Df"] = model.edf + np.nan_to_num(columns["Df"]) * (1 if sign == "+" else -1)
        return columns

    def df_residual(self, model: Multinom) -> float:
        return model.n_rows - model.edf

    def laid_out(self, columns: Mapping[str, Floats], labels: list[str], heading: list[str]) -> RFrame:
        return RFrame(columns, index=labels) if self.is_plain else super().laid_out(columns, labels, heading)


@can_hold.register
def _can_hold(large: Multinom, small: HasParameters) -> bool:
    """Its settings steer only the iteration."""
    return isinstance(small, Multinom)


@parameter_labels.register
def _labels(model: Multinom) -> dict[str, Sequence[str]]:
    return {"y.level": model.parameters.parts, "term": model.parameters.columns}


@fit_measures.register
def _measures(model: Multinom) -> dict[str, float]:
    return {"edf": model.edf, "deviance": model.deviance, "AIC": model.AIC, "nobs": model.n_rows}


def _centred(eta: Floats, values: Floats) -> Floats:
    """The log of each class's probability, less the mean of those logs."""
    every = np.column_stack([np.zeros(len(eta)), eta])
    return np.asarray(every - every.mean(axis=1, keepdims=True))


@modes_of.register
def _modes(model: Multinom) -> Mapping[str, Mode]:
    """As in emmeans, the degrees of freedom are the number of coefficients."""
    chances = class_probabilities(model)._replace(df=model.edf)
    latent = chances._replace(value=_centred, is_linear=True, name="emmean", scale=scale_named("clr"))
    return {"prob": chances, "latent": latent._replace(response_name="e^y")}
