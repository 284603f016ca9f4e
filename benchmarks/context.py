"""How often `context_gain` finds an effect, where one is planted and under IIA."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import timed

SEEDS = range(500, 520)  # the test was designed on other seeds


def chosen_by(
    table: pd.DataFrame, utility: pd.Series, rng: np.random.Generator, **roles: str
) -> cl.Choices:
    luck = utility + rng.gumbel(size=len(table))
    chosen = luck == luck.groupby(table["set_id"]).transform("max")
    features = [name for name in table if name not in ("set_id", *roles.values())]
    return cl.Choices.from_long(
        table.assign(chosen=chosen),
        set_id="set_id",
        chosen="chosen",
        features=features,
        **roles,
    )


def iia(kind: str, sets: int, random_state: int) -> cl.Choices:
    """Three to six items, whose utility depends on item, chooser and position alone."""
    rng = np.random.default_rng(random_state)
    set_id = np.arange(sets).repeat(rng.integers(3, 7, sets))
    table = pd.DataFrame(rng.normal(size=(len(set_id), 3)), columns=list("abc")).assign(
        set_id=set_id
    )
    if (
        kind == "curved, sets of like items"
    ):  # each set covers a small patch of the surface
        table[["a", "b"]] = (
            0.5 * table[["a", "b"]] + rng.normal(0, 1.5, (sets, 2))[set_id]
        )
    if kind == "top of a sorted list":
        table = table.sort_values(["set_id", "a"], ignore_index=True)
    a = table["a"]
    b = table["b"]
    c = table["c"]
    place = table.groupby("set_id").cumcount()
    if kind == "tastes follow a trait, panel":
        table["person"] = set_id % (sets // 10)
        table["income"] = income = rng.normal(size=sets)[table["person"]]
        return chosen_by(
            table,
            -np.exp(0.5 * income) * a + np.tanh(income) * b + c,
            rng,
            person="person",
        )
    utility = {
        "curved": np.sin(2 * a) - b**2 / 2 + a * c,
        "curved, sets of like items": np.sin(2 * a) - b**2 / 2 + a * b / 2 + c,
        "top of a sorted list": 0.5 * b
        - 0.3 * a
        + 1.5 * (place == 0)
        + 0.8 * (place == 2),
        "first and last place": 0.5 * b
        + (place == 0)
        + (place == place.groupby(set_id).transform("max")),
    }[kind]
    return chosen_by(table, utility, rng)


NULLS = (
    "curved",
    "curved, sets of like items",
    "tastes follow a trait, panel",
    "top of a sorted list",
    "first and last place",
)
DESIGNS: dict[tuple[str, str], Callable[..., cl.Choices]] = {
    **{("true", kind): partial(iia, kind) for kind in NULLS},
    **{
        ("false", effect): partial(cl.choice.simulate_choices, effect, strength=0.5)
        for effect in ("compromise", "attraction", "similarity")
    },
}


def run() -> pd.DataFrame:
    rows = []
    for (truth, name), source in DESIGNS.items():
        runs = [
            timed(
                cl.choice.context_gain,
                source(3000, random_state=seed),
                random_state=seed,
            )
            for seed in SEEDS
        ]
        row = {
            "IIA": truth,
            "design": name,
            "runs": len(runs),
            "found": sum(result.found for result, _ in runs),
        }
        rows.append(
            row
            | {
                "mean gain": np.mean([result.gain for result, _ in runs]),
                "s": np.mean([s for _, s in runs]),
            }
        )
    return pd.DataFrame(rows)
