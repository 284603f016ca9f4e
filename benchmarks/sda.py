"""The time of default SDA beside LightGBM and MNL, and what they lose under IIA.

Their accuracy on real data is the subject of the choice experiments.
"""

from collections.abc import Callable
from functools import partial

import pandas as pd

import choicelit as cl
from benchmarks.common import logit_table, real_data, timed
from choicelit.experiments.studies.peers import BoostedTrees

SEEDS = range(1000, 1005)  # SDA's defaults were chosen on other seeds
REAL = (
    "flights",
    "expedia",
    "swissmetro",
    "sfwork",
    "car",
    "electricity",
    "modecanada",
    "travelmode",
)


def simulated(sets: int, people: int, seed: int) -> cl.Choices:
    table = logit_table(sets, 4, 4, seed, people)
    roles = {"features": ["x0", "x1", "x2", "x3"]}
    if people:
        roles = {
            "features": [*roles["features"], "item", "age", "income"],
            "categorical": ["item"],
            "person": "person",
        }
    return cl.Choices.from_long(
        table, set_id="set_id", item="item", chosen="chosen", **roles
    )


def run() -> pd.DataFrame:
    sources: dict[str, Callable[[int], cl.Choices]] = {
        name: lambda _, d=data: d for name, data in real_data(REAL).items()
    }
    sources |= {
        f"true logit, {sets:,} sets": partial(simulated, sets, 0)
        for sets in (300, 2000)
    }
    sources["panel, 150 buyers"] = partial(simulated, 3000, 150)
    cl.choice.SDA(device="cpu").fit(simulated(300, 0, 0))  # compile
    rows = []
    for name, source in sources.items():
        for seed in SEEDS:
            train, valid, test = source(seed).split(0.5, 0.25, 0.25, random_state=seed)
            models = {
                "SDA": cl.choice.SDA(device="cpu", random_state=seed),
                "LightGBM": BoostedTrees(),
                "MNL": cl.choice.MNL(ridge=1e-3),
            }
            row = {"data": name, "seed": seed}
            for label, model in models.items():
                row[f"{label} s"] = timed(model.fit, train, valid)[1]
                if name not in REAL:
                    row[f"{label} nll"] = cl.choice.evaluate(model, test)["nll"]
            rows.append(row)
    return pd.DataFrame(rows)
