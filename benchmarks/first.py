"""The import, and each method's first call on small data, each in a new process."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd

CHOICES = "data = cl.datasets.load('travelmode')"
SURVEY = "data = cl.iia.simulate_survey(10, random_state=0)"
PEOPLE = """
plan = cl.iia.design_survey(range(30), 10)
data = cl.Survey.from_responses(cl.iia.simulate_answers(plan))
"""
CARS = """
cars = cl.datasets.load('auto_mpg')
X = cars.X
y = cars.y.map(cars.categories.index)
"""
METHODS = {  # the name in the package, the data, and the call
    "SDA": ("choice.SDA", CHOICES, "it().fit(data).predict_proba(data)"),
    "SDA.paper": ("choice.SDA", CHOICES, "it.paper().fit(data).predict_proba(data)"),
    "DeepSets": ("choice.DeepSets", CHOICES, "it().fit(data).predict_proba(data)"),
    "MNL": ("choice.MNL", CHOICES, "it().fit(data).summary()"),
    "NestedLogit": (
        "choice.NestedLogit",
        CHOICES,
        "it({'ground': ['bus', 'car', 'train']}).fit(data)",
    ),
    "ContextLogit": ("choice.ContextLogit", CHOICES, "it().fit(data)"),
    "MixedMNL": ("choice.MixedMNL", CHOICES, "it().fit(data)"),
    "SVMRank": ("choice.SVMRank", CHOICES, "it().fit(data)"),
    "goodness_of_fit": ("iia.goodness_of_fit", SURVEY, "it(data)"),
    "posterior": ("iia.posterior", SURVEY, "it(data)"),
    "homogeneity": ("iia.homogeneity", PEOPLE, "it(data)"),
    "report": ("iia.report", PEOPLE, "it(data)"),
    "MRSort": ("mcda.MRSort", CARS, "it().fit(X, y).explain(X)"),
    "MRSort, metaheuristic": (
        "mcda.MRSort",
        CARS,
        "it(method='metaheuristic').fit(X, y)",
    ),
    "NCS": ("mcda.NCS", CARS, "it().fit(X, y)"),
    "UTADIS": ("mcda.UTADIS", CARS, "it(marginals='spline').fit(X, y)"),
    "UTA": ("mcda.UTA", CARS, "it().fit(X, y)"),
    "Choquistic": ("mcda.Choquistic", CARS, "it().fit(X, y)"),
}


def steps(*statements: str, cache: str = "") -> list[float]:
    """The seconds of each statement, in a process that has imported pandas."""
    timed = "".join(
        f"start = now()\n{statement}\nprint(now() - start)\n"
        for statement in statements
    )
    command = [
        sys.executable,
        "-Wignore",
        "-c",
        f"import pandas\nfrom time import perf_counter as now\n{timed}",
    ]
    output = subprocess.check_output(
        command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, text=True
    )
    return [float(line) for line in output.split()]


def run() -> pd.DataFrame:
    rows = [
        {
            "method": "import choicelit",
            "imports": np.median([steps("import choicelit") for _ in range(5)]),
        }
    ]
    for method, (name, data, call) in METHODS.items():
        with tempfile.TemporaryDirectory() as cache:
            new, later = (
                steps(
                    f"import choicelit as cl; it = cl.{name}", data, call, cache=cache
                )
                for _ in range(2)
            )
        rows.append(
            {
                "method": method,
                "imports": later[0],
                "new install": new[0] + new[2],
                "later": later[2],
            }
        )
    return pd.DataFrame(rows)
