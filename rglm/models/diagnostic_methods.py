"""Diagnostics, tidy tables and effects, as methods of a fit."""


class DiagnosticMethods:
    """Each is the function of the same name."""
