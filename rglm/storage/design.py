"""A design in a saved model.

An expression is R text in which all that was learned is a constant, as in `.scale(x, 3.5, 1.25)`, so the
functions whose names start with a dot belong to the format too.
"""

from __future__ import annotations

from collections.abc import Collection
from itertools import product
from typing import Self

from msgspec import Struct

from rglm.base.factors.contrasts import SCHEMES
from rglm.design.design import Design
from rglm.design.replay import Replay
from rglm.design.terms import terms_of
from rglm.design.variable import Variable
from rglm.rlang.coding import Given, fit_to, given_matrix
from rglm.rlang.deparse import deparse
from rglm.rlang.nodes import Argument, Call, Literal, Node, Scalar, call, names_in
from rglm.rlang.syntax import parse_expression
from rglm.rlang.vector import LOGICAL_LEVELS


def require(condition: object, field: str) -> None:
    """For what a type cannot say, such as that two fields agree."""
    if not condition:
        raise ValueError(f"`{field}` does not fit the other fields")


def _text(node: Node | None) -> str | None:
    return None if node is None else deparse(node, exact=True)


def saved_expression(variable: Variable) -> Node | None:
    """`factor(id)` learns its levels from every row. A saved model names only those of the fitted rows."""
    node = variable.expression
    return _with_only(node, set(variable.labels)) if node is not None and variable.kind == "factor" else node


def _levels(node: Node) -> tuple[Scalar, ...]:
    """The levels of a frozen factor; none for anything else."""
    match node:
        case Call(".levels" | ".factor", (*_, Argument(_, Literal() as levels), _)):
            return levels.values
    return ()


def _with_only(node: Node, used: Collection[Scalar]) -> Node:
    """A frozen factor that knows only the `used` levels. The others are refused, as any new level is."""
    if not isinstance(node, Call):
        return node
    match node.function, [argument.value for argument in node.arguments]:
        case ".levels", [x, Literal() as levels, ordered]:
            kept = Literal(tuple(level for level in levels.values if level in used))
            return call(".levels", _with_only(x, used), kept, ordered)
        case ".factor", [Call(".levels") as x, Literal() as old, Literal() as new, ordered]:
            pairs = list(zip(old.values, new.values, strict=True))
            gone = {level for level, label in pairs if None not in (level, label) and label not in used}
            sides = zip(*(pair for pair in pairs if pair[0] not in gone), strict=True)
            return call(".factor", _with_only(x, {*_levels(x)} - gone), *map(Literal, sides), ordered)
        case ".interaction", [*factors, Literal(str(sep))] if all(map(_levels, factors)):
            crossed = [
                words for words in product(*map(_levels, factors)) if sep.join(map(str, words)) in used
            ]
            parts = map(_with_only, factors, map(set, zip(*crossed, strict=True)))
            return Call(".interaction", (*(Argument(None, part) for part in parts), node.arguments[-1]))
    return node


class SavedContrast(Struct):
    matrix: list[list[float]]
    suffixes: tuple[str, ...]


class SavedVariable(Struct):
    name: str
    expression: str | None
    kind: str
    labels: tuple[str, ...]
    contrast: str | SavedContrast | None

    @classmethod
    def of(cls, name: str, variable: Variable) -> Self:
        given = variable.contrast
        contrast = SavedContrast(given.matrix.tolist(), given.suffixes) if isinstance(given, Given) else given
        return cls(name, _text(saved_expression(variable)), variable.kind, variable.labels, contrast)

    def restore(self, node: Node | None, is_predictor: bool) -> Variable:
        variable, labels, contrast = Variable(node, self.kind, self.labels), self.labels, self.contrast
        suits = {"numeric": not labels, "matrix": len(labels) > 1, "logical": labels == LOGICAL_LEVELS}
        suits["text"] = suits["factor"] = len(set(labels)) == len(labels) > is_predictor
        require(suits.get(self.kind), "labels")
        require(node is None or any(names_in(node)), "expression")
        require((contrast is not None) == (is_predictor and variable.has_levels), "contrast")
        if isinstance(contrast, SavedContrast):
            given = given_matrix(contrast.matrix, contrast.suffixes)
            require(len(contrast.suffixes) == given.matrix.shape[1] < len(labels), "contrast")
            return variable._replace(contrast=fit_to(given, labels))
        require(contrast is None or contrast in SCHEMES, "contrast")
        return variable._replace(contrast=contrast and fit_to(contrast, labels))


class SavedDesign(Struct, forbid_unknown_fields=True):
    formula: str
    inputs: dict[str, str]
    variables: list[SavedVariable]
    offsets: list[str | None]
    weights: str | None

    @classmethod
    def of(cls, design: Design) -> Self:
        numbered = sorted(design.variables.items())
        nodes = [*(variable.expression for _, variable in numbered), *design.offsets, design.weights]
        inputs = {name: design.kinds[name] for node in nodes if node is not None for name in names_in(node)}
        variables = [SavedVariable.of(design.terms.names[number], variable) for number, variable in numbered]
        offsets = [_text(node) for node in design.offsets]
        return cls(design.terms.formula.source, inputs, variables, offsets, _text(design.weights))

    def restore(self) -> Design:
        terms = terms_of(self.formula)
        predictors = set(terms.predictors)
        numbers = sorted(predictors if terms.response is None else {0, *predictors})
        require([saved.name for saved in self.variables] == [terms.names[n] for n in numbers], "variables")
        require(len(self.offsets) - len(terms.offsets) in (0, 1), "offsets")
        variables = {
            number: saved.restore(self._node(saved.expression), number in predictors)
            for number, saved in zip(numbers, self.variables, strict=True)
        }
        *offsets, weights = map(self._node, [*self.offsets, self.weights])
        # Each expression is tried on no rows, so that a damaged one shows now and not in a prediction.
        replay = Replay.without_rows(self.inputs)
        for variable in [*variables.values(), *(Variable(node, "numeric") for node in (*offsets, weights))]:
            if variable.expression is not None:
                replay.variable(variable, "an expression")
        return Design(terms, variables, offsets, weights, self.inputs)

    def _node(self, text: str | None) -> Node | None:
        node = None if text is None else parse_expression(text, frozen=True)
        require(node is None or self.inputs.keys() >= {*names_in(node)}, "inputs")
        return node
