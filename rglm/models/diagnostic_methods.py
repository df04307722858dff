"""Diagnostics, tidy tables and effects, as methods of a fit."""

from rglm.inference import influence


class DiagnosticMethods:
    """Each is the function of the same name."""

    hatvalues = influence.hatvalues
    cooks_distance = influence.cooks_distance
    rstandard = influence.rstandard
    rstudent = influence.rstudent
    dffits = influence.dffits
    covratio = influence.covratio
    dfbeta = influence.dfbeta
    dfbetas = influence.dfbetas
