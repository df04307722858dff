"""Tests, intervals, model choice and diagnostics, written against protocols."""
