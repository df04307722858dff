"""R's `plot`, which draws whatever suits its argument."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from rglm.classify.confusion import ConfusionMatrix
from rglm.classify.curve import ROC
from rglm.classify.performance import Performance
from rglm.inference.requirements import is_model
from rglm.plots.canvas import plain
from rglm.plots.confusion import plot_confusion
from rglm.plots.curves import plot_performance, plot_roc
from rglm.plots.diagnostics import plot_diagnostics
from rglm.support.arguments import did_you_mean
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

__all__ = ["plot"]


def plot(
    x: Any,
    *others: Any,
    main: str | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    xlim: Sequence[float] | None = None,
    ylim: Sequence[float] | None = None,
    **options: Any,
) -> Any:
    """Plot a model, ROC curves, a `performance` or a confusion matrix, as R's `plot`. It needs rglm[plot].

    It draws on `ax=` or on a new figure, and returns the matplotlib axes; for several panels, the figure.

    - A `glm`, `lm` or `glm_nb` gives R's diagnostic panels. `which` chooses among 1 to 6 (by default 1, 2, 3
      and 5). It also takes `id_n`, `labels_id`, `add_smooth` and `cook_levels`.
    - Curves may come one after another, in a list, or in a dict that names them. `add=True` draws on the
      current plot; `col`, `lty` and `lwd` are R's. A `roc` also takes `legacy_axes`, `print_auc` and
      `print_thres`; a `performance` takes `colorize` and `print_cutoffs_at`.

    >>> from rglm import *
    >>> fit = glm("am ~ wt", data("mtcars"))
    >>> [ax.get_title() for ax in plot(fit, which=[1, 4]).axes]
    ['Residuals vs Fitted', "Cook's distance"]
    >>> ax = plot({"weight": fit.roc(), "mileage": roc("am ~ mpg", data("mtcars"))})
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['weight (AUC 0.933)', 'mileage (AUC 0.830)']
    """
    draw = _method(x, others, options)
    known = [*signature(draw).parameters, "main", "xlab", "ylab", "xlim", "ylim"]
    for name in options.keys() - known:
        raise RglmError(
            f"This plot has no argument {name}.{did_you_mean(name, known)} It takes {', '.join(known)}; "
            "for the rest, use matplotlib on what it returns."
        )
    drawn = draw(**options)
    is_figure = hasattr(drawn, "suptitle")
    if main is not None:
        (drawn.suptitle if is_figure else drawn.set_title)(plain(main))
    settings = {"xlabel": xlab and plain(xlab), "ylabel": ylab and plain(ylab), "xlim": xlim, "ylim": ylim}
    for ax in _panels(drawn, options.get("ax")) if is_figure else [drawn]:
        ax.set(**{name: value for name, value in settings.items() if value is not None})
    return drawn


def _panels(figure: Any, given: Any) -> Any:
    return figure.axes if given is None else np.ravel(given)


def _method(x: Any, others: tuple[Any, ...], options: dict[str, Any]) -> Callable[..., Any]:
    if is_model(x):
        if len(others) + ("which" in options) > 1 or any(isinstance(o, str) or is_model(o) for o in others):
            raise RglmError(
                "plot() takes one model, and which=. To plot it along a predictor, use plot_fit()."
            )
        return partial(plot_diagnostics, x, *others)
    if isinstance(x, ConfusionMatrix) and not others:
        return partial(plot_confusion, x)
    curves = [*(x.values() if isinstance(x, Mapping) else x if isinstance(x, list | tuple) else [x]), *others]
    for kind, function in ((ROC, plot_roc), (Performance, plot_performance)):
        if curves and all(isinstance(curve, kind) for curve in curves):
            given = [str(name) for name in x] if isinstance(x, Mapping) else []
            return partial(function, curves, given + [_name(curve) for curve in curves[len(given) :]])
    kinds = " and ".join(dict.fromkeys(type(each).__name__ for each in (x, *others)))
    raise RglmError(
        "plot() takes a model from glm, lm or glm_nb, a confusion matrix, or one or more results of roc() or "
        f"of performance(), not {kinds}. To plot data, use matplotlib or pandas."
    )


def _name(curve: ROC | Performance) -> str:
    return name_of(curve, curve.naming.predictor if isinstance(curve, ROC) else curve.y_name)
