"""Lines that the printed text of every kind of model shares."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from rglm.contract.log_likelihood import LogLik
from rglm.printing.layout import matrix_text, wrap
from rglm.printing.numbers import format_number
from rglm.printing.options import settings
from rglm.support.arrays import Floats


def missing_lines(n_missing: int) -> list[str]:
    """R's remark on the rows that were dropped, if any were."""
    noun = "observation" if n_missing == 1 else "observations"
    return [f"  ({n_missing} {noun} deleted due to missingness)"] if n_missing else []


def deviance_lines(likelihood: LogLik, nsmall: int = 0) -> str:
    """The end of what nnet and MASS print."""
    figures = {"Residual Deviance": -2 * likelihood, "AIC": likelihood.criterion(2)}
    return "\n".join(f"{name}: {format_number(value, nsmall=nsmall)} " for name, value in figures.items())


def infinite_labels(names: Iterable[str], limits: Iterable[float]) -> list[str]:
    """Such as "x (+Inf)", for each coefficient whose limit under separation is not 0."""
    return [
        f"{name} ({'+Inf' if limit > 0 else '-Inf' if limit < 0 else 'sign undetermined'})"
        for name, limit in zip(names, limits, strict=True)
        if limit != 0
    ]


def correlation_text(matrix: Floats, names: Sequence[str], formatted: Callable[[Floats], list[str]]) -> str:
    """The section of a summary that has the correlations below the diagonal, `formatted` together."""
    is_below = np.tri(len(names), k=-1, dtype=bool)
    cells = np.full(is_below.shape, "", dtype=object)
    cells[is_below] = formatted(matrix[is_below])
    table = matrix_text(cells[1:, :-1].T.tolist(), names[1:], names[:-1], right=False)
    return f"Correlation of Coefficients:\n{table}"


def with_notes(text: str, notes: Sequence[str]) -> str:
    """R's text and then rglm's own notes, each a paragraph."""
    if not notes:
        return text
    body = text.rstrip("\n")
    paragraphs = ["\n".join(wrap(note, settings.width)) for note in notes]
    return "\n\n".join([body, *paragraphs]) + text[len(body) :]
