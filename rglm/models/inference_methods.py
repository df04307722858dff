"""Tests, intervals and model choice, as methods of a fit."""

from rglm.inference import deviance, intervals


class InferenceMethods:
    """Each is the function of the same name."""

    anova = deviance.anova
    confint = intervals.confint
    confint_default = intervals.confint_default
