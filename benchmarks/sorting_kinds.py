"""Each kind of rule, by its own learner and by plain MR-Sort; NCS beside lincs."""

from contextlib import suppress
from multiprocessing import Pool, TimeoutError

import numpy as np
import pandas as pd
from lincs import classification as lincs

import choicelit as cl
from benchmarks.common import timed
from benchmarks.sorting import lincs_cases

LINCS_SECONDS = 25
# Criteria, categories, cases, the kind of rule, noise, problems, whether lincs runs.
PROBLEMS = [
    (6, 3, 1000, {"k": 2}, 0, 20, False),
    (6, 3, 1000, {"veto": "binary"}, 0, 20, False),
    (6, 3, 1000, {"veto": "coalitional"}, 0, 20, False),
    (8, 3, 200, {"k": 2}, 0.05, 8, True),
    (8, 3, 200, {"k": 1}, 0.05, 8, True),
    (22, 3, 2000, {"k": 2}, 0.1, 3, False),
]


def maxsat(
    X: pd.DataFrame, y: pd.Series, new: pd.DataFrame
) -> tuple[np.ndarray, float]:
    problem, cases = lincs_cases(X, y)
    model, seconds = timed(
        lincs.LearnUcncsByMaxSatByCoalitionsUsingEvalmaxsat(problem, cases).perform
    )
    _, unseen = lincs_cases(new, pd.Series(y.max(), new.index))
    lincs.classify_alternatives(problem, model, unseen)
    return np.array([case.category_index for case in unseen.alternatives]), seconds


def run() -> pd.DataFrame:
    cl.mcda.NCS().fit(
        *cl.mcda.simulate_cases(noise=0.1, random_state=0)[:2]
    )  # to compile
    rows = []
    for n, p, m, kind, noise, problems, with_lincs in PROBLEMS:
        for seed in range(2000, 2000 + problems):
            X, y, truth = cl.mcda.simulate_cases(
                n, p, m + 5000, **kind, noise=noise, random_state=seed
            )
            new = X[m:]
            right = truth.predict(new)
            X = X[:m]
            y = y[:m]
            learner = (
                cl.mcda.NCS(random_state=0)
                if "k" in kind
                else cl.mcda.MRSort(**kind, random_state=0)
            )
            name = f"{kind['k']}-additive" if "k" in kind else f"{kind['veto']} veto"
            row = {
                "rule": name,
                "criteria": n,
                "cases": m,
                "noise": noise,
                "seconds": timed(learner.fit, X, y)[1],
            }
            row["held-out"] = learner.score(new, right)
            row["plain held-out"] = (
                cl.mcda.MRSort(random_state=0).fit(X, y).score(new, right)
            )
            if with_lincs:
                # Its solver has no time limit, and no answer until it ends.
                row["lincs s"] = LINCS_SECONDS
                with Pool(1) as pool, suppress(TimeoutError):
                    predicted, row["lincs s"] = pool.apply_async(
                        maxsat, (X, y, new)
                    ).get(LINCS_SECONDS)
                    row["lincs held-out"] = np.mean(predicted == right)
            rows.append(row)
    return pd.DataFrame(rows)
