"""The six panels of R's `plot.lm`, for linear and generalised linear models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import scipy

from rglm.base.quantiles import plotting_positions
from rglm.base.vectors import label_of
from rglm.contract.fitted_rows import fitted_column, rows_in_memory
from rglm.models.glm.checks.influence import Influence
from rglm.models.glm.fit import IRLSModel
from rglm.models.glm.plots.smoother import lowess
from rglm.plots import canvas
from rglm.plots.canvas import GREY, GUIDE, VERMILION, Axes, Figure, plain
from rglm.plots.generic import draw
from rglm.plots.marks import draw_points, draw_stems, label_points
from rglm.printing.frame_text import labels
from rglm.solver.rows.block import Block
from rglm.support.arrays import Floats, Ints, extremes
from rglm.support.conditions import RglmError, warn

_MOST_LABELS = 100
_CONTOUR: dict[str, Any] = {**GUIDE, "linestyle": "--", "scalex": False, "scaley": False, "gid": "contour"}


class _Panels:
    """A model's values for each row of positive weight, and a method that draws each panel from them."""

    def __init__(
        self, model: IRLSModel, id_n: int, labels_id: Any, add_smooth: bool, cook_levels: Sequence[float]
    ) -> None:
        observations = rows_in_memory(model, "plot", "Fit the model on a pandas sample.")
        influence = Influence(model)
        values, self.is_linear, self.rank = model.row_values, model.is_least_squares, model.rank
        residuals = values.response_residuals if self.is_linear else values.pearson_residuals

        def of_block(block: Block) -> Floats:
            with np.errstate(all="ignore"):
                measures = influence.hat, values.predictor, residuals, values.pearson_residuals
                deviance = values.deviance_residuals(block)
                return np.array([block.outcome.prior_weights(), deviance, *(f(block) for f in measures)]).T

        frame = model.observations.frame(of_block, "wdhfrp", pad=False)
        used = frame["w"].to_numpy() > 0
        deviance, self.hat, self.fitted, self.residuals, pearson = (
            frame[c].to_numpy()[used] for c in "dhfrp"
        )
        names = (
            frame.index if labels_id is None else fitted_column(observations, labels_id, "labels_id").array
        )
        self.observations, self.used, self.names = observations, used, names[used]
        with np.errstate(all="ignore"):
            rest = np.where(self.hat < 1, 1 - self.hat, np.nan)
            spread = np.sqrt(model.dispersion * rest)
            self.deviance, self.pearson, self.odds = deviance / spread, pearson / spread, self.hat / rest
            self.cook = self.pearson**2 * self.odds / self.rank
        self.id_n, self.add_smooth, self.cook_levels = id_n, add_smooth, cook_levels
        self.fitted_title = "Fitted values" if self.is_linear else "Predicted values"
        self.pearson_title = "Standardized residuals" if self.is_linear else "Std. Pearson resid."

    def warn_of_leverage_one(self) -> None:
        if len(pinned := self.names[self.hat == 1]):
            listed = ", ".join(labels(pinned[:8])) + ", ..." * (len(pinned) > 8)
            warn(f"Rows with leverage one have no standardised residual, and are not plotted: {listed}.")

    def _label(self, ax: Axes, x: Floats, y: Floats, extremity: Floats) -> None:
        known = np.flatnonzero(np.isfinite(extremity) & np.isfinite(x))
        if count := min(self.id_n, len(known)):
            sizes = abs(extremity[known])
            largest = np.flatnonzero(sizes >= np.partition(sizes, -count)[-count])
            rows = known[largest[np.argsort(-sizes[largest], kind="stable")[:count]]]
            label_points(ax, x[rows], y[rows], [plain(name, 24, 1) for name in labels(self.names[rows])])

    def _scatter(self, ax: Axes, x: Floats, y: Floats) -> None:
        draw_points(ax, x, y)
        ax.margins(y=0.08)
        if self.add_smooth and (known := np.isfinite(x) & np.isfinite(y)).any():
            # Robustness would treat the rarer class of a binary response as outliers.
            smooth = lowess(x[known], y[known], iterations=3 if self.is_linear else 0)
            ax.plot(*smooth, color=VERMILION, linewidth=1.5, gid="smooth")

    def against_fitted(self, ax: Axes) -> None:
        title = "Residuals" if self.is_linear else "Pearson Residuals"
        ax.set(title="Residuals vs Fitted", xlabel=self.fitted_title, ylabel=title)
        self._scatter(ax, self.fitted, self.residuals)
        ax.axhline(0, **GUIDE)
        self._label(ax, self.fitted, self.residuals, self.residuals)

    def quantiles(self, ax: Axes) -> None:
        title = self.pearson_title if self.is_linear else "|Std. Deviance resid.|"
        ax.set(title="Q-Q Residuals", xlabel="Theoretical Quantiles", ylabel=title)
        y = self.deviance if self.is_linear else abs(self.deviance)
        if not (known := np.isfinite(y)).any():
            return
        x = self._quantile(plotting_positions(np.where(known, y, np.nan)))
        draw_points(ax, x, y)
        ax.margins(y=0.08)
        through = self._quantile(np.array([0.25, 0.75])), np.quantile(y[known], [0.25, 0.75])
        ends = np.array(extremes(x[known]))
        ax.plot(ends, np.polyval(np.polyfit(*through, 1), ends), scaley=False, gid="quartiles", **GUIDE)
        self._label(ax, x, y, y)

    def _quantile(self, chances: Floats) -> Floats:
        return np.asarray(scipy.special.ndtri(chances if self.is_linear else (1 + chances) / 2))

    def scale_location(self, ax: Axes) -> None:
        ax.set(title="Scale-Location", xlabel=self.fitted_title, ylabel=f"√|{self.pearson_title}|")
        y = np.sqrt(abs(self.pearson))
        self._scatter(ax, self.fitted, y)
        ax.set_ylim(bottom=0)
        self._label(ax, self.fitted, y, y)

    def cooks_distance(self, ax: Axes) -> None:
        ax.set(title="Cook's distance", xlabel="Obs. number", ylabel="Cook's distance")
        x = np.arange(1.0, len(self.cook) + 1)
        draw_stems(ax, x, self.cook)
        ax.set_ylim(bottom=0)
        self._label(ax, x, self.cook, self.cook)

    def against_leverage(self, ax: Axes) -> None:
        if np.ptp(self.hat) <= 1e-10 * self.hat.mean():
            title, across = "Constant Leverage:\nResiduals vs Factor Levels", "Factor Level Combinations"
            ax.set(title=title, xlabel=f"{across}, by fitted value", ylabel=self.pearson_title)
            _, first_rows, places = np.unique(self.fitted, return_index=True, return_inverse=True)
            x = places.astype(float)
            canvas.name_categories(ax, self._combinations(first_rows), room=36)
            self._scatter(ax, x, self.pearson)
        else:
            ax.set(title="Residuals vs Leverage", xlabel="Leverage", ylabel=self.pearson_title)
            x = self.hat
            self._scatter(ax, x, self.pearson)
            _start_at_zero(ax)
            ax.locator_params("x", nbins=5)
            ax.ticklabel_format(axis="x", scilimits=(-4, 4))
            self._cook_contours(ax)
        ax.axhline(0, **GUIDE)
        self._label(ax, x, self.pearson, self.cook)

    def _combinations(self, rows: Ints) -> list[str]:
        frame = self.observations.variables().iloc[np.flatnonzero(self.used)[rows]]
        return [":".join(map(label_of, row)) for row in frame.to_numpy(dtype=object)]

    def _cook_contours(self, ax: Axes) -> None:
        hat = np.linspace(0, min(ax.get_xlim()[1], 1), 201)[1:]
        bottom, top = ax.set_ylim(ax.get_ylim())
        shown = []
        for level in self.cook_levels:
            bound = np.sqrt(level * self.rank * (1 - hat) / hat)
            for side in (bound, -bound):
                if bottom < side[-1] < top:
                    shown += ax.plot(hat, side, **_CONTOUR)
                    _name_contour(ax, level, hat[-1], side[-1])
        if shown:
            canvas.caption(ax, "Dashed: Cook's distance")

    def cook_against_leverage(self, ax: Axes) -> None:
        title, across = "Cook's dist vs Leverage h / (1 − h)", "Leverage h, spaced as h / (1 − h)"
        ax.set(title=title, xlabel=across, ylabel="Cook's distance")
        self._scatter(ax, self.odds, self.cook)
        right, top = _start_at_zero(ax), ax.set_ylim(bottom=-0.03 * ax.get_ylim()[1])[1]
        ticks = canvas.matplotlib("ticker").MaxNLocator(5).tick_values
        hats = [hat for hat in ticks(0, right / (1 + right)) if 0 <= hat <= right / (1 + right)]
        ax.set_xticks([hat / (1 - hat) for hat in hats], [f"{hat:g}" for hat in hats])
        if np.isfinite(self.cook).any():
            # Steeper lines would crowd each other's labels.
            steepest = min(np.nanmax(abs(self.pearson)), np.sqrt(4 * self.rank * top / right))
            for size in ticks(0, steepest or 1)[1:]:
                slope = size**2 / self.rank
                end = min(right, top / slope)
                ax.plot([0, end], [0, end * slope], **_CONTOUR)
                _name_contour(ax, size, end, end * slope, is_at_top=end < right)
        self._label(ax, self.odds, self.cook, self.cook)


