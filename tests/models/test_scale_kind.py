"""A kind from outside with a scale parameter, against the closed forms of the normal model."""

from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rglm
from rglm import RglmError, RglmWarning
from rglm.design.claims import Split, split_at_bars
from rglm.model.classes import ClassModel
from rglm.model.maximum_likelihood import Equation, MaximumLikelihood, Structure
from rglm.solver.newton.likelihood import Derivatives

PLANTS = rglm.data("PlantGrowth")
MEANS = PLANTS.groupby("group", observed=True).weight.mean().to_numpy()
VARIANCE = ((PLANTS.weight - MEANS.repeat(10)) ** 2).mean()


class Settings(NamedTuple):
    unit: float = 1


class Normal(MaximumLikelihood):
    function, structure = "normal", Structure((Equation(), Equation("Log(scale)", None)))

    @classmethod
    def derivatives(cls, settings, outcome, eta):
        sd = np.exp(eta[1])
        z = (outcome.y / settings.unit - eta[0]) / sd
        information = [1 / sd**2, 2 * z / sd, 2 * z**2]
        return Derivatives(-eta[1] - z**2 / 2, np.array([z / sd, z**2 - 1]), lambda j, k: information[j + k])

    def response(self, linear, every):
        return linear


def fitted(formula="weight ~ group", kind=Normal, unit=1, **arguments):
    return kind.from_call(Settings(unit), formula=formula, data=PLANTS, **arguments)


def test_the_summary_has_the_scale_and_the_coefficients_do_not():
    fit = fitted()
    table = rglm.summary(fit).coefficients
    assert_allclose(table.loc["Log(scale)"].iloc[:2], [np.log(VARIANCE) / 2, 60**-0.5])
    assert_allclose(table.loc["(Intercept)"].iloc[:2], [MEANS[0], np.sqrt(VARIANCE / 10)])
    for result in (rglm.coef(fit), rglm.confint(fit), rglm.coeftest(fit)):
        assert list(result.index) == ["(Intercept)", "grouptrt1", "grouptrt2"]
    assert "Log(scale)" in repr(fit)
    assert_allclose(rglm.predict(fit), MEANS.repeat(10))


def test_fits_with_other_settings_are_not_nested():
    statistic = 30 * np.log(PLANTS.weight.var(ddof=0) / VARIANCE)
    assert rglm.lrtest(fitted("weight ~ 1"), fitted())["Chisq"].iloc[1] == pytest.approx(statistic)
    with pytest.warns(RglmWarning, match="not nested"):
        assert rglm.lrtest(fitted("weight ~ 1"), fitted(unit=10)).iloc[:, -1].isna().all()


def test_a_mean_that_depends_on_the_scale_has_the_scales_error_too():
    class LogNormal(Normal):
        def response(self, eta, values):
            return np.exp(eta + np.exp(2 * values[-1]) / 2)

    fit, means = fitted(kind=LogNormal), np.exp(MEANS + VARIANCE / 2)
    expected = np.c_[means, means * np.sqrt(VARIANCE / 10 + VARIANCE**2 / 60)]
    table = rglm.emmeans(fit, "group", type="response").summary()
    assert_allclose(table.iloc[:, 1:3], expected, rtol=1e-6)
    limits = means * np.exp(rglm.qnorm(0.975) * expected[:, 1] / means)
    assert_allclose(rglm.as_data_frame(rglm.Effect("group", fit))["upper"], limits, rtol=1e-6)


def test_a_slip_in_a_call_is_refused():
    with pytest.raises(RglmError, match=r"no argument weight\..*weights"):
        fitted(weight="weight")
    with pytest.raises(RglmError, match="group holds classes"):
        fitted("group ~ weight")


def test_a_slip_in_a_kind_is_named():
    class Flat(Normal):
        def response(self, eta, values):
            return eta[:, 0]

    class Misnamed(Normal):
        claim = staticmethod(lambda formula: Split((two := split_at_bars(formula))[0], {"scale": two[1]}))
        structure = Structure((Equation(), Equation("sigma", "scale")))

    with pytest.raises(TypeError, match=r"shape \(2,\)"):
        fitted(kind=Flat)
    with pytest.raises(TypeError, match="'scale' needs that name"):
        fitted("weight ~ 1 | group", Misnamed)
    with pytest.raises(TypeError, match="return annotation"):
        type("Unannotated", (Normal,), {"state": lambda self: None}, saved_as="unannotated")


def test_a_model_of_classes_without_its_own_summary_goes_into_a_document():
    class Classes(NamedTuple):
        classes: object = None

    class Binary(ClassModel):
        function = "binary"

        @classmethod
        def derivatives(cls, settings, outcome, eta):
            y, chance = settings.classes.shares(outcome.y)[1], 1 / (1 + np.exp(-eta[0]))
            value = y * eta[0] - np.logaddexp(0, eta[0])
            return Derivatives(value, np.array([y - chance]), lambda j, k: chance * (1 - chance))

        def response(self, eta, values):
            return 1 / (1 + np.exp(eta * [1, -1]))

    fit = Binary.from_call(Classes(), formula='factor(group == "ctrl") ~ 1', data=PLANTS)
    assert f"{np.log(1 / 2):.4f}" in fit.to_markdown()
