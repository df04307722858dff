"""tests/parity/cases/plots.txt compares each panel's numbers with R's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from plots.drawn import blank, labelled, marks, panels, xy

from rglm import RglmError, RglmWarning, cooks_distance, data, fitted, glm_nb, lm, plot, residuals

CARS = data("mtcars")


def test_the_default_panels_are_rs_and_one_panel_gives_its_axes():
    fit = glm_nb("Days ~ Eth + Age", data("quine"))
    titles = [ax.get_title() for ax in fit.plot().axes]
    assert titles == ["Residuals vs Fitted", "Q-Q Residuals", "Scale-Location", "Residuals vs Leverage"]
    ax = blank()
    assert plot(fit, 4, ax=ax) is ax
    assert_allclose(xy(ax, "rows")[:, 1, 1], cooks_distance(fit))


def test_contours_lie_at_their_cooks_distance():
    ax = plot(lm("mpg ~ wt + hp", CARS), 5, cook_levels=0.2, ax=blank())
    hat, residual = xy(ax, "contour").T
    assert_allclose(residual**2 * hat / (1 - hat) / 3, 0.2)


def test_labels_sit_on_their_rows_when_others_are_dropped():
    air = data("airquality").assign(day=lambda d: d.Month.astype(str) + "/" + d.Day.astype(str))
    fit = lm("Ozone ~ Wind", air, na_action="na.exclude", weights="Month - 5")
    worst = residuals(fit)[air.Month > 5].abs().nlargest(5).index
    ax = plot(fit, 1, id_n=5, labels_id="day", add_smooth=False, ax=blank())
    assert labelled(ax) == {air.day[row]: (fitted(fit)[row], residuals(fit)[row]) for row in worst}
    assert not marks(ax, "smooth")


def test_constant_leverage_shows_the_combinations_of_levels():
    ax = plot(lm("weight ~ group", data("PlantGrowth")), 5, ax=blank())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["trt1", "ctrl", "trt2"]
    assert xy(ax, "rows")[::10, 0].tolist() == [1, 0, 2]


def test_rows_of_leverage_one_are_named_and_left_out():
    with pytest.warns(RglmWarning, match="Ferrari Dino, Maserati Bora"):
        assert len(xy(plot(lm("mpg ~ factor(carb)", CARS), 2, ax=blank()), "rows")) == 30


@pytest.mark.filterwarnings("ignore:Rows with leverage one")
@pytest.mark.parametrize(("formula", "n"), [("mpg ~ 0", 32), ("mpg ~ 1", 32), ("mpg ~ wt", 2), ("am ~ 1", 3)])
def test_degenerate_fits_are_drawn(formula, n):
    assert len(xy(panels(lm(formula, CARS.head(n)))[0], "rows")) == n


def test_thinning_keeps_the_extremes_and_every_lone_point():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({"x": random.normal(size=100_000), "y": random.standard_t(3, 100_000)})
    fit = lm("y ~ x", frame)
    first, _, _, fourth, *_ = panels(fit)
    rows, shown = np.column_stack([fitted(fit), residuals(fit)]), xy(first, "rows")
    assert len(shown) < 10_000
    assert_allclose([shown.min(axis=0), shown.max(axis=0)], [rows.min(axis=0), rows.max(axis=0)])
    cell = np.ptp(rows, axis=0) / 199
    for row in rows[np.argsort(-abs(rows[:, 1]))[:300]]:
        assert (abs(shown - row) <= cell).all(axis=1).any()
    stems, cook = xy(fourth, "rows")[:, 1], cooks_distance(fit)
    assert_allclose(stems[stems[:, 1].argmax()], [cook.idxmax() + 1, cook.max()])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"which": 0}, "1 to 6"),
        ({"which": []}, "1 to 6"),
        ({"id_n": -1}, "id_n"),
        ({"ax": blank()}, "need 4 axes"),
        ({"which": 1, "ax": "left"}, "matplotlib Axes"),
        ({"idn": 1}, "Did you mean 'id_n'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(RglmError, match=message):
        plot(lm("mpg ~ wt", CARS), **options)