def _start_at_zero(ax: Axes) -> float:
    """Or a little before, so that the frame hides no point. It returns the other end."""
    return ax.set_xlim(left=-0.03 * ax.get_xlim()[1])[1]


def _name_contour(ax: Axes, level: float, x: float, y: float, is_at_top: bool = False) -> None:
    shift = (2, -7) if is_at_top else (3, 0)
    style: dict[str, Any] = {"va": "center", "fontsize": 8, "color": GREY, "annotation_clip": False}
    ax.annotate(f"{level:g}", (x, y), shift, textcoords="offset points", **style)


_PANELS = {
    1: _Panels.against_fitted,
    2: _Panels.quantiles,
    3: _Panels.scale_location,
    4: _Panels.cooks_distance,
    5: _Panels.against_leverage,
    6: _Panels.cook_against_leverage,
}


@draw.register(IRLSModel)
def plot_diagnostics(
    model: IRLSModel,
    which: Annotated[Sequence[int], "To plot a model along a predictor, use plot_fit()."] = (1, 2, 3, 5),
    *,
    id_n: int = 3,
    labels_id: Any = None,
    add_smooth: bool = True,
    cook_levels: Sequence[float] = (0.5, 1),
    ax: Any = None,
) -> Axes | Figure:
    """R's diagnostic panels, numbered as in `plot.lm`. It returns the axes of one, the figure of several."""
    numbers = list(dict.fromkeys(which))
    if not numbers or not set(numbers) <= _PANELS.keys():
        raise RglmError(f"which must be one or more of the numbers 1 to 6, as in R, not {numbers}.")
    if not 0 <= id_n <= _MOST_LABELS:
        raise RglmError(f"id_n is how many rows to label, from 0 to {_MOST_LABELS}, not {id_n}.")
    panels = _Panels(model, id_n, labels_id, add_smooth, cook_levels)
    axes = canvas.panels_for(ax, len(numbers), " Choose with which=.")
    if numbers != [1]:
        panels.warn_of_leverage_one()
    for number, each in zip(numbers, axes, strict=True):
        _PANELS[number](panels, each)
    return canvas.whole(axes)
