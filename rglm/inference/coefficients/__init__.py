"""Intervals and Wald tests of coefficients, and robust covariances."""
