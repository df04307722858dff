"""How a kind of model reads the left side of its formula."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rglm.design.design import Response
from rglm.solver.rows.block import Outcome
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def _as_given(response: Response, weights: Floats | None, offset: Floats | None) -> Outcome:
    return Outcome(response.values, weights, offset)


class ResponseCoding(NamedTuple):
    """`check` sees the response's kind and levels once. `outcome` codes each piece of the rows.

    Both go to the workers of a Dask cluster, and into a pickled fit, so neither can be a lambda.
    """

    check: Callable[[Response], object] | None = None
    outcome: Callable[[Response, Floats | None, Floats | None], Outcome] = _as_given

    def checked(self, response: Response | None) -> Response:
        if response is None:
            raise RglmError('The formula has no response. Name it on the left of the ~, as in "y ~ x".')
        if self.check is not None:
            self.check(response)
        return response


def _check_numbers(response: Response) -> None:
    if response.kind in ("factor", "text"):
        raise RglmError(f"{response.name} holds classes, but this model needs numbers as its response.")


AS_GIVEN, NUMBERS = ResponseCoding(), ResponseCoding(_check_numbers)
