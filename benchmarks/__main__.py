"""`python -m benchmarks [name ...]` runs benchmarks, and writes each one's table and provenance to results/."""

import argparse
import json
import os
import platform
import warnings
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import choicelit as cl

NAMES = (
    "sda",
    "paper",
    "scale",
    "logit",
    "context",
    "hausman",
    "analyst",
    "iia_level",
    "iia_time",
    "iia_sampler",
    "iia_scale",
    "sorting",
    "sorting_data",
    "sorting_kinds",
    "values",
    "interfaces",
)
PACKAGES = ("choicelit", "torch", "numpy", "numba", "pandas", "lightgbm", "xlogit", "lincs")
RESULTS = Path(__file__).parent / "results"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=NAMES, metavar="name", help=f"any of {', '.join(NAMES)}")
warnings.simplefilter("ignore", cl.DataWarning)
RESULTS.mkdir(exist_ok=True)
for name in parser.parse_args().names:
    if name not in NAMES:
        parser.error(f"there is no benchmark {name!r}")
    table = import_module(f"benchmarks.{name}").run()
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.6g")
    provenance = {
        "command": f"python -m benchmarks {name}",
        "machine": f"{processor()}, {os.cpu_count()} cores, {platform.system()}",
        "python": platform.python_version(),
        **{package: version(package) for package in PACKAGES},
    }
    (RESULTS / f"{name}.json").write_text(json.dumps(provenance, indent=2) + "\n")
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}", flush=True)
