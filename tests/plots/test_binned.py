import numpy as np
import pandas as pd
import pytest
import scipy.stats
from numpy.testing import assert_allclose
from plots.drawn import band, blank, caption, xy

from rglm import RglmError, data, fitted, glm, lm, plot_binned_residuals, plot_calibration, predict

DEFAULT = data("Default")


def test_calibration_on_new_rows_has_the_bins_shares_and_wilsons_limits():
    fit, new = glm("type ~ glu + bmi + ped", data("Pima.tr")), data("Pima.te")
    rows = pd.DataFrame({"p": predict(fit, new, type="response"), "y": new["type"] == "Yes"})
    bins = rows.groupby(pd.qcut(rows.p, 4, labels=False))
    ax = plot_calibration(fit, new, bins=4, level=0.9)
    assert_allclose(xy(ax, "bins"), bins.mean())
    limits = [scipy.stats.binomtest(k, 83).proportion_ci(0.9, "wilson") for k in bins.y.sum()]
    assert_allclose(xy(ax, "limits")[:, :, 1], limits)


def test_ties_stay_together_and_trials_count():
    fit = glm("cbind(ncases, ncontrols) ~ tobgp", data("esoph"))
    ax = plot_calibration(fit, bins=100, ax=blank())
    assert_allclose(xy(ax, "bins").T, [np.unique(fitted(fit))] * 2)
    assert caption(ax).startswith("4 bins")


def test_binned_residuals_and_their_band():
    fit = glm("default ~ income", DEFAULT)
    p = fitted(fit)
    rows = pd.DataFrame({"x": DEFAULT.balance + DEFAULT.income / 1e4, "r": fit.y - p, "v": p * (1 - p)})
    means = rows.groupby(pd.qcut(rows.x, 20, labels=False)).mean()
    bound = 1.959963985 * np.sqrt(means.v / 500)
    ax = plot_binned_residuals(fit, "balance + income / 1e4", bins=20, ax=blank())
    is_outside = means.r.abs() > bound
    assert_allclose(band(ax), [-bound, bound])
    assert_allclose(xy(ax, "outside"), means[is_outside][["x", "r"]])
    assert_allclose(xy(ax, "inside"), means[~is_outside][["x", "r"]])


def test_the_band_of_a_linear_model_uses_its_weights_and_sigma():
    cars = data("mtcars")
    fit = lm("mpg ~ factor(am)", cars, weights="carb - 1")
    ax = plot_binned_residuals(fit, ax=blank())
    errors = predict(fit, {"am": [0, 1]}, se_fit=True).se_fit
    assert_allclose(band(ax)[1], 1.959963985 * errors)
    assert_allclose(xy(ax, "inside")[:, 1], 0, atol=1e-12)


def test_refusals():
    with pytest.raises(RglmError, match="plot_binned_residuals"):
        plot_calibration(lm("mpg ~ wt", data("mtcars")))
    with pytest.raises(RglmError, match="bins must"):
        plot_binned_residuals(lm("mpg ~ wt", data("mtcars")), bins=0)
