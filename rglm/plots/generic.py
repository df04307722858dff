"""R's `plot`, which draws whatever suits its argument."""

from __future__ import annotations

from functools import singledispatch
from typing import Any, overload

import numpy as np

from rglm.base.columns import library_of
from rglm.classify.confusion import ConfusionMatrix
from rglm.classify.curve import ROC
from rglm.classify.performance import Performance
from rglm.contract.fitted import Fitted
from rglm.plots.canvas import Axes, Figure, label, matplotlib, plain
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError


@singledispatch
def draw(x: object, *others: Any, **options: Any) -> Axes | Figure:
    """A result or a kind of model registers its plot here: `@draw.register(Its)`.

    The function takes it first, and `ax=`. Its other arguments are checked from their annotations.
    """
    if isinstance(x, Fitted):
        maker = x.function.replace(".", "_")
        raise RglmError(f"plot() needs the leverages that a model from {maker}() lacks. Use plot_fit().")
    if library_of(x) in ("polars", "pyarrow"):
        return checked(draw.dispatch(np.ndarray), "plot")(x, *others, **options)
    raise RglmError(
        "plot() takes data, a formula, a model, its effects, a confusion matrix, or results of roc() or of "
        f"performance(), not {type(x).__name__}.{' To draw a function, use curve().' * callable(x)}"
    )


@overload
def plot(x: ROC | Performance | ConfusionMatrix, *others: Any, **options: Any) -> Axes: ...
@overload
def plot(x: object, *others: Any, **options: Any) -> Any: ...
def plot(
    x: Any,
    *others: Any,
    main: str | None = None,
    xlab: str | None = None,
    ylab: str | None = None,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    **options: Any,
) -> Any:
    """Plot data, a model, ROC curves or a confusion matrix, as R's `plot`. It needs rglm[plot].

    It draws on `ax=` or on a new figure, and returns the matplotlib axes; for several panels, the figure.

    - `plot(x, y)` and `plot("y ~ x", data)` give a scatter plot of numbers, box plots by a factor, or a spine
      plot of a factor. One vector gives an index plot or bars, a table bars or a mosaic, and a frame `pairs`.
      They take `type`, `col`, `pch`, `cex`, `lty`, `lwd`, `log` and `subset`.
    - A `glm`, `lm` or `glm_nb` gives R's diagnostic panels. `which` chooses among 1 to 6 (by default 1, 2, 3
      and 5). It also takes `id_n`, `labels_id`, `add_smooth` and `cook_levels`.
    - An `lda` shows each class along its one discriminant, or the rows on the first two.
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
    drawn = checked(draw.dispatch(type(x)), "plot")(x, *others, **options)
    panels: Any = [drawn]
    if isinstance(drawn, matplotlib("figure").Figure):
        panels = drawn.axes if options.get("ax") is None else np.ravel(options["ax"])
        if main is not None:
            drawn.suptitle(plain(main))
        main = None
    for ax in panels:
        label(ax, main, xlab, ylab, xlim, ylim)
    return drawn
