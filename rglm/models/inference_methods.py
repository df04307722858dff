"""Tests, intervals and model choice, as methods of a fit."""


class InferenceMethods:
    """Each is the function of the same name."""
