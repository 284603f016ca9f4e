"""The other choice models and the analyst's tools, on a small input and a large one."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import logit_table, timed
from choicelit import choice


def measure(rows: int, folder: Path) -> dict[str, float]:
    table, quick = logit_table(rows // 5, 5, 10, seed=4, people=rows // 50), {"device": "cpu", "random_state": 4}
    features = list(table.columns[:10])
    data = cl.Choices.from_long(
        table, set_id="set_id", item="item", chosen="chosen", features=features, person="person"
    )
    log = table.rename(columns={"set_id": "srch_id", "item": "prop_id"}).assign(click_bool=1 * table["chosen"])
    log.assign(price_usd=np.exp(log["x0"])).round(4).to_csv(folder / "train.csv", index=False)
    models = {
        "SDA.paper()": choice.SDA.paper(**quick),
        "SDA.plus()": choice.SDA.plus(**quick),
        "DeepSets": choice.DeepSets(**quick),
        "RankNet": choice.RankNet(**quick),
        "NestedLogit": choice.NestedLogit({"pair": [0, 1]}),
        "ContextLogit": choice.ContextLogit(),
        "MixedMNL": choice.MixedMNL(constants=True, random_state=4),
        "SVMRank": choice.SVMRank(),
        "AdaRank": choice.AdaRank(),
    }
    sda = choice.SDA(**quick).fit(data)
    calls = {f"{name}, fit": partial(model.fit, data) for name, model in models.items()} | {
        "context_gain": partial(choice.context_gain, data, choice.SDA(**quick), random_state=4),
        "hausman_mcfadden": partial(choice.hausman_mcfadden, choice.MNL(), data, 0, random_state=4),
        "compare, MNL alone": partial(choice.compare, [choice.MNL()], data, random_state=4),
        "violation_capacity, SDA": partial(choice.violation_capacity, sda, data),
        "what_if, SDA": partial(choice.what_if, sda, data, remove=0, add={"new": {"like": 1, "x0": 0}}),
        "elasticities, SDA": partial(choice.elasticities, sda, data, "x0"),
        "best_assortment, SDA, 5 of 20": partial(choice.best_assortment, sda, table[:20], 5, revenue="x0"),
        "read_expedia": partial(choice.read_expedia, folder / "train.csv"),
    }
    return {name: timed(call)[1] for name, call in calls.items()}


def run() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        measure(2000, Path(folder))  # compile
        seconds = {f"{rows:,} rows": measure(rows, Path(folder)) for rows in (3000, 20_000, 200_000)}
    return pd.DataFrame(seconds).rename_axis("call").reset_index()
