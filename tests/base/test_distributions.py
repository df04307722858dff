import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import rglm
from rglm import NamedMatrix, NamedVector, RglmError, RglmWarning, dbinom, dpois, pbinom, plogis, pnorm, ppois

CONTINUOUS = [("norm", (1, 2)), ("logis", (1, 2)), ("chisq", (57.5,)), ("t", (1000,)), ("f", (7.5, 40))]


@pytest.mark.parametrize(("name", "parameters"), CONTINUOUS)
@pytest.mark.parametrize("lower_tail", [True, False])
def test_quantiles_invert_probabilities_beyond_underflow(name, parameters, lower_tail):
    p, q = getattr(rglm, "p" + name), getattr(rglm, "q" + name)
    logs = [-900, -300, -30, -1, -1e-10, -1e-200]
    found = q(logs, *parameters, lower_tail=lower_tail, log_p=True)
    assert p(found, *parameters, lower_tail=lower_tail, log_p=True) == pytest.approx(logs, rel=1e-9, abs=0)


def test_far_tails_equal_their_closed_forms():
    close = {"rel": 1e-12, "abs": 0}
    assert rglm.pchisq(1e5, 2, lower_tail=False, log_p=True) == pytest.approx(-5e4, **close)
    assert rglm.pt(-1e200, 1) == pytest.approx(1e-200 / math.pi, **close)
    assert rglm.qt(1e-200, 1) == pytest.approx(-1e200 / math.pi, **close)
    assert rglm.qf(1e-12, 1, 1) == pytest.approx(math.tan(1e-12 * math.pi / 2) ** 2, **close)
    assert rglm.pf(1e4, 2, 400, lower_tail=False, log_p=True) == pytest.approx(-200 * math.log(51), **close)
    assert rglm.pt(-2, np.inf) == pytest.approx(pnorm(-2), **close)


def test_far_tails_of_counts_equal_their_sums():
    counts = np.arange(21)
    assert pbinom(20, 1e6, 0.3, log_p=True) == pytest.approx(
        logsumexp(dbinom(counts, 1e6, 0.3, log=True)), 1e-13
    )
    assert ppois(20, 5000, log_p=True) == pytest.approx(logsumexp(dpois(counts, 5000, log=True)), 1e-13)


@pytest.mark.parametrize("lower_tail", [True, False])
def test_the_quantile_of_a_counts_probability_is_that_count(lower_tail):
    counts = np.arange(16)
    assert (rglm.qbinom(pbinom(counts, 20, 0.3, lower_tail), 20, 0.3, lower_tail) == counts).all()
    assert (rglm.qpois(ppois(counts, 4.5, lower_tail), 4.5, lower_tail) == counts).all()


def test_the_result_is_of_the_arguments_kind():
    assert type(plogis(np.float32(0))) is float
    assert plogis([0, None]).tolist() == pytest.approx([0.5, np.nan], nan_ok=True)
    for labelled in (
        pd.Series([0, 0], ["a", "b"], dtype="Int64"),
        NamedVector({"a": 0}),
        NamedMatrix({"a": [0]}),
    ):
        found = plogis(labelled)
        assert type(found) is type(labelled)
        assert found.equals(labelled.astype(float) + 0.5)


def test_series_line_up_by_label():
    x = pd.Series({"a": 1.0, "b": 5.0})
    assert pnorm(x, mean=x.iloc[::-1]).tolist() == [0.5, 0.5]


def test_an_impossible_argument_gives_nan_and_is_named():
    with pytest.warns(RglmWarning, match="p = 2"):
        assert rglm.qlogis([0.5, 2]).tolist() == pytest.approx([0, np.nan], nan_ok=True)
    with pytest.warns(RglmWarning, match="df = -1"):
        assert math.isnan(rglm.pchisq(1, -1))
    with pytest.warns(RglmWarning, match="non-integer x = 0.5"):
        assert dbinom(0.5, 3, 0.5) == 0


def test_bad_input_is_refused():
    with pytest.raises(RglmError, match="q must be numeric"):
        plogis(rglm.factor([1, 2]))
    with pytest.raises(RglmError, match=r"x has 3.*prob has 2"):
        dbinom([0, 1, 2], 2, [0.5, 0.5])
    with pytest.raises(TypeError):
        # In R the third argument is ncp, which must not be taken for lower_tail.
        rglm.pchisq(1, 2, 3)


def test_f_with_no_finite_degrees_of_freedom_is_the_constant_one():
    x = [-1, 0, 0.5, 1, 2, np.inf]
    assert rglm.pf(x, np.inf, np.inf).tolist() == [0, 0, 0, 0.5, 1, 1]  # R's
    assert np.exp(rglm.pf(x, np.inf, np.inf, lower_tail=False, log_p=True)).tolist() == [1, 1, 1, 0.5, 0, 0]
    assert rglm.df(x, np.inf, np.inf).tolist() == [0, 0, 0, np.inf, 0, 0]
    assert rglm.qf([0, 0.1, 0.5, 0.9, 1], np.inf, np.inf).tolist() == [0, 1, 1, 1, np.inf]
