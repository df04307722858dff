"""Every recorded case, as one test each."""

import json
from pathlib import Path

import pytest
from parity import parity

ROOT = Path(__file__).parent
CASES = [case for _, cases in parity.select(ROOT, []) for case in cases]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.file}/{case.name}")
def test_agrees_with_r(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = json.loads((ROOT / "expected" / f"{case.file}.json").read_text(encoding="utf-8"))
    _, reports = parity.run_case(case, expected[case.name], ROOT)
    assert not reports, "\n\n".join(reports)
