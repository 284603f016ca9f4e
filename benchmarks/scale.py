"""Time and peak memory of `SDA()` on large data, each case in its own process."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import logit_table, peak_gigabytes, timed


def measure(rows: int, giant: int) -> dict[str, float]:
    """Fit sets of ten, of which the first few are merged into one of `giant` items.

    The DataFrame stays in memory.
    """
    table = logit_table(rows // 10, 10, 20, seed=3)
    table.loc[: giant - 1, "set_id"] = 0
    table.loc[10 : giant - 1, "chosen"] = False
    data = cl.Choices.from_long(
        table, set_id="set_id", chosen="chosen", features=list(table.columns[:20])
    )
    cl.choice.SDA(device="cpu", max_epochs=1).fit(
        data.take(np.arange(1, 100))
    )  # imports
    model, seconds = timed(cl.choice.SDA(device="cpu", random_state=3).fit, data)
    return {
        "rows": rows,
        "largest set": data.sizes.max(),
        "epochs": len(model.history_) - 1,
        "s": seconds,
        "peak GB": peak_gigabytes(),
    }


def run() -> pd.DataFrame:
    # A spawned process would inherit the peak of its parent.
    with ProcessPoolExecutor(
        1, get_context("forkserver"), max_tasks_per_child=1
    ) as pool:
        return pd.DataFrame(
            pool.map(
                measure, [200_000, 200_000, 1_000_000, 10_000_000], [10, 5000, 10, 10]
            )
        )
