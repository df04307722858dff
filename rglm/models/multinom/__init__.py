"""Multinomial logistic regression."""

from rglm.models.multinom import wording  # noqa: F401  (it registers nnet's ways)
