"""Thresholds and formulas of two parts on the base class, against MASS's `polr` and pscl's `zeroinfl`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from solver.test_maximise import cumulative_logit, inflated_poisson

from rglm import avg_slopes, confint, data, drop1, load_model, logLik, vcovHC
from rglm.design.claims import Split, split_at_bars
from rglm.model.likelihood_state import LikelihoodState
from rglm.model.maximum_likelihood import Equation, MaximumLikelihood, Structure
from rglm.model.response import AS_GIVEN


class Ordinal(MaximumLikelihood):
    function, structure, outcomes = "ordinal", Structure(thresholds=("a|b", "b|c")), ("a", "b", "c")
    response_coding = AS_GIVEN

    @classmethod
    def derivatives(cls, settings, outcome, eta):
        return cumulative_logit(outcome, eta)

    def response(self, eta, values):
        return np.diff(expit(values[-2:] - eta), prepend=0, append=1)


def two_parts(formula):
    count, zero = split_at_bars(formula)
    return Split(count, {"zero": zero})


class Inflated(MaximumLikelihood, saved_as="test_inflated"):
    function, claim = "inflated", staticmethod(two_parts)
    structure = Structure((Equation("count"), Equation("zero", "zero")))

    @classmethod
    def derivatives(cls, settings, outcome, eta):
        return inflated_poisson(outcome, eta)

    def response(self, eta, values):
        return np.exp(eta[:, :1]) * expit(-eta[:, 1:])

    def state(self) -> LikelihoodState:
        return LikelihoodState.of(self)

    @classmethod
    def from_state(cls, state):
        return state.restore(cls, ())


def test_thresholds():
    housing = data("housing")
    fit = Ordinal.from_call((), formula="Sat ~ Infl + Type + Cont", data=housing, weights="Freq")
    assert_allclose(confint(fit, "InflMedium"), [0.361641723, 0.7719544241], rtol=1e-4)  # R interpolates
    assert_allclose(drop1(fit, test="Chisq")["LRT"].iloc[1:], [108.23920, 55.91008, 14.30621], rtol=1e-6)
    assert_allclose(fit.predict(housing.iloc[[39]]), [[0.194220991, 0.247058855, 0.558720154]], rtol=1e-6)


def test_the_sandwich_and_the_slopes_of_thresholds():
    cars = data("mtcars")
    fit = Ordinal.from_call((), formula="I(gear - 3) ~ wt", data=cars)
    assert_allclose(np.sqrt(np.diag(vcovHC(fit))), [0.534034305, 1.672055827, 1.280787561], rtol=1e-5)
    above, below = (fit.predict(cars.assign(wt=cars.wt + h)).mean() for h in (1e-5, -1e-5))
    assert_allclose(avg_slopes(fit)["estimate"], (above - below) / 2e-5, rtol=1e-6)


def test_two_parts_are_fitted_saved_and_predicted(tmp_path):
    quine = data("quine")
    fit = Inflated.from_call((), formula="Days ~ Sex + Age | Eth", data=quine)
    fit.save(tmp_path / "model.json")
    for model in (fit, load_model(tmp_path / "model.json")):
        some = model.coefficients[["count_SexM", "zero_(Intercept)", "zero_EthN"]]
        assert_allclose(some, [0.152452195, -4.219508244, 2.064825700], rtol=1e-6)
        assert_allclose(model.predict(quine.iloc[[0, 99]]), [16.7552111, 20.3754831], rtol=1e-6)
        assert str(model.formula) == "Days ~ Sex + Age | Eth"


def test_each_part_has_its_own_offset():
    """A column's offset moves its own part's coefficient by one, and nothing else."""
    quine = data("quine").assign(male=lambda rows: (rows.Sex == "M") * 1.0)
    plain, moved = (
        Inflated.from_call((), formula=f"Days ~ male | male {offset}", data=quine)
        for offset in ("", "+ offset(male)")
    )
    assert_allclose(plain.coefficients - moved.coefficients, [0, 0, 0, 1], atol=1e-8)
    assert logLik(moved) == pytest.approx(logLik(plain))
    assert_allclose(moved.predict(quine), plain.fitted())
