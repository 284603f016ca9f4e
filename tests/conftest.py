import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import choicelit as cl

matplotlib.use("Agg")
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
settings.load_profile("seeded")


@pytest.fixture
def dataset():
    """Loads a data set, or skips the test if that would need a download."""

    def load(name):
        entry = cl.datasets.catalog().loc[name]
        if not entry["on_disk"]:
            pytest.skip(
                f"needs {', '.join(entry['files'])}: set CHOICELIT_DATA, "
                f"or run cl.datasets.load({name!r})"
            )
        return cl.datasets.load(name)

    return load


@pytest.fixture
def table():
    """600 logit choices among three items."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"task": np.arange(1800) // 3, "item": list("abc") * 600})
    frame = frame.assign(
        price=rng.uniform(1, 5, 1800).round(4), quality=rng.normal(size=1800).round(4)
    )
    utility = 0.7 * frame["quality"] - frame["price"] + rng.gumbel(size=1800)
    return frame.assign(
        chosen=(utility == utility.groupby(frame["task"]).transform("max")).astype(int)
    )


@pytest.fixture
def long():
    """`from_long`, with the roles of `table` as defaults."""
    roles = {
        "set_id": "task",
        "item": "item",
        "chosen": "chosen",
        "features": ["price", "quality"],
    }
    return lambda table, **changes: cl.Choices.from_long(table, **roles | changes)


@pytest.fixture
def firms():
    """120 firms graded by two votes out of three, and a learner's settings."""
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        {
            "margin": rng.uniform(0, 25, 120).round(1),
            "debt": rng.uniform(0, 6, 120).round(1),
        }
    )
    audit = rng.integers(3, size=120)
    X = X.assign(audit=np.array(["poor", "fair", "good"])[audit]).set_axis(
        [f"F{k:03}" for k in range(120)]
    )
    votes = [
        1 * (X["margin"] >= m) + (X["debt"] <= d) + (audit >= a)
        for m, d, a in [(8, 4, 1), (15, 2, 2)]
    ]
    y = (1 * (votes[0] >= 2) + (votes[1] >= 2)).map({0: "BB", 1: "A", 2: "AAA"})
    directions = {"margin": "max", "debt": "min", "audit": ["poor", "fair", "good"]}
    return (
        X,
        y,
        {"directions": directions, "categories": ["BB", "A", "AAA"], "random_state": 0},
    )
