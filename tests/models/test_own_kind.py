"""A kind that gives only its likelihood gets the verbs. The numbers are those of R's `survreg`."""

from pathlib import Path

import numpy as np
import pytest
from models import own_kind
from numpy.testing import assert_allclose

from rglm import (
    AIC,
    RglmError,
    anova,
    avg_slopes,
    confint,
    data,
    drop1,
    step,
    tbl_regression,
    tidy,
    update,
    vcovHC,
)


@pytest.fixture(scope="module")
def fit():
    return own_kind.expreg("Ozone ~ Temp + Wind + Day", data("airquality"))


def test_it_is_short():
    assert len(Path(own_kind.__file__).read_text().splitlines()) < 100


def test_tidy(fit):
    table = tidy(fit)
    assert table["term"].tolist() == ["(Intercept)", "Temp", "Wind", "Day"]
    assert_allclose(table["estimate"], [0.218907851060, 0.049593420232, -0.059829584024, 0.004077859197])
    assert_allclose(table["std.error"], [1.06349434185, 0.01118592244, 0.02794824946, 0.01037310552])


def test_confint_follows_the_profile(fit):
    assert_allclose(confint(fit, "Wind"), [-0.113414715880, -0.003766559531], rtol=1e-6)


def test_anova(fit):
    assert_allclose(anova(fit)["Deviance"].iloc[1:], [38.819051, 4.330862, 0.154759], atol=1e-6)
    assert anova(update(fit, ". ~ Temp"), fit)["LR stat."].iloc[1] == pytest.approx(4.330862 + 0.154759)


def test_drop1_and_step(fit):
    assert_allclose(drop1(fit, test="Chisq")["LRT"].iloc[1:], [18.9498416, 4.3614266, 0.1547592], atol=1e-7)
    chosen = step(fit, trace=0)
    assert (str(chosen.formula), AIC(chosen)) == ("Ozone ~ Temp + Wind", pytest.approx(1062.702627))


def test_the_sandwich(fit):
    errors = [0.597139089704, 0.005884336287, 0.018591836739, 0.005032938127]
    assert_allclose(np.sqrt(np.diag(vcovHC(fit))), errors)


def test_an_average_slope(fit):
    """It is the coefficient times the mean prediction, with the delta method's error."""
    slope = avg_slopes(fit, variables="Wind")[["estimate", "std.error"]]
    assert_allclose(slope, [[-2.486630794, 1.221144275]], rtol=1e-6)


def test_its_ratios_are_of_means_and_it_counts_no_events(fit):
    text = repr(tbl_regression(fit, exponentiate=True))
    assert "ratio of means" in text.lower() and "Events" not in text


def test_its_own_check_and_what_it_lacks(fit, tmp_path):
    with pytest.raises(RglmError, match="am must hold positive"):
        own_kind.expreg("am ~ wt", data("mtcars"))
    with pytest.raises(RglmError, match=r"expreg\(\) cannot be saved"):
        fit.save(tmp_path / "model.json")
