import html
import pickle
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from rglm import anova, cbind, coef, data, glm, lm, modelsummary, summary, table
from rglm.base.htest import HTest

NAME = "<b>a|b_1 & 5%</b>"
SIGNS = "[0,1) *é* $x^2$ {~#} \\end -- ≥ `q`"


@pytest.fixture(scope="module")
def results():
    draw = np.random.default_rng(1)
    frame = pd.DataFrame({"y": draw.integers(0, 2, 60), NAME: draw.normal(size=60)})
    frame["g"] = pd.Categorical(["a", NAME, SIGNS] * 20, ["a", NAME, SIGNS])
    fit, line = glm(f"y ~ g + `{NAME}`", frame), lm(f"`{NAME}` ~ g", frame)
    return [
        fit,
        coef(fit),
        cbind({NAME: coef(fit)}, note=NAME),
        summary(fit, correlation=True, show_residuals=True),
        summary(line),
        anova(fit),
        anova(line),
        table(frame.g, frame.y),
        HTest(NAME, SIGNS, 1.5, NAME, 2, "df", 0.5),
        modelsummary({NAME: fit, SIGNS: line}, stars=True, title=NAME, notes=[NAME, SIGNS]),
    ]


def test_names_stay_text_in_html(results):
    for result in results:
        for page in (result.to_html(), result._repr_html_()):
            assert "<b>" not in page
            assert NAME in html.unescape(page)
            assert "color" not in page


def test_names_stay_text_in_markdown(results):
    for result in results:
        text = result.to_markdown().replace(r"<span>\$</span>", r"\$")
        outside_code = re.sub(r"(?ms)^```$.*?^```$", "", text)
        assert not re.search(r"<|a\|b|b_1", outside_code)
        assert NAME in html.unescape(text.replace("\\", ""))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(results, tmp_path):
    body = "\n\n".join(result.to_latex() for result in results)
    source = f"\\documentclass{{article}}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
    (tmp_path / "report.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1000:]


def test_a_notebook_shows_summaries_as_text_and_tables_as_tables(results):
    assert repr(results[3]).strip() in html.unescape(results[3]._repr_html_())
    assert all("<table>" in results[position]._repr_html_() for position in (1, 2, 5, 7, 9))


def test_results_pickle(results):
    for result in results:
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_a_summary_cannot_be_changed(results):
    report = results[0].summary()
    text = repr(report)
    for name in ("deviance", "coefficients"):
        with pytest.raises(AttributeError, match="read-only"):
            setattr(report, name, 0)
    report.cov_unscaled.iloc[0, 0] = report.coefficients.iloc[0, 0] = 99
    assert repr(report) == repr(results[0].summary()) == text


@pytest.mark.parametrize("writer", ["to_markdown", "to_latex", "to_html"])
def test_a_summary_writes_itself_to_a_file(tmp_path, writer):
    write = getattr(glm("am ~ wt", data("mtcars")).summary(), writer)
    assert write(tmp_path / "report") is None
    assert (tmp_path / "report").read_text(encoding="utf-8") == write() + "\n"
