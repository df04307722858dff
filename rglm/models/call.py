"""The call that made a model, as R would echo it."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from rglm.design.formula import Formula

_CUTOFF = 60


class Call(NamedTuple):
    """A function's name, its formula, and its other arguments as R's names with their values in text."""

    function: str
    formula: "Formula"
    arguments: tuple[tuple[str, str], ...] = ()

    def text(self) -> str:
        """R's `deparse`: a line ends at the first operator or comma that lies past the cutoff."""
        opening = f"{self.function}(formula = "
        lines = self.formula.lines(_CUTOFF - len(opening))
        lines[0] = opening + lines[0]
        for name, value in self.arguments:
            lines[-1] += ", "
            if len(lines[-1].lstrip()) > _CUTOFF:
                lines.append("    ")
            lines[-1] += f"{name} = {value}"
        return "\n".join(lines) + ")"

    def __repr__(self) -> str:
        return self.text()
