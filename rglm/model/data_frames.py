"""What `as_data_frame` gives for the results that are not frames themselves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.binding import cbind
from rglm.base.data_frames import frame_of
from rglm.base.describe import FrameSummary
from rglm.base.htest import HTest
from rglm.base.tables.summary import TableSummary
from rglm.classify.confusion import ConfusionMatrix
from rglm.classify.cross_validation import CrossValidation
from rglm.classify.curve import ROC, Area, AreaInterval
from rglm.classify.performance import Performance, Prediction
from rglm.contract.fitted import Fitted
from rglm.contract.log_likelihood import LogLik
from rglm.inference.diagnostics.pseudo_r_squared import PseudoRSquared
from rglm.inference.hypotheses.linear import WaldTest
from rglm.inference.reports.side_by_side import ModelTable
from rglm.inference.reports.tidiers import tidy
from rglm.model.prediction import PredictionList
from rglm.model.summary import ModelSummary


@frame_of.register
def _of_tidy(x: HTest | Fitted) -> pd.DataFrame:
    return pd.DataFrame(tidy(x))


@frame_of.register
def _of_summary(x: ModelSummary) -> pd.DataFrame:
    tables: object = x.coefficients
    if isinstance(tables, Mapping):
        return pd.DataFrame(pd.concat(tables, names=["component", None]))
    return frame_of(tables)


@frame_of.register
def _of_predictions(x: PredictionList) -> pd.DataFrame:
    return pd.DataFrame(cbind(x))


@frame_of.register
def _of_data_summary(x: FrameSummary) -> pd.DataFrame:
    rows = [(name, *entry) for name, summary in x._columns for entry in summary.items()]
    return pd.DataFrame(rows, columns=["variable", "statistic", "value"])


@frame_of.register
def _of_figures(x: TableSummary) -> pd.DataFrame:
    return pd.DataFrame([{name.replace("_", "."): value for name, value in vars(x).items()}])


@frame_of.register
def _of_likelihood(x: LogLik) -> pd.DataFrame:
    return pd.DataFrame([{"logLik": float(x), "df": x.df, "nobs": x.nobs}])


@frame_of.register
def _of_pseudo_r_squared(x: PseudoRSquared) -> pd.DataFrame:
    return frame_of(x.Pseudo_R_squared_for_model_vs_null)


@frame_of.register
def _of_wald_test(x: WaldTest) -> pd.DataFrame:
    return pd.DataFrame([dict(figures) for figures in x.result.values()], list(x.result))


@frame_of.register
def _of_model_table(x: ModelTable) -> pd.DataFrame:
    return x.to_frame()


@frame_of.register
def _of_confusion(x: ConfusionMatrix) -> pd.DataFrame:
    return frame_of(x.table)


@frame_of.register
def _of_cross_validation(x: CrossValidation) -> pd.DataFrame:
    return pd.DataFrame({"K": x.K, "delta": x.delta}, ["raw", "adjusted"])


@frame_of.register
def _of_curve(x: ROC) -> pd.DataFrame:
    return pd.DataFrame(
        {"threshold": x.thresholds, "specificity": x.specificities, "sensitivity": x.sensitivities}
    )


@frame_of.register
def _of_area(x: Area) -> pd.DataFrame:
    return pd.DataFrame({"auc": [float(x)]})


@frame_of.register
def _of_area_interval(x: AreaInterval) -> pd.DataFrame:
    return pd.DataFrame([tuple(x)], columns=["conf.low", "auc", "conf.high"])


def _of_runs(columns: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """From ROCR's lists, which have an entry for each run, or none."""
    names = [name for name, runs in columns.items() if runs]
    runs = [
        pd.DataFrame({"run": number} | dict(zip(names, map(np.atleast_1d, run), strict=True)))
        for number, run in enumerate(zip(*(columns[name] for name in names), strict=True), 1)
    ]
    return pd.concat(runs, ignore_index=True).drop(columns=["run"] * (len(runs) == 1))


@frame_of.register
def _of_counts(x: Prediction) -> pd.DataFrame:
    return _of_runs({name: getattr(x, name) for name in ("cutoffs", "tp", "fp", "tn", "fn")})


@frame_of.register
def _of_performance(x: Performance) -> pd.DataFrame:
    return _of_runs({x.alpha_name: x.alpha_values, x.x_name: x.x_values, x.y_name: x.y_values})
