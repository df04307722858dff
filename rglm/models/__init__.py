"""The functions that fit models, and the fits they return."""
