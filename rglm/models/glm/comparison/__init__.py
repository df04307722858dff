"""Comparisons that only a GLM or a linear model has: dispersions, F, Cp, Rao's scores, and fast refits."""
