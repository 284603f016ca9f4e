"""Run benchmarks, and write each one's table and provenance to results/."""

import argparse
import datetime
import json
import platform
import warnings
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path

import choicelit as cl
from choicelit.experiments.runner import machine

NAMES = (
    "sda",
    "paper",
    "scale",
    "logit",
    "context",
    "hausman",
    "iia_level",
    "iia_people",
    "iia_time",
    "iia_sampler",
    "iia_block",
    "iia_scale",
    "sorting",
    "sorting_kinds",
    "values",
    "calls",
    "first",
    "cores",
)
PACKAGES = ("torch", "numpy", "numba", "pandas", "lightgbm", "xlogit", "lincs")
RESULTS = Path(__file__).parent / "results"


def provenance(name: str) -> dict[str, str]:
    """Say how, when and on what one table was measured."""
    facts = {
        "command": f"python -m benchmarks {name}",
        "date": datetime.date.today().isoformat(),
        "machine": machine(),
        "python": platform.python_version(),
        "choicelit": cl.__version__,
    }
    for package in PACKAGES:
        for installed in distributions(name=package):
            facts[package] = installed.version
    return facts


def record(name: str) -> None:
    """Run one benchmark, and replace its table alone."""
    table = import_module(f"benchmarks.{name}").run()
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.6g")
    (RESULTS / f"{name}.json").write_text(json.dumps(provenance(name), indent=2) + "\n")
    shown = table.to_string(index=False, float_format="{:.4g}".format)
    print(f"\n{name}\n{shown}", flush=True)


parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    default=NAMES,
    metavar="name",
    help=f"gpu, or any of {', '.join(NAMES)}",
)
names = parser.parse_args().names
for name in names:
    if name not in (*NAMES, "gpu"):
        parser.error(f"there is no benchmark {name!r}")
warnings.simplefilter("ignore", cl.DataWarning)
RESULTS.mkdir(exist_ok=True)
for name in names:
    record(name)
