"""The value learners on simulated additive data: their curves, errors and times."""

import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import timed
from choicelit.experiments.studies.peers import monotone_trees
from choicelit.mcda import UTA, UTADIS, Choquistic, simulate_values

SEEDS = range(3000, 3020)


def recovery(noise: float) -> list[dict]:
    rows = []
    for marginals in ("linear", "spline"):
        for method in ("smooth", "uta", "uta*", "acuta"):
            runs = []
            for seed in SEEDS:
                X, y, truth = simulate_values(3, 100, noise=noise, random_state=seed)
                learner = UTA(
                    "max",
                    marginals=marginals,
                    knots=3,
                    method=method,
                    ranges=dict.fromkeys(X, (0, 1)),
                )
                seconds = timed(learner.fit, X, y)[1]
                t = np.linspace(0, 1, 101)
                runs.append(
                    (
                        np.mean(
                            [
                                abs(
                                    learner.function_.marginal(c, t)
                                    - truth.marginal(c, t)
                                )
                                for c in X
                            ]
                        ),
                        seconds,
                    )
                )
            error, seconds = np.mean(runs, axis=0)
            rows.append(
                {
                    "task": "ranking",
                    "learner": f"{marginals}, {method}",
                    "cases": 100,
                    "noise": noise,
                }
            )
            rows[-1] |= {"error": error, "seconds": seconds}
    return rows


def sorting(cases: int, noise: float, seeds: range, steps: bool) -> list[dict]:
    rows = []
    for seed in seeds:
        X, y, truth = simulate_values(8, cases + 10_000, noise=noise, random_state=seed)
        y = y + steps * (truth.value((3 * X).round() / 3) - truth.value(X))
        grades = y > y.median()
        learners = {
            "UTADIS": UTADIS("max", marginals="spline"),
            "Choquistic": Choquistic("max"),
            "LightGBM": monotone_trees(["max"] * 8),
        }
        for name, learner in learners.items():
            seconds = timed(learner.fit, X[:cases], grades[:cases])[1]
            rows.append(
                {
                    "task": "staircases" if steps else "curves",
                    "learner": name,
                    "cases": cases,
                    "noise": noise,
                }
            )
            rows[-1] |= {
                "error": 1 - learner.score(X[cases:], grades[cases:]),
                "seconds": seconds,
            }
        if not steps:
            seconds = timed(UTA("max", marginals="spline").fit, X[:cases], y[:cases])[1]
            rows.append(
                {
                    "task": "curves",
                    "learner": "UTA",
                    "cases": cases,
                    "noise": noise,
                    "seconds": seconds,
                }
            )
    return rows


def run() -> pd.DataFrame:
    cl.mcda.UTA(marginals="spline", method="uta").fit(
        *simulate_values(random_state=0)[:2]
    )  # imports
    rows = recovery(0) + recovery(0.05)
    for steps in (False, True):
        rows += sorting(1000, 0.03, SEEDS[:10], steps) + sorting(
            100_000, 0.03, SEEDS[:1], steps
        )
    return (
        pd.DataFrame(rows)
        .groupby(["task", "cases", "noise", "learner"], sort=False, as_index=False)
        .mean()
    )
