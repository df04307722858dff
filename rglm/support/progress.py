"""One line of progress for long work, shown only where a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN = 0.2

_is_inside = ContextVar("is_inside", default=False)


def _is_watched() -> bool:
    """Whether stderr is a terminal or a notebook's output."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


class _Line:
    def __init__(self, description: str, total: int | None) -> None:
        self.description, self.total = description, total
        self.done = self.width = 0
        self.started = monotonic()
        self.due = self.started + _QUIET_SECONDS

    def tick(self) -> None:
        self.done += 1
        if (now := monotonic()) >= self.due:
            self.due = now + _SECONDS_BETWEEN
            count = f"{self.done}" if self.total is None else f"{self.done} of {self.total}"
            text = f"{self.description}: {count} ({now - self.started:.0f} s)"
            self.width = max(self.width, len(text))
            print(f"\r{text:{self.width}}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def progress(
    description: str, total: int | None = None, *, shown: bool = True
) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each piece of work. Only the outermost of nested ones shows.

    The line appears on stderr after a second, and is cleared at the end. Work that prints is not `shown`.
    """
    if not shown or _is_inside.get() or not _is_watched():
        yield lambda: None
        return
    line, token = _Line(description, total), _is_inside.set(True)
    try:
        yield line.tick
    finally:
        _is_inside.reset(token)
        line.clear()
