import io
import itertools

import pytest

from rglm.support import progress as module
from rglm.support.progress import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


def written(monkeypatch, stream, work, seconds_a_tick=0.6):
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(module, "monotonic", itertools.count(0, seconds_a_tick).__next__)
    work()
    return stream.getvalue()


def three_ticks(**options):
    with progress("Working", 3, **options) as tick:
        for _ in range(3):
            tick()


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_it_shows_after_a_second_and_is_cleared(monkeypatch, stream):
    lines = written(monkeypatch, stream(), three_ticks).split("\r")
    assert lines == ["", "Working: 2 of 3 (1 s)", "Working: 3 of 3 (2 s)", " " * 21, ""]


def test_it_is_silent_in_a_log_for_quick_work_and_when_not_shown(monkeypatch):
    assert written(monkeypatch, io.StringIO(), three_ticks) == ""
    assert written(monkeypatch, Terminal(), three_ticks, 0.1) == ""
    assert written(monkeypatch, Terminal(), lambda: three_ticks(shown=False)) == ""


def test_only_the_outermost_shows(monkeypatch):
    def nested():
        with progress("Outer") as tick:
            three_ticks()
            tick()

    text = written(monkeypatch, Terminal(), nested, 2)
    assert "Outer: 1" in text
    assert "Working" not in text


def test_an_interruption_clears_the_line_and_frees_the_next(monkeypatch):
    def interrupted():
        with pytest.raises(KeyboardInterrupt), progress("Outer") as tick:
            tick()
            raise KeyboardInterrupt

    assert written(monkeypatch, Terminal(), interrupted, 2).endswith(" \r")
    assert "Working" in written(monkeypatch, Terminal(), three_ticks)
