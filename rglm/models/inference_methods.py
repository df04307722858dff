"""Tests, intervals and model choice, as methods of a fit."""

from rglm.inference import deviance, intervals, model_tests, single_terms, stepwise, term_tests


class InferenceMethods:
    """Each is the function of the same name."""

    anova = deviance.anova
    Anova = term_tests.Anova
    lrtest = model_tests.lrtest
    waldtest = model_tests.waldtest
    confint = intervals.confint
    confint_default = intervals.confint_default
    drop1 = single_terms.drop1
    add1 = single_terms.add1
    extractAIC = single_terms.extractAIC
    step = stepwise.step
    stepAIC = stepwise.stepAIC
