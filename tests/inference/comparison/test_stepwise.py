import pickle

import numpy as np
import pytest

from rglm import (
    RglmError,
    RglmWarning,
    add1,
    anova,
    data,
    drop1,
    glm,
    lm,
    poisson,
    quasipoisson,
    step,
)

CARS, AIR = data("mtcars"), data("airquality")


def test_a_scope_with_missing_values_puts_every_model_on_the_complete_rows():
    fit, complete = (glm("I(Temp > 80) ~ Wind", rows) for rows in (AIR, AIR.dropna()))
    scope = "~ . + Ozone + Solar.R + Day"
    with pytest.warns(RglmWarning, match="111 complete rows of the 153") as said:
        table, best = add1(fit, scope), step(fit, scope, trace=0)
    assert len(said) == 2
    np.testing.assert_allclose(table, add1(complete, scope))
    assert repr(best.anova) == repr(step(complete, scope, trace=0).anova)


def test_only_the_chosen_model_warns_and_only_once():
    with pytest.warns(RglmWarning, match="Separation") as said:
        best = step(glm("am ~ 1", CARS), "~ wt + qsec + hp", trace=0)
    assert len(said) == 1
    assert best.infinite.any()


def test_a_step_that_turns_out_worse_is_not_taken(capsys):
    # Without an intercept the table credits "- factor(am)" with two columns, but its model saves only one.
    rows = CARS.assign(y=CARS.qsec - CARS.qsec[CARS.vs == 0].mean())
    fit = lm("y ~ factor(am) + factor(vs) - 1", rows)
    k = 0.75 * 32 * np.log(lm("y ~ factor(vs)", rows).deviance / fit.deviance)
    best = step(fit, k=k)
    assert "taken back" in capsys.readouterr().out
    assert best.formula == fit.formula


def test_the_result_keeps_its_path_and_leaves_the_model_alone():
    fit = lm("mpg ~ wt + hp", CARS)
    best = pickle.loads(pickle.dumps(step(fit, trace=0)))
    assert list(best.anova["Step"]) == [""]
    assert anova(best).equals(fit.anova())


def test_a_model_stands_for_its_formula_in_a_scope():
    null, full = lm("mpg ~ 1", CARS), lm("mpg ~ wt + hp", CARS)
    assert step(null, {"lower": null, "upper": full}, direction="for", trace=0).formula == full.formula


def test_the_search_ends_at_a_perfect_fit():
    with pytest.warns(RglmWarning, match="essentially perfect"):
        best = step(
            lm("y ~ 1", {"y": [2, 4, 6, 8], "x": [1, 2, 3, 4], "z": [1, 0, 0, 5]}), "~ x + z", trace=0
        )
    assert "x" in best.coefficients


def test_the_score_test_of_an_added_term_allows_for_the_offset():
    small = glm("carb ~ wt + offset(log(hp))", CARS, poisson)
    mu, x = small.fitted().to_numpy(), np.column_stack([np.ones(32), CARS.wt, CARS.drat])
    score = x.T @ (CARS.carb - mu)
    expected = score @ np.linalg.solve(x.T @ (x * mu[:, None]), score)
    assert add1(small, "drat", test="Rao")["Rao score"]["drat"] == pytest.approx(expected, rel=1e-4)


def test_without_an_intercept_each_added_factor_has_all_its_levels():
    table = add1(lm("mpg ~ wt - 1", CARS), "~ . + factor(am) + factor(cyl)")
    assert list(table["Df"].iloc[1:]) == [2, 3]
    assert table["RSS"].iloc[2] == pytest.approx(lm("mpg ~ wt + factor(cyl)", CARS).deviance)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: step(fit, "~ hp"), "lacks the model's term wt"),
        (lambda fit: step(fit, {"lower": "~ hp"}), "term hp, which is not in the model"),
        (lambda fit: step(fit, {"top": "~ hp"}), "scope is the largest formula"),
        (lambda fit: step(fit, ["~ 1", "~ hp"]), "scope is the largest formula"),
        (lambda fit: step(fit, "~ . + hq"), "'hq' is neither"),
        (lambda fit: step(fit, direction="up"), "direction must be one of"),
        (lambda fit: step(fit, k=-1), "k must be"),
        (lambda fit: step(fit.update(family=quasipoisson)), 'drop1.*test="F"'),
        (lambda fit: add1(fit), "needs a scope"),
        (lambda fit: add1(fit, "~ ."), "needs a scope"),
        (lambda fit: drop1(fit, "Wt"), "Did you mean 'wt'"),
        (lambda fit: drop1(fit, 1), "by their names"),
    ],
)
def test_bad_arguments(ask, message):
    with pytest.raises(RglmError, match=message):
        ask(glm("carb ~ wt", CARS, poisson))
