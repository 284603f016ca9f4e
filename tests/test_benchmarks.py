"""The benchmarks cover the public calls, and each stored table has its provenance."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import choicelit as cl

ROOT = Path(__file__).parent.parent
TABLES = sorted((ROOT / "benchmarks" / "results").glob("*.csv"))

# In a process of its own, since importing `benchmarks` limits every library's threads.
RUN_SMALLEST = """
import matplotlib
matplotlib.use("Agg")
from benchmarks.calls import go_through
from benchmarks.catalogue import FAMILIES
for family, (unit, sizes) in FAMILIES.items():
    for row in go_through(family, sizes[0]):
        print(row["call"])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads its memory from /proc")
def test_the_catalogue_runs_every_public_call():
    command = [sys.executable, "-Wignore", "-c", RUN_SMALLEST]
    printed = subprocess.check_output(command, cwd=ROOT, encoding="utf-8")
    called = set(re.findall(r"\w+", printed))
    for package in (cl.choice, cl.iia, cl.mcda):
        for name in package.__all__:
            value = getattr(package, name)
            is_result_type = isinstance(value, type) and not hasattr(value, "fit")
            assert is_result_type or name in called


@pytest.mark.parametrize("table", TABLES, ids=lambda path: path.stem)
def test_each_table_has_its_own_provenance(table):
    provenance = json.loads(table.with_suffix(".json").read_text("utf-8"))
    assert provenance["command"] == f"python -m benchmarks {table.stem}"
    assert {"date", "machine", "python", "numpy"} <= provenance.keys()
