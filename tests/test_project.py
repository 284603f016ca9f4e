"""The package as a whole: its imports, its export, the demo and the README."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import choicelit as cl

ROOT = Path(__file__).parent.parent


def python(*arguments, **options):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_loads_nothing_heavy():
    script = """
import sys, choicelit as cl
cl.data, cl.Choices, cl.choice, cl.iia, cl.mcda
print(*sys.modules)
"""
    loaded = python("-c", script)
    assert not {"torch", "pymc", "cvxpy", "numba", "matplotlib"} & set(loaded.split())


@pytest.mark.slow
def test_choice_models_need_only_the_numerical_libraries():
    absent = [
        "matplotlib",
        "pooch",
        "pyarrow",
        "chardet",
        "pyreadstat",
        "python_calamine",
        "nbdev",
        "fastcore",
        "IPython",
    ]
    script = f"""
import sys
sys.modules.update(dict.fromkeys({absent}))
import choicelit as cl
data = cl.datasets.load("travelmode")
print(cl.choice.evaluate(cl.choice.SDA().fit(data), data)["nll"])
"""
    assert float(python("-c", script)) < 1.1


@pytest.mark.parametrize(
    "package", [cl, cl.data, cl.choice, cl.iia, cl.mcda, cl.theory, cl.experiments]
)
def test_every_public_name_resolves(package):
    assert [
        getattr(package, name).__name__.split(".")[-1] for name in package.__all__
    ] == package.__all__


def test_the_package_is_a_fresh_export_of_the_notebooks(tmp_path):
    def modules(root):
        return {
            path.relative_to(root): path.read_text("utf-8")
            for path in (root / "choicelit").rglob("*.py")
        }

    shutil.copy(ROOT / "settings.ini", tmp_path)
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    for path, text in modules(ROOT).items():
        if path.name in ("__init__.py", "__main__.py"):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(text, "utf-8")
    python(
        "-c",
        "from nbdev.doclinks import nbdev_export; nbdev_export.__wrapped__()",
        cwd=tmp_path,
    )
    assert modules(tmp_path) == modules(ROOT), "run `make export`"


@pytest.mark.slow
def test_the_demo_runs_without_downloads(tmp_path):
    offline = os.environ | {
        "CHOICELIT_DATA": "",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    out = tmp_path / "new" / "out"
    printed = python("-m", "choicelit", "demo", "--out", str(out), env=offline)
    nll = pd.read_csv(out / "choice_scores.csv", index_col=0)["nll"]
    p = pd.read_csv(out / "iia_tests.csv")["p_value"]
    assert nll["SDA"] < nll["MNL"]
    assert p[0] > 0.05 > p[1]
    assert repr(cl.load(out / "sorting_mrsort.json").rule_) in printed
    assert len(list(out.glob("*.png"))) == 3


def test_the_readme_examples_run(tmp_path):
    examples = re.findall(
        r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL
    )
    assert "IIA is rejected" in python(
        "-X", "utf8", "-c", "\n".join(examples), cwd=tmp_path
    )
