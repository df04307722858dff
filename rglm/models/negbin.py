"""Negative binomial models whose theta is estimated."""

from __future__ import annotations

from collections.abc import Mapping
from math import inf
from typing import Any, Self

from rglm.design.formula import Formula
from rglm.model.arguments import ModelCall, as_control
from rglm.models.glm.fitting import Settings
from rglm.models.glm.glm import GLM
from rglm.models.glm.saved import IRLSState
from rglm.solver.families.builtin import NegativeBinomialFamily, negative_binomial
from rglm.solver.families.links import Link
from rglm.solver.irls.control import Control
from rglm.solver.irls.theta import LARGEST_THETA
from rglm.storage.design import require


class NegativeBinomial(GLM, saved_as="negbin"):
    """What `glm_nb` returns: MASS's class "negbin". It is a `GLM` with `theta`, `SE_theta` and `twologlik`.

    >>> from rglm import *
    >>> round(glm_nb("Days ~ Eth", data("quine")).SE_theta, 3)
    0.143
    """

    function, has_theta = "glm.nb", True
    own_arguments = ("link", "start", "control", *Control._fields)

    @classmethod
    def from_state(cls, state: IRLSState) -> Self:
        model = super().from_state(state)
        require(isinstance(model.family, NegativeBinomialFamily) and not model.is_penalised, "kind")
        return model

    @property
    def theta(self) -> float:
        assert isinstance(self.family, NegativeBinomialFamily)
        return self.family.theta

    @property
    def SE_theta(self) -> float:
        return self.figures.theta_error

    @property
    def twologlik(self) -> float:
        return 2 * self.figures.log_likelihood

    @property
    def call(self) -> ModelCall:
        added = ("init.theta", f"{self.theta:.10g}"), ("link", self.family.link)
        call = super().call
        return call._replace(arguments=(*call.arguments, *added))

    def faults(self) -> list[str]:
        no_theta = (
            "The counts are no more spread than Poisson counts, so theta is infinite. Use family=poisson."
        )
        return super().faults() + [no_theta] * (self.SE_theta == inf)

    def changed_settings(self, changes: dict[str, Any]) -> Settings:
        family = negative_binomial(self.theta, changes.pop("link", self.family.link_functions))
        return Settings(family, self._changed_control(changes))


def glm_nb(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: str | None = None,
    start: Any = None,
    *,
    offset: Any = None,
    control: Control | Mapping[str, Any] | None = None,
    contrasts: Mapping[str, Any] | None = None,
    init_theta: float | None = None,
    link: str | Link = "log",
    maxit: int | None = None,
    epsilon: float | None = None,
    trace: bool | None = None,
) -> NegativeBinomial:
    """Fit a negative binomial model and its theta, as MASS's `glm.nb`. The arguments are those of `glm`.

    >>> from rglm import *
    >>> round(glm_nb("Days ~ Eth + Sex + Age + Lrn", data("quine")).theta, 4)
    1.2749
    """
    family = negative_binomial(LARGEST_THETA if init_theta is None else init_theta, link)
    control = as_control(control, maxit=maxit, epsilon=epsilon, trace=trace)
    return NegativeBinomial.from_call(
        Settings(family, control),
        formula=formula,
        data=data,
        weights=weights,
        subset=subset,
        na_action=na_action,
        offset=offset,
        contrasts=contrasts,
        start=start,
        control=control,
    )
