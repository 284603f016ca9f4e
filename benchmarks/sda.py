"""Default SDA against LightGBM with set-relative features, and against MNL, on the same splits."""

from collections.abc import Callable
from functools import partial
from typing import Self

import lightgbm
import numpy as np
import pandas as pd
import torch

import choicelit as cl
from benchmarks.common import logit_table, real_data, timed
from choicelit.choice.base import ChoiceModel, log_softmax
from choicelit.choice.design import Design
from choicelit.choice.inputs import views
from choicelit.choice.segments import Sets

SEEDS = range(1000, 1005)  # SDA's defaults were chosen on other seeds
REAL = ("flights", "expedia", "swissmetro", "sfwork", "car", "electricity", "modecanada", "travelmode")


class BoostedTrees(ChoiceModel):
    """A softmax over each set, on the features and their gaps; 4 or 16 leaves, whichever validates better."""

    def _inputs(self, data: cl.Choices) -> np.ndarray:
        return views(torch.tensor(self.design_.matrix(data)), Sets.of(data.offsets)).numpy()

    def fit(self, data: cl.Choices, validation: cl.Choices) -> Self:
        self.design_ = Design.of(data)
        label = np.bincount(data.chosen, minlength=len(data.values))

        def objective(scores, _):
            p = np.exp(log_softmax(scores, data.offsets))
            return p - label, np.maximum(p * (1 - p), 1e-6)

        def loss(scores, _):
            return "nll", -log_softmax(scores, validation.offsets)[validation.chosen].mean(), False

        settings = {"objective": objective, "metric": "None", "num_threads": 1, "verbose": -1, "learning_rate": 0.1}
        settings |= {"min_data_in_leaf": 40, "lambda_l2": 5, "feature_fraction": 0.7, "feature_pre_filter": False}
        learn = lightgbm.Dataset(self._inputs(data), label, free_raw_data=False)
        judge = lightgbm.Dataset(self._inputs(validation), reference=learn, free_raw_data=False)
        boosters = [
            lightgbm.train(
                settings | {"num_leaves": leaves},
                learn,
                2000,
                [judge],
                feval=loss,
                callbacks=[lightgbm.early_stopping(30, verbose=False)],
            )
            for leaves in (4, 16)
        ]
        self.booster_ = min(boosters, key=lambda booster: booster.best_score["valid_0"]["nll"])
        return self

    def _log_proba(self, data: cl.Choices) -> np.ndarray:
        return log_softmax(self.booster_.predict(self._inputs(data), num_threads=1), data.offsets)


def simulated(sets: int, people: int, seed: int) -> cl.Choices:
    table = logit_table(sets, 4, 4, seed, people)
    roles = {"features": ["x0", "x1", "x2", "x3"]}
    if people:
        roles = {"features": [*roles["features"], "item", "age", "income"], "categorical": ["item"], "person": "person"}
    return cl.Choices.from_long(table, set_id="set_id", item="item", chosen="chosen", **roles)


def run() -> pd.DataFrame:
    sources: dict[str, Callable[[int], cl.Choices]] = {
        name: lambda _, d=data: d for name, data in real_data(REAL).items()
    }
    sources |= {f"true logit, {sets:,} sets": partial(simulated, sets, 0) for sets in (300, 2000)}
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
                seconds = timed(model.fit, train, valid)[1]
                row |= {f"{label} nll": cl.choice.evaluate(model, test)["nll"], f"{label} s": seconds}
            rows.append(row)
    return pd.DataFrame(rows)
