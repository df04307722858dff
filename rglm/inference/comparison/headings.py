"""The lines above R's tables of tests."""

from __future__ import annotations

from collections.abc import Sequence

from rglm.design.design import Design, plain_name
from rglm.design.formula import Formula

PENALISED = "Penalised likelihood (Firth), with the penalty of the largest model"


def response_of(design: Design) -> str:
    return plain_name(design.terms.variables[0], design.terms.names[0])


def numbered_models(formulas: Sequence[Formula]) -> str:
    width = len(str(len(formulas)))
    return "\n".join(
        f"Model {number:{width}}: " + "\n".join(formula.lines()) for number, formula in enumerate(formulas, 1)
    )


def row_numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]
