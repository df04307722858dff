"""R's `glm()` for Python: the same formulas, numbers and printed text."""

from rglm.base.binding import cbind, diag, rbind
from rglm.base.data_frames import as_data_frame
from rglm.base.datasets import data
from rglm.base.distributions import (
    dbinom,
    dchisq,
    dlogis,
    dnbinom,
    dnorm,
    dpois,
    pbinom,
    pchisq,
    pf,
    plogis,
    pnorm,
    ppois,
    pt,
    qbinom,
    qchisq,
    qf,
    qlogis,
    qnorm,
    qpois,
    qt,
)
from rglm.base.distributions import df as df
from rglm.base.distributions import dt as dt
from rglm.base.factors.contrasts import contrasts
from rglm.base.factors.levels import as_factor, cut, droplevels, factor, levels, nlevels, ordered, relevel
from rglm.base.multiplicity import p_adjust
from rglm.base.random.sampling import sample, sample_int
from rglm.base.random.stream import set_seed
from rglm.base.random.variates import rbinom, rexp, rnorm, rpois, runif
from rglm.base.readers.other_programs import read_dta, read_excel, read_sav
from rglm.base.readers.r_objects import load, readRDS
from rglm.base.readers.text_files import read_csv, read_csv2, read_delim, read_table
from rglm.base.tables.counting import addmargins, margin_table, prop_table, proportions, table
from rglm.classical.aggregate import aggregate, tapply
from rglm.classical.basics.columns import cor, cov, scale
from rglm.classical.basics.elementwise import exp, ifelse, log, sqrt
from rglm.classical.basics.looking import head, str_, tail
from rglm.classical.basics.sequences import expand_grid, gl, rep, seq
from rglm.classical.basics.statistics import mean, median, quantile, sd, var
from rglm.classical.tables import ftable, xtabs
from rglm.classical.tests.contingency import chisq_test, mcnemar_test
from rglm.classical.tests.correlation import cor_test
from rglm.classical.tests.normal import shapiro_test, t_test
from rglm.classical.tests.odds_ratios import fisher_test, mantelhaen_test
from rglm.classical.tests.proportions import binom_test, prop_test, prop_trend_test
from rglm.classical.tests.ranks import kruskal_test, wilcox_test
from rglm.classify.confusion import confusion_matrix, confusionMatrix
from rglm.classify.coords import coords
from rglm.classify.cross_validation import cv_glm
from rglm.classify.delong import roc_test
from rglm.classify.partitions import create_data_partition, create_folds, createDataPartition, createFolds
from rglm.classify.performance import performance, prediction
from rglm.classify.roc import auc, ci_auc, roc
from rglm.classify.splits import initial_split, sample_split, testing, training
from rglm.design.formula import Formula, as_formula, reformulate
from rglm.inference.checks.bootstrap import boot
from rglm.inference.checks.bootstrap_intervals import boot_ci
from rglm.inference.checks.simulated_residuals import (
    simulateResiduals,
    testDispersion,
    testUniformity,
    testZeroInflation,
)
from rglm.inference.coefficients.intervals import confint, confint_default
from rglm.inference.coefficients.sandwich import sandwich, vcovCL, vcovHC
from rglm.inference.coefficients.wald import coefci, coeftest
from rglm.inference.comparison.deviance import anova
from rglm.inference.comparison.model_tests import lrtest, waldtest
from rglm.inference.comparison.single_terms import add1, addterm, drop1, dropterm, extractAIC
from rglm.inference.comparison.stepwise import step, stepAIC
from rglm.inference.comparison.term_tests import Anova
from rglm.inference.diagnostics.collinearity import vif
from rglm.inference.diagnostics.pseudo_r_squared import PseudoR2, nagelkerke, pR2
from rglm.inference.effects.adjusted import ggpredict
from rglm.inference.effects.comparisons import avg_comparisons
from rglm.inference.effects.displays import Effect, allEffects, effect
from rglm.inference.effects.marginal import avg_predictions, avg_slopes
from rglm.inference.effects.predictions import datagrid, predictions
from rglm.inference.hypotheses.delta_method import deltaMethod
from rglm.inference.hypotheses.linear import linearHypothesis, wald_test
from rglm.inference.means.contrasts import contrast
from rglm.inference.means.emmeans import emmeans, emtrends, ref_grid
from rglm.inference.means.results import regrid, test
from rglm.inference.reports.accessors import AICc, family, fitted_values, invlogit, printCoefmat
from rglm.inference.reports.regression_table import tbl_merge, tbl_regression
from rglm.inference.reports.side_by_side import modelsummary
from rglm.inference.reports.tidiers import glance, tidy
from rglm.model.criteria import AIC, BIC, logLik
from rglm.model.matrices import model_frame, model_matrix
from rglm.model.saving import load_model
from rglm.model.verbs import (
    coef,
    coefficients,
    deviance,
    df_residual,
    fitted,
    formula,
    nobs,
    predict,
    resid,
    residuals,
    sigma,
    summary,
    update,
    vcov,
    weights,
)
from rglm.models.classifiers.knn import knn, knn3
from rglm.models.classifiers.lda import lda
from rglm.models.classifiers.naive_bayes import naiveBayes
from rglm.models.classifiers.qda import qda
from rglm.models.clogit.clogit import clogit
from rglm.models.counts.hurdle import hurdle
from rglm.models.counts.vuong import vuong
from rglm.models.counts.zeroinfl import zeroinfl
from rglm.models.display import display as display
from rglm.models.gee.criterion import QIC
from rglm.models.gee.geeglm import geeglm
from rglm.models.glm.augment import augment
from rglm.models.glm.checks.goodness import check_overdispersion, dispersiontest, hoslem_test
from rglm.models.glm.checks.influence import (
    cooks_distance,
    covratio,
    dfbeta,
    dfbetas,
    dffits,
    hatvalues,
    rstandard,
    rstudent,
)
from rglm.models.glm.checks.influence_table import influence_measures
from rglm.models.glm.dose import dose_p
from rglm.models.glm.glm import GLM, glm
from rglm.models.glm.plots.binned import plot_binned_residuals, plot_calibration
from rglm.models.lm import LM, lm
from rglm.models.mixed.lmer import glmer, glmer_nb, lmer
from rglm.models.mixed.model import MixedModel
from rglm.models.mixed.results import VarCorr, fixef, isSingular, ngrps, ranef
from rglm.models.multinom.multinom import multinom
from rglm.models.negbin import NegativeBinomial, glm_nb
from rglm.models.penalised.cv_glmnet import cv_glmnet
from rglm.models.penalised.glmnet import glmnet
from rglm.models.polr.brant import brant
from rglm.models.polr.polr import polr
from rglm.models.simulate import simulate
from rglm.models.survey.design import SurveyDesign, degf, svydesign
from rglm.models.survey.svyglm import svyglm
from rglm.models.survey.term_test import regTermTest
from rglm.models.univariable import tbl_uvregression
from rglm.plots.fitted import plot_fit
from rglm.plots.forest import plot_forest
from rglm.plots.generic import plot
from rglm.plots.graphics.categories import cdplot, interaction_plot, mosaicplot
from rglm.plots.graphics.layers import abline, curve, lines, points
from rglm.plots.graphics.samples import boxplot, halfnorm, hist, qqline, qqnorm
from rglm.plots.means import emmip
from rglm.plots.pairs import pairs
from rglm.printing.labelled import NamedMatrix, NamedVector
from rglm.printing.options import options
from rglm.solver.families.builtin import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    negative_binomial,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
    tweedie,
)
from rglm.solver.families.family import Family
from rglm.solver.families.links import Link, make_link, power
from rglm.solver.irls.control import glm_control
from rglm.support.boundary import check_functions as _check_functions
from rglm.support.conditions import RglmError, RglmWarning

