"""MNL against xlogit: the median of five fits each.

MNL always gives standard errors. xlogit is timed with its defaults, which take a
numerical Hessian for them, and at its fastest, with neither.
"""

from functools import partial

import numpy as np
import pandas as pd
from xlogit import MultinomialLogit

import choicelit as cl
from benchmarks.common import logit_table, timed


def compare(sets: int, items: int, features: int) -> dict[str, float]:
    table = logit_table(sets, items, features, seed=1)
    names = [f"x{j}" for j in range(features)]
    arrays = {
        "X": np.ascontiguousarray(table[names]),
        "y": table["chosen"].to_numpy(int),
    }
    arrays |= {"alts": table["item"].to_numpy(), "ids": table["set_id"].to_numpy()}
    seconds = []
    for _ in range(6):  # the first round compiles
        data, parsing = timed(
            cl.Choices.from_long,
            table,
            set_id="set_id",
            item="item",
            chosen="chosen",
            features=names,
        )
        ours = cl.choice.MNL()
        theirs = MultinomialLogit()
        peer = partial(timed, theirs.fit, **arrays, varnames=names, verbose=0)
        seconds.append(
            [
                parsing,
                timed(ours.fit, data)[1],
                peer(num_hess=False, skip_std_errs=True)[1],
                peer()[1],
            ]
        )
    return {
        "sets": sets,
        "items": items,
        "features": features,
        **dict(
            zip(
                ["from_long s", "MNL s", "xlogit fastest s", "xlogit default s"],
                np.median(seconds[1:], axis=0),
                strict=True,
            )
        ),
        "largest coefficient gap": np.abs(ours.coef_.to_numpy() - theirs.coeff_).max(),
    }


def run() -> pd.DataFrame:
    return pd.DataFrame(
        compare(*size)
        for size in [(1000, 3, 4), (20_000, 5, 10), (5000, 100, 40), (200_000, 10, 20)]
    )
