"""`python -m benchmarks [name ...]` runs benchmarks, and writes each one's table and provenance to results/."""

import argparse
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
PACKAGES = (
    "choicelit",
    "torch",
    "numpy",
    "numba",
    "pandas",
    "lightgbm",
    "xlogit",
    "lincs",
)
RESULTS = Path(__file__).parent / "results"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "names",
    nargs="*",
    default=NAMES,
    metavar="name",
    help=f"gpu, or any of {', '.join(NAMES)}",
)
warnings.simplefilter("ignore", cl.DataWarning)
RESULTS.mkdir(exist_ok=True)
for name in parser.parse_args().names:
    if name not in (*NAMES, "gpu"):
        parser.error(f"there is no benchmark {name!r}")
    table = import_module(f"benchmarks.{name}").run()
    table.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.6g")
    provenance = {
        "command": f"python -m benchmarks {name}",
        "machine": machine(),
        "python": platform.python_version(),
        **{
            package: each.version
            for package in PACKAGES
            for each in distributions(name=package)
        },
    }
    (RESULTS / f"{name}.json").write_text(json.dumps(provenance, indent=2) + "\n")
    print(
        f"\n{name}\n{table.to_string(index=False, float_format='{:.4g}'.format)}",
        flush=True,
    )
