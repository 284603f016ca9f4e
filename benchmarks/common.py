"""What several benchmarks share."""

import resource
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

import choicelit as cl


def timed(function: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """The function's result, and the CPU seconds that it took."""
    start = time.process_time()
    result = function(*args, **kwargs)
    return result, time.process_time() - start


def peak_gigabytes() -> float:
    """The most memory that this process has held."""
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        * (1 if sys.platform == "darwin" else 1024)
        / 1e9
    )


def real_data(names: Iterable[str]) -> dict[str, Any]:
    """These data sets, less any that cannot be downloaded."""
    found = {}
    for name in names:
        try:
            found[name] = cl.datasets.load(name)
        except OSError as error:
            print(f"Leaving out {name}. {error}")
    return found


def logit_table(
    sets: int, items: int, features: int, seed: int, people: int = 0
) -> pd.DataFrame:
    """Choices from a logit, in a long table.

    With `people`, each has a lasting taste for each item.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(sets * items, features))
    set_id, item = np.divmod(np.arange(sets * items), items)
    table = pd.DataFrame(X).add_prefix("x").assign(set_id=set_id, item=item)
    utility = X @ rng.normal(0, 1.5 / np.sqrt(features), features) + rng.gumbel(
        size=len(X)
    )
    if people:
        table["person"] = person = set_id % people
        table[["age", "income"]] = rng.normal(size=(people, 2))[
            person
        ]  # they identify a person, and predict nothing
        utility += rng.normal(0, 1.5, (people, items))[person, item]
    return table.assign(
        chosen=item == utility.reshape(sets, items).argmax(1).repeat(items)
    )
