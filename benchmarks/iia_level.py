"""How often each test rejects at the 5% level, on designs unlike the paper's.

The IIA experiments measure that on the paper's own blocks.
"""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import choicelit as cl

RING = [(k, (k + 1) % 12) for k in range(12)]
TRIPLETS = [
    np.random.default_rng(k).choice(25, 3, replace=False).tolist() for k in range(150)
]
# For each: the number of surveys, and the arguments of `simulate_survey`.
DESIGNS = {
    "the paper's": (1000, {}),
    "10 answers a question": (1000, {"answers": 10}),
    "1,000 blocks": (300, {"blocks": 1000}),
    "100, 5, 5, 5 and 5 answers": (1000, {"answers": (100, 5, 5, 5, 5)}),
    "19 pairs of questions": (
        500,
        {"blocks": 19, "answers": 100, "design": ("abc", "abd")},
    ),
    "ragged and disconnected": (
        500,
        {
            "blocks": 20,
            "design": ("abcde", "ab", "bcd", "xy", "xyz"),
            "answers": (40, 8, 15, 3, 60),
        },
    ),
    "a ring of 12 pairs": (500, {"blocks": 10, "design": RING, "sigma": 0.5}),
    "150 triplets, answered once": (
        500,
        {"blocks": 1, "design": TRIPLETS, "answers": 1, "sigma": 1},
    ),
}
MEASURED_BY_EXPERIMENTS = (
    "the paper's",
    "10 answers a question",
    "100, 5, 5, 5 and 5 answers",
)
TESTS = ["exact", "exact, any block", "χ²", "χ², any block"]


def p_values(settings: dict, seed: list[int]) -> list[float]:
    rng = np.random.default_rng(seed)
    survey = cl.iia.simulate_survey(**settings, random_state=rng)
    with warnings.catch_warnings(action="ignore", category=cl.DataWarning):
        results = [
            cl.iia.goodness_of_fit(survey, method, random_state=rng)
            for method in ("exact", "asymptotic")
        ]
    return [p for result in results for p in (result.p_value, result.p_bonferroni)]


def run() -> pd.DataFrame:
    rows = []
    for number, (name, (runs, settings)) in enumerate(DESIGNS.items()):
        if name in MEASURED_BY_EXPERIMENTS:
            continue
        jobs = (delayed(p_values)(settings, [number, k]) for k in range(runs))
        p = np.array(Parallel(-1)(jobs))  # nothing here is timed
        rates = dict(zip(TESTS, (p <= 0.05).mean(0), strict=True))
        rows.append({"design": name, "surveys": runs, **rates})
    return pd.DataFrame(rows)
