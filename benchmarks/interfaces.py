"""Everyday calls on a small input and a large one, from a DataFrame and from files."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import choicelit as cl
from benchmarks.common import logit_table, timed


def measure(rows: int, folder: Path) -> dict[str, float]:
    table = logit_table(rows // 5, 5, 10, seed=2).round(4)
    table.to_csv(folder / "long.csv", index=False)
    table.to_parquet(folder / "long.parquet")
    long = partial(
        cl.Choices.from_long, set_id="set_id", item="item", chosen="chosen", features=list(table.columns[:10])
    )
    data = long(table)
    wide = table.pivot(index="set_id", columns="item", values=list(data.features))
    wide = wide.set_axis([f"{x}_{item}" for x, item in wide], axis=1).assign(choice=data.item[data.chosen])
    templates = {x: x + "_{item}" for x in data.features}
    counts = cl.iia.simulate_survey(rows // 150, random_state=2).to_frame()
    shown = counts.groupby(["target", "question"])["item"].transform("|".join)
    responses = counts.assign(options=shown).loc[counts.index.repeat(counts["count"])]
    X, y, _ = cl.mcda.simulate_cases(10, 3, rows, noise=0.1, random_state=2)
    mnl, sda, sorter = cl.choice.MNL(), cl.choice.SDA(device="cpu", random_state=2), cl.mcda.MRSort(random_state=2)
    calls = {
        "pandas.read_csv, for scale": partial(pd.read_csv, folder / "long.csv"),
        "from_long, CSV": partial(long, folder / "long.csv"),
        "from_long, Parquet": partial(long, folder / "long.parquet"),
        "from_long, DataFrame": partial(long, table),
        "from_wide, DataFrame": partial(
            cl.Choices.from_wide, wide, items=range(5), chosen="choice", features=templates
        ),
        "split": partial(data.split, 0.8, 0.2, random_state=2),
        "MNL.fit": partial(mnl.fit, data),
        "evaluate, MNL": partial(cl.choice.evaluate, mnl, data),
        "SDA.fit, no validation given": partial(sda.fit, data),
        "SDA.predict_proba": partial(sda.predict_proba, data),
        "SDA.predict_proba, one set": partial(sda.predict_proba, data.take([0])),
        "SDA.save": partial(sda.save, folder / "sda.json"),
        "load, SDA": partial(cl.load, folder / "sda.json"),
        "Survey.from_responses": partial(cl.Survey.from_responses, responses, choice="item"),
        "MRSort.fit": partial(sorter.fit, X, y),
        "MRSort.predict": partial(sorter.predict, X),
        "MRSort.explain": partial(sorter.explain, X),
    }
    return {name: timed(call)[1] for name, call in calls.items()}


def run() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        measure(600, Path(folder))  # compile
        seconds = {f"{rows:,} rows": measure(rows, Path(folder)) for rows in (3000, 100_000, 1_000_000)}
    return pd.DataFrame(seconds).rename_axis("call").reset_index()
