"""Plots of data. The numbers that R decides are in parity/cases/graphics.txt."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex
from scipy.stats import halfnorm as half_normal
from scipy.stats import norm

import rglm as r

D = pd.DataFrame(
    {
        "x": [1.0, 2, 3, 4, 5, 6],
        "y": [3.0, None, 7, 9, 11, 13],
        "g": pd.Categorical(list("aabbba"), categories=["a", "none", "b"]),
        "f": ["no", "yes", "yes", "yes", "no", "no"],
    },
    index=list("uvwxyz"),
)
BLACK, GREEN = "#000000", "#61d04f"


def dots(ax):
    return ax.collections[-1].get_offsets().tolist()


def shades(ax):
    return [to_hex(each) for each in ax.collections[-1].get_edgecolors()]


def on_screen(line):
    """The ends of an endless line, in the units of the data."""
    return line.axes.transData.inverted().transform(line.get_transform().transform(line.get_xydata()))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: r.plot("y ~ x", D),
        lambda: r.plot("y ~ x", data=pl.DataFrame(D[["x", "y"]].to_dict("list"))),
        lambda: r.plot(pl.DataFrame(D[["x", "y"]].to_dict("list"))),
        lambda: r.plot("~ x + y", D),
        lambda: r.plot(D.x, D.y[::-1]),
        lambda: r.plot(list(D.x), list(D.y)),
        lambda: r.plot(D[["x", "y"]].to_numpy()),
        lambda: r.plot(D.y),
    ],
)
def test_every_way_to_give_points(draw):
    assert dots(draw()) == [[1, 3], [3, 7], [4, 9], [5, 11], [6, 13]]


def test_colours_stay_with_their_rows():
    assert shades(r.plot("y ~ x", D, col=D.g[::-1])) == [BLACK, GREEN, GREEN, GREEN, BLACK]
    assert shades(r.plot("y ~ x", D, col="g", subset="x > 4")) == [GREEN, BLACK]
    assert shades(r.plot([1, 2, 3], col=["grey100", 1])) == ["#ffffff", BLACK, "#ffffff"]
    with pytest.warns(r.RglmWarning, match="col is 0"):
        r.plot([1, 2], col=[0, 1])


def test_additions_go_to_the_latest_plot_and_keep_its_ranges():
    left, right = plt.subplots(1, 2)[1]
    limits = r.plot("y ~ x", D, type="n", ax=left).axis()
    assert r.lines([0, 50], [0, 50]) is r.points(70, 70) is r.curve("x^2", add=True) is left
    assert left.axis() == limits and limits[2] < 3 < 13 < limits[3] and not right.has_data()
    x, y = left.lines[-1].get_data()
    assert (x[0], x[-1]) == limits[:2] and y == pytest.approx(x**2)
    assert r.hist(D.x).figure is not left.figure


@pytest.mark.parametrize(("formula", "log"), [("y ~ x", ""), ("y ~ 0 + x", ""), ("log10(y) ~ x", "y")])
def test_the_line_of_a_model(formula, log):
    fit = r.lm(formula, D)
    r.plot("y ~ x", D, log=log)
    x, y = on_screen(r.abline(fit).lines[-1]).T
    assert (np.log10(y) if log else y) == pytest.approx(r.predict(fit, {"x": x}).to_numpy())


def test_a_line_that_is_not_the_fitted_mean_warns():
    r.plot("y ~ x", D)
    with pytest.warns(r.RglmWarning, match="scale of its logit link"):
        r.abline(r.glm("factor(f) ~ x", D))
    with pytest.warns(r.RglmWarning, match="first two of 3"):
        r.abline(r.lm("y ~ x + f", D))


def test_quantile_plots():
    r.qqnorm(D.x)
    x, y = on_screen(r.qqline(D.x).lines[-1]).T
    assert np.interp(norm.ppf([0.25, 0.75]), x, y) == pytest.approx([2.25, 4.75])
    ax = r.halfnorm(-D.y)
    assert np.array(dots(ax))[:, 0] == pytest.approx(half_normal.ppf((2 * np.arange(1, 6) - 1) / 11))
    assert [text.get_text() for text in ax.texts] == ["z", "y"]


def test_an_empty_level_keeps_its_place():
    assert [bar.get_height() for bar in r.plot(D.g).patches] == [3, 0, 3]
    assert [bar.get_height() for bar in r.plot(r.table(D.g)).patches] == [3, 0, 3]
    ax = r.plot("x ~ g", D)
    assert [line.get_xydata().mean(axis=0).tolist() for line in ax.lines[2::3]] == [[1, 2], [3, 4]]
    ax = r.interaction_plot(D.g, D.f, D.x)
    np.testing.assert_equal([line.get_ydata() for line in ax.lines], [[3.5, np.nan, 5], [2, np.nan, 3.5]])


def test_areas_are_shares_of_the_counts():
    def areas(ax):
        return np.array([bar.get_width() * bar.get_height() for bar in ax.patches])

    assert areas(r.plot("f ~ g", D)) * 6 == pytest.approx([1, 0, 2, 2, 0, 1])
    mosaic = areas(r.mosaicplot("~ g + f", D))
    assert mosaic / mosaic.sum() * 6 == pytest.approx([2, 1, 0, 0, 1, 2])
    assert areas(r.mosaicplot("~ g + f", r.xtabs("~ f + x + g", D))) == pytest.approx(mosaic)
    shaded = r.mosaicplot(np.array([[50, 10], [10, 50]]), shade=True)  # residuals of 20 / sqrt(30)
    assert [to_hex(bar.get_facecolor()) for bar in shaded.patches[:2]] == ["#a9cbe8", "#f5b9a8"]


def test_pairs_has_columns_across_and_rows_up():
    panels = r.pairs("~ x + y + g", D).axes
    assert dots(panels[1])[0] == [3, 1] and dots(panels[6])[2] == [3, 3]


@pytest.mark.parametrize("pch", ["^", "$", "\\", "a", ".", 3, 19])
def test_symbols_can_be_drawn(pch):
    ax = r.plot(D.x, pch=pch)
    ax.figure.canvas.draw()
    assert len(dots(ax)) == 6


def test_many_points_are_thinned_but_not_the_extremes():
    x, y = np.random.default_rng(1).normal(size=(2, 200_000))
    drawn = np.array(dots(r.plot(x, y)))
    assert len(drawn) < 40_000 and drawn[:, 1].max() == y.max()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: r.lines([1, 2]), "needs a plot to add to"),
        (lambda: r.plot("x ~ g", D, type="l"), "type= has no meaning for a box plot"),
        (lambda: r.plot("y ~ x", D, las=1), "no argument las="),
        (lambda: r.plot("y ~ x", D, col="rde"), "no style and no column"),
        (lambda: r.plot("y ~ x", D, col=D.g, subset="x > 2"), "as an expression"),
        (lambda: r.plot("y ~ x", D, subset="x > 9"), "No row has"),
        (lambda: r.plot("cbind(x, y) ~ x", D), "is a matrix"),
        (lambda: r.plot([1, 2], [1, 2, 3]), "same length"),
        (lambda: r.plot(D.x, pch=26), "pch must be"),
        (lambda: r.hist(D.f), "f must be numeric"),
        (lambda: r.hist([np.nan]), "no finite values"),
        (lambda: r.hist(D.x, 1e9), "10,000 bins"),
        (lambda: r.cdplot("y ~ x", D), "needs a factor"),
        (lambda: r.cdplot("f ~ I(0 * x)", D), "is constant"),
        (lambda: r.curve(lambda x: 1), "a value for each"),
        (lambda: r.mosaicplot([[0, 0], [0, 0]]), "not all 0"),
    ],
)
def test_refusals(draw, message):
    with pytest.raises(r.RglmError, match=message):
        draw()


@pytest.mark.parametrize("rule", ["Scott", "FD"])
def test_a_constant_has_one_bin_by_every_rule(rule):
    found = r.hist([0.002] * 20, rule, plot=False)
    assert (found.breaks.tolist(), found.counts.tolist()) == ([0, 0.002], [20])


@pytest.mark.parametrize("formula", ["~ Class + Survived", "Freq ~ Class + Survived"])
def test_a_mosaic_of_a_frame_of_cells_shows_their_counts(formula):
    heights = np.reshape(
        [tile.get_height() for tile in r.mosaicplot(formula, r.data("Titanic")).patches], (4, 2)
    )
    assert heights[:, 1] / heights[:, 0] == pytest.approx([203 / 122, 118 / 167, 178 / 528, 212 / 673])
    assert len(r.mosaicplot(r.data("Titanic")).patches) == 32
