"""A formula's names mean what they would mean in Python code on the same line."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rglm import RglmError, as_formula, coef, lm, reformulate, update

k = 100.0
SLOPE = "y ~ 0 + I(x / k)"  # since y is x, the coefficient is k
DATA = {"x": [1.0, 2, 4, 7], "y": [1.0, 2, 4, 7]}
AT_TOP = as_formula(SLOPE)
KEPT = []


def seen(fit):
    return round(coef(fit).iloc[0], 6)


def in_lambda(k):
    return (lambda: lm(SLOPE, DATA))()


def two_deep(k):
    def middle():
        return next(lm(SLOPE, DATA) for _ in range(1))

    return middle()


def in_thread(k):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(lambda: lm(SLOPE, DATA)).result()


def in_method(k):
    class Fitter:
        k = -1

        def fit(self):
            return lm(SLOPE, DATA)

    return Fitter().fit()


def by_name(k):
    if k > 2:

        def fit():
            return lm(SLOPE, DATA)
    else:
        fit = lambda: lm(SLOPE, DATA)  # noqa: E731
    KEPT.append(fit)
    return fit()


def passed_on(k):
    def fit(rows):
        return lm(SLOPE, rows)

    KEPT.append(fit)
    return pd.DataFrame(DATA).pipe(
        fit,
    )


def through_a_helper(k):
    def fit():
        return lm(SLOPE, DATA)

    def helper():
        return fit()

    return helper()


def from_a_dict(k):
    models = {"slope": lambda: lm(SLOPE, DATA)}
    return models["slope"]()


def in_a_loop(k):
    for _ in range(2):
        fits = [lm(SLOPE, DATA) for _ in range(2)]
    return fits[0]


def made_by(k):
    return as_formula(SLOPE)


def reformulated(k):
    return reformulate("I(x / k)", "y", intercept=False)


@pytest.mark.parametrize(
    "fit_with",
    [in_lambda, two_deep, in_thread, in_method, by_name, passed_on, through_a_helper, from_a_dict, in_a_loop],
)
def test_an_enclosing_functions_variable_hides_the_global(fit_with):
    assert [seen(fit_with(value)) for value in (2, 3)] == [2, 3]


def test_calls_in_several_threads_each_read_their_own_variable():
    with ThreadPoolExecutor(4) as pool:
        assert [*map(seen, pool.map(in_lambda, range(1, 20)))] == [*range(1, 20)]


def test_a_closure_of_a_finished_call_does_not_read_a_running_calls_variable():
    jobs, cache = [], {}

    def given(k, fit=None):
        return fit() if fit else lambda: lm(SLOPE, DATA)

    def given_later(k, fit=None):
        if fit is None:

            def fit():
                return lm(SLOPE, DATA)

            return fit
        return fit()

    def queued(k, run):
        def fit():
            return lm(SLOPE, DATA)

        jobs.append(fit)
        job = jobs[0]
        return run and job()

    def cached(k, run):
        if not cache:
            cache["fit"] = lambda: lm(SLOPE, DATA)
        return run and cache["fit"]()

    def generated(k, fits=None):
        return next(fits) if fits else (lm(SLOPE, DATA) for _ in "a")

    for outer in (given, given_later, queued, cached, generated):
        made = outer(2, False if outer in (queued, cached) else None)
        with pytest.raises(RglmError, match="'k' is not a column"):
            outer(3, made or True)


def test_a_function_that_setdefault_hands_back_may_be_an_earlier_calls():
    def at_once(k, cache):
        return cache.setdefault(str(0), lambda: lm(SLOPE, DATA))()

    def later(k, cache):
        def fit():
            return [lm(SLOPE, DATA) for _ in "a"]

        chosen = cache.setdefault(0, fit)
        return chosen()

    def unrelated(k, cache):
        return cache.setdefault(k, [lm(SLOPE, DATA) for _ in "a"])[0]

    for outer in (at_once, later):
        cache = {}
        for k in (2, 3):
            with pytest.raises(RglmError, match="'k' is not a column"):
                outer(k, cache)
    assert seen(unrelated(2, {})) == 2


def test_a_global_is_found_from_a_closure_whose_maker_has_no_such_variable():
    def maker(other):
        return lambda: lm(SLOPE, DATA)

    assert seen(maker(2)()) == 100


def test_a_variable_that_cannot_be_reached_is_refused():
    def returned(k):
        return lambda: lm(SLOPE, DATA)

    def recursive(k, fit=None):
        return fit() if fit else recursive(k + 1, lambda: lm(SLOPE, DATA))

    def too_early():
        k = lm(SLOPE, DATA)
        return seen(k)

    for call in (returned(2), lambda: recursive(2), too_early):
        with pytest.raises(RglmError, match="'k' is not a column"):
            call()


@pytest.mark.parametrize("make", [made_by, reformulated])
def test_a_formula_keeps_its_variables(make):
    k = 5  # noqa: F841
    for formula in (make(2), make(2).update(". ~ ."), pickle.loads(pickle.dumps(make(2)))):
        assert seen(lm(formula, DATA)) == 2
    assert seen(update(lm(make(2), DATA), subset="x > 1")) == 2
    assert seen(lm(AT_TOP, DATA)) == 100


def test_a_formula_follows_a_variable_that_changes_where_it_was_made(monkeypatch):
    monkeypatch.setitem(globals(), "k", 7)
    assert seen(lm(AT_TOP, DATA)) == 7
    k = 1
    formula = as_formula(SLOPE)
    for k in (2, 3):
        assert seen(lm(formula, DATA)) == seen(next(lm(formula, DATA) for _ in "a")) == k


def test_a_fit_keeps_no_variable_that_a_column_hides():
    x = np.zeros(100_000)  # noqa: F841
    assert len(pickle.dumps(lm(as_formula("y ~ x"), DATA))) < 100_000


def test_dots_in_a_name_and_the_values_of_a_fit():
    half_x = np.array(DATA["x"]) / 2  # noqa: F841
    fit = lm("y ~ 0 + half.x", DATA)
    assert seen(fit) == 2
    for term in ("fitted(fit)", "predict(fit)", "predict(fit, type = 'response')"):
        assert seen(lm(f"I(3 * y) ~ 0 + {term}", DATA)) == 3


@pytest.mark.parametrize("argument", ["weights", "offset", "subset"])
@pytest.mark.parametrize("value", [{1: 5}, {1, 2, 3, 4}, pl.col("x") > 1])
def test_a_row_argument_has_a_value_for_each_row(argument, value):
    with pytest.raises(RglmError, match=argument):
        lm("y ~ x", DATA, **{argument: value})
