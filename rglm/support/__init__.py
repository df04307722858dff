"""Errors, argument checks and the caller's variables: what every layer needs."""
