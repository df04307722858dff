"""Diagnostics, tidy tables and effects, as methods of a fit."""

from rglm.inference import (
    augmentation,
    collinearity,
    effects,
    hosmer_lemeshow,
    influence,
    pseudo_r_squared,
    sandwich,
    tidiers,
    wald,
)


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
    vif = collinearity.vif
    nagelkerke = pseudo_r_squared.nagelkerke
    pR2 = pseudo_r_squared.pR2
    hoslem_test = hosmer_lemeshow.hoslem_test
    tidy = tidiers.tidy
    glance = tidiers.glance
    augment = augmentation.augment
    vcovHC = sandwich.vcovHC
    vcovCL = sandwich.vcovCL
    coeftest = wald.coeftest
    coefci = wald.coefci
    avg_slopes = effects.avg_slopes
    avg_predictions = effects.avg_predictions