__all__ = [
    "AIC",
    "BIC",
    "GLM",
    "LM",
    "QIC",
    "AICc",
    "Anova",
    "Effect",
    "Family",
    "Formula",
    "Gamma",
    "Link",
    "MixedModel",
    "NamedMatrix",
    "NamedVector",
    "NegativeBinomial",
    "PseudoR2",
    "RglmError",
    "RglmWarning",
    "SurveyDesign",
    "VarCorr",
    "abline",
    "add1",
    "addmargins",
    "addterm",
    "aggregate",
    "allEffects",
    "anova",
    "as_data_frame",
    "as_factor",
    "as_formula",
    "auc",
    "augment",
    "avg_comparisons",
    "avg_predictions",
    "avg_slopes",
    "binom_test",
    "binomial",
    "boot",
    "boot_ci",
    "boxplot",
    "brant",
    "cbind",
    "cdplot",
    "check_overdispersion",
    "chisq_test",
    "ci_auc",
    "clogit",
    "coef",
    "coefci",
    "coefficients",
    "coeftest",
    "confint",
    "confint_default",
    "confusionMatrix",
    "confusion_matrix",
    "contrast",
    "contrasts",
    "cooks_distance",
    "coords",
    "cor",
    "cor_test",
    "cov",
    "covratio",
    "createDataPartition",
    "createFolds",
    "create_data_partition",
    "create_folds",
    "curve",
    "cut",
    "cv_glm",
    "cv_glmnet",
    "data",
    "datagrid",
    "dbinom",
    "dchisq",
    "degf",
    "deltaMethod",
    "deviance",
    "df_residual",
    "dfbeta",
    "dfbetas",
    "dffits",
    "diag",
    "dispersiontest",
    "dlogis",
    "dnbinom",
    "dnorm",
    "dose_p",
    "dpois",
    "drop1",
    "droplevels",
    "dropterm",
    "effect",
    "emmeans",
    "emmip",
    "emtrends",
    "exp",
    "expand_grid",
    "extractAIC",
    "factor",
    "family",
    "fisher_test",
    "fitted",
    "fitted_values",
    "fixef",
    "formula",
    "ftable",
    "gaussian",
    "geeglm",
    "ggpredict",
    "gl",
    "glance",
    "glm",
    "glm_control",
    "glm_nb",
    "glmer",
    "glmer_nb",
    "glmnet",
    "halfnorm",
    "hatvalues",
    "head",
    "hist",
    "hoslem_test",
    "hurdle",
    "ifelse",
    "influence_measures",
    "initial_split",
    "interaction_plot",
    "inverse_gaussian",
    "invlogit",
    "isSingular",
    "knn",
    "knn3",
    "kruskal_test",
    "lda",
    "levels",
    "linearHypothesis",
    "lines",
    "lm",
    "lmer",
    "load",
    "load_model",
    "log",
    "logLik",
    "lrtest",
    "make_link",
    "mantelhaen_test",
    "margin_table",
    "mcnemar_test",
    "mean",
    "median",
    "model_frame",
    "model_matrix",
    "modelsummary",
    "mosaicplot",
    "multinom",
    "nagelkerke",
    "naiveBayes",
    "negative_binomial",
    "ngrps",
    "nlevels",
    "nobs",
    "options",
    "ordered",
    "pR2",
    "p_adjust",
    "pairs",
    "pbinom",
    "pchisq",
    "performance",
    "pf",
    "plogis",
    "plot",
    "plot_binned_residuals",
    "plot_calibration",
    "plot_fit",
    "plot_forest",
    "pnorm",
    "points",
    "poisson",
    "polr",
    "power",
    "ppois",
    "predict",
    "prediction",
    "predictions",
    "printCoefmat",
    "prop_table",
    "prop_test",
    "prop_trend_test",
    "proportions",
    "pt",
    "qbinom",
    "qchisq",
    "qda",
    "qf",
    "qlogis",
    "qnorm",
    "qpois",
    "qqline",
    "qqnorm",
    "qt",
    "quantile",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "ranef",
    "rbind",
    "rbinom",
    "readRDS",
    "read_csv",
    "read_csv2",
    "read_delim",
    "read_dta",
    "read_excel",
    "read_sav",
    "read_table",
    "ref_grid",
    "reformulate",
    "regTermTest",
    "regrid",
    "relevel",
    "rep",
    "resid",
    "residuals",
    "rexp",
    "rnorm",
    "roc",
    "roc_test",
    "rpois",
    "rstandard",
    "rstudent",
    "runif",
    "sample",
    "sample_int",
    "sample_split",
    "sandwich",
    "scale",
    "sd",
    "seq",
    "set_seed",
    "shapiro_test",
    "sigma",
    "simulate",
    "simulateResiduals",
    "sqrt",
    "step",
    "stepAIC",
    "str_",
    "summary",
    "svydesign",
    "svyglm",
    "t_test",
    "table",
    "tail",
    "tapply",
    "tbl_merge",
    "tbl_regression",
    "tbl_uvregression",
    "test",
    "testDispersion",
    "testUniformity",
    "testZeroInflation",
    "testing",
    "tidy",
    "training",
    "tweedie",
    "update",
    "var",
    "vcov",
    "vcovCL",
    "vcovHC",
    "vif",
    "vuong",
    "wald_test",
    "waldtest",
    "weights",
    "wilcox_test",
    "xtabs",
    "zeroinfl",
]

__version__ = "0.2.0"

_check_functions(globals())
