"""Whatever reports a test of a Firth fit gives the penalised one, under its own name."""

import pytest

import rglm

FIT = rglm.glm("am ~ wt", rglm.data("mtcars"), method="firth")


def test_nagelkerke_has_the_penalised_test():
    found = rglm.nagelkerke(FIT).Likelihood_ratio_test
    assert found["Chisq"].iloc[0] == pytest.approx(rglm.summary(FIT).coefficients.loc["wt", "Chisq"], 1e-4)


def test_display_names_the_statistic():
    assert rglm.display(FIT, detail=True).text().splitlines()[1].split()[2:] == ["Chisq", "Pr(>Chi)"]


def test_a_dispersion_is_refused():
    with pytest.raises(rglm.RglmError, match="no dispersion="):
        rglm.summary(FIT, dispersion=2)
