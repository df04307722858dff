"""Generalised linear models, and all that only a fit by least squares has."""

# These register the GLM's own ways.
from rglm.models.glm import profile, sandwich, wording  # noqa: F401
from rglm.models.glm.comparison import deviance, single_terms  # noqa: F401
from rglm.models.glm.plots import diagnostics  # noqa: F401
