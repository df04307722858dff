"""Splitting data and judging classifiers."""
