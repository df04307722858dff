"""What importing rglm does, and does not do."""

import builtins
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import rglm

UNCHANGED_OPTIONS = """
import numpy as np, pandas as pd
def state():
    return repr((np.get_printoptions(), np.geterr(), np.random.get_state()[1].sum(), vars(pd.options)["d"]))
import formulaic
before = state()
from rglm import *
assert state() == before
"""


def test_the_main_job_imports_no_extra(tmp_path):
    subprocess.run([sys.executable, Path(__file__).with_name("main_job.py")], check=True, cwd=tmp_path)


def test_importing_changes_no_option():
    subprocess.run([sys.executable, "-c", UNCHANGED_OPTIONS], check=True)


def test_the_star_import_gives_every_public_name_but_three():
    public = {name for name, member in vars(rglm).items() if callable(member) and not name.startswith("_")}
    assert sorted(rglm.__all__) == sorted(public - {"df", "dt", "display"})


def test_no_builtin_is_shadowed():
    assert not set(rglm.__all__) & set(dir(builtins))


def test_no_two_classes_share_a_name():
    sources = (path.read_text(encoding="utf-8") for path in Path(rglm.__file__).parent.rglob("*.py"))
    names = Counter(name for source in sources for name in re.findall(r"^class (_?[A-Z]\w*)", source, re.M))
    assert not [name for name, count in names.items() if count > 1]
