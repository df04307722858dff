"""Influence, collinearity and goodness of fit."""
