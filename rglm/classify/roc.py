"""pROC's functions: making a ROC curve, and its area."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.factors.levels import encode, is_ordered
from rglm.base.vectors import as_floats, as_series, line_up
from rglm.classify.curve import ROC, WHOLE_AREA, Area, AreaInterval, Focus, Naming, Scored
from rglm.classify.labels import position_of
from rglm.design.formula import Formula
from rglm.design.frame import build, model_frame
from rglm.design.specification import specify
from rglm.support.arguments import Level, listed
from rglm.support.arrays import Floats
from rglm.support.boundary import checked
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError, warn

Direction: TypeAlias = Literal["auto", "<", ">"]


def from_counts(scores: Any, events: Any, non_events: Any, levels: tuple[str, str]) -> ROC:
    """The curve of a fit, whose rows each hold some weight of cases and of controls."""
    values, cases, controls = np.array([scores, events, non_events], dtype=float)
    rows = Scored(values, cases, controls, scores.index if isinstance(scores, pd.Series) else None)
    return ROC(rows, Naming("roc.default(response = y, predictor = fitted)", "y", "fitted", levels))


def roc(
    response: Any = None,
    predictor: Any = None,
    *,
    data: Any = None,
    subset: Any = None,
    controls: Any = None,
    cases: Any = None,
    levels: Sequence[Any] | None = None,
    direction: Direction | None = None,
    percent: bool = False,
    ci: bool = False,
    quiet: bool = True,
    plot: bool = False,
) -> ROC:
    """The ROC curve of a score for telling two classes apart, as pROC's `roc`.

    Give the classes and the scores; or a formula "class ~ score" and its data; or the scores of the
    `controls` and of the `cases`; or a fit. `levels` names the controls' class and then the cases'. Rows
    with a missing value are left out.

    Cases are taken to have the higher scores (`direction="<"`). pROC turns a score round unasked when the
    controls' median is the higher; here that gives a warning, and `direction="auto"` does as pROC does.
    `quiet=False` prints the levels and the direction.

    >>> from rglm import *
    >>> roc("am ~ mpg", data("mtcars")).auc
    Area under the curve: 0.83
    """
    if plot:
        raise RglmError("roc() does not draw. Write plot(roc(...)), which takes the options for the picture.")
    if hasattr(type(response), "roc"):
        fitted: ROC = response.roc() if (new := _either(predictor, data)) is None else response.roc(new)
        _refuse_unused("a fit", subset=subset, levels=levels, controls=controls, cases=cases)
        rows, naming, direction = fitted.rows, fitted.naming, direction or "<"
    elif isinstance(response, str | Formula):
        _refuse_unused("a formula", controls=controls, cases=cases)
        rows, naming = _of_formula(response, _either(predictor, data), subset, levels)
    elif controls is not None and cases is not None:
        _refuse_unused("controls and cases", response=response, data=data, subset=subset, levels=levels)
        rows, naming = _of_groups(controls, cases)
    else:
        _refuse_unused("two vectors", data=data, subset=subset, controls=controls, cases=cases)
        names = _name(response, "response"), _name(predictor, "predictor")
        call = "roc.default(response = {}, predictor = {})".format(*names)
        rows, naming = _of_vectors(response, predictor, levels, call, *names)
    curve = _directed(rows, naming, direction, percent)
    if not quiet:
        print("Setting levels: control = {}, case = {}".format(*curve.levels))
        print(f"Setting direction: controls {curve.direction} cases")
    if ci:
        curve.ci = curve.interval()
    return curve


def _either(second: Any, data: Any) -> Any:
    if second is not None and data is not None:
        raise RglmError("The data is given twice: as the second argument and as data=.")
    return second if data is None else data


def _refuse_unused(form: str, **arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise RglmError(f"roc() of {form} takes no {name}=.")


def _name(values: Any, stand_in: str) -> str:
    own = getattr(values, "name", None)
    return stand_in if values is None else name_of(values, own if isinstance(own, str) and own else stand_in)


def _scores(column: pd.Series, name: str) -> Floats:
    """Numbers. An ordered factor gives its levels if they are rising numbers, or else their positions."""
    if not is_ordered(column):
        return np.array(as_floats(column, f"The score ({name})"))
    codes, labels = encode(column)
    numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
    values = numbers if numbers.is_monotonic_increasing else np.arange(1, len(labels) + 1)
    return np.append(values, np.nan)[codes]


def _of_vectors(
    response: Any, predictor: Any, levels: Sequence[Any] | None, call: str, class_name: str, score_name: str
) -> tuple[Scored, Naming]:
    classes, scores = line_up([("response", response), ("predictor", predictor)])
    codes, labels = encode(classes)
    if levels is not None:
        chosen = [position_of(level, labels, "levels") for level in levels]
    elif len(labels) > 2:
        chosen = np.flatnonzero(np.bincount(codes + 1)[1:]).tolist()
    else:
        chosen = list(range(len(labels)))
    if len(set(chosen)) != 2 or len(chosen) != 2:
        raise RglmError(
            f"A ROC curve needs two classes, but {class_name if levels is None else 'levels='} has "
            f"{len(set(chosen))}: {listed([labels[at] for at in chosen])}. The classes come first and the "
            "scores second; levels=[control, case] picks two of several."
        )
    control, case = chosen
    labelled = [column for column in (response, predictor) if isinstance(column, pd.Series)]
    weights = (codes == case).astype(float), (codes == control).astype(float)
    rows = Scored(_scores(scores, score_name), *weights, labelled[0].index if labelled else None)
    return rows, Naming(call, class_name, score_name, (labels[control], labels[case]))


def _of_formula(
    formula: str | Formula, data: Any, subset: Any, levels: Sequence[Any] | None
) -> tuple[Scored, Naming]:
    spec = specify(formula, data, subset=subset, na_action="na.exclude")
    built = build(spec)
    frame = built.selection.pad(model_frame(spec, built.design, built.selection))
    if built.response is None or frame.shape[1] != 2:
        raise RglmError(f'roc() takes a formula with one score, such as "y ~ x", not "{formula}".')
    source = "" if data is None else f", data = {name_of(data, 'data')}"
    call = f"roc.formula(formula = {spec.formula}{source})"
    return _of_vectors(frame.iloc[:, 0], frame.iloc[:, 1], levels, call, *frame.columns)


def _of_groups(controls: Any, cases: Any) -> tuple[Scored, Naming]:
    low = _scores(as_series(controls, "controls"), "controls")
    high = _scores(as_series(cases, "cases"), "cases")
    is_case = np.repeat([0.0, 1.0], [len(low), len(high)])
    call = f"roc.default(controls = {_name(controls, 'controls')}, cases = {_name(cases, 'cases')})"
    return Scored(np.append(low, high), is_case, 1 - is_case, None), Naming(call, "", "The score", ("0", "1"))


def _directed(rows: Scored, naming: Naming, direction: Direction | None, percent: bool) -> ROC:
    """The curve in the direction asked for. By default a score that runs the wrong way gets a warning."""
    curve = ROC(rows, naming, ">" if direction == ">" else "<", percent)
    scores, cases, controls = curve.ranking
    if direction in ("<", ">") or _median(scores, controls) <= _median(scores, cases):
        return curve
    if direction == "auto":
        return ROC(rows, naming, ">", percent)
    control, case = naming.levels
    warn(
        f"The controls ('{control}') have a higher median score than the cases ('{case}'). "
        'pROC would turn the score round; to do so, give direction=">". To keep it, give direction="<".'
    )
    return curve


def _median(scores: Floats, counts: Floats) -> float:
    running = np.cumsum(counts)
    half = running[-1] / 2
    return float(scores[np.searchsorted(running, half)] + scores[np.searchsorted(running, half, "right")]) / 2


def as_curve(x: Any, predictor: Any = None, **arguments: Any) -> ROC:
    """A curve as it is, that of an area, or one made from the arguments of `roc`."""
    if not isinstance(x, ROC | Area):
        return checked(roc)(x, predictor, **arguments)
    if predictor is not None or arguments:
        name = next(iter(arguments), "second argument")
        raise RglmError(f"The curve is already made, so {name} cannot be used here. Give it to roc().")
    if isinstance(x, Area) and x.title != WHOLE_AREA:
        raise RglmError("DeLong's method is for the whole area under a curve, not a partial one.")
    return x if isinstance(x, ROC) else x.roc


def auc(
    response: Any = None,
    predictor: Any = None,
    *,
    partial_auc: tuple[float, float] | Literal[False] | None = None,
    partial_auc_focus: Focus = "specificity",
    partial_auc_correct: bool = False,
    **arguments: Any,
) -> Area:
    """The area under a ROC curve, as pROC's `auc`: a float. It takes a curve, or the arguments of `roc`.

    `partial_auc` gives two specificities (or, with `partial_auc_focus`, sensitivities) to stay between.

    >>> from rglm import *
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    Area under the curve: 0.75
    """
    curve = as_curve(response, predictor, **arguments)
    if not partial_auc:
        return curve.auc
    return curve.partial_area(partial_auc, partial_auc_focus, partial_auc_correct)


def ci_auc(
    response: Any = None,
    predictor: Any = None,
    *,
    conf_level: Level = 0.95,
    method: Literal["delong"] = "delong",
    **arguments: Any,
) -> AreaInterval:
    """DeLong's confidence interval for the area, as pROC's `ci.auc`: (lower, area, upper).

    It takes a curve, or the arguments of `roc`.

    >>> from rglm import *
    >>> ci_auc(roc("am ~ mpg", data("mtcars")))
    95% CI: 0.6783-0.9816 (DeLong)
    """
    return as_curve(response, predictor, **arguments).interval(conf_level)
