"""How often each test rejects at the 5% level, with IIA true and with it false."""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import choicelit as cl

RING = [(k, (k + 1) % 12) for k in range(12)]
TRIPLETS = [
    np.random.default_rng(k).choice(25, 3, replace=False).tolist() for k in range(150)
]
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
    "the paper's, σp = 0.1": (300, {"sigma_p": 0.1}),
    "the paper's, σp = 0.2": (1000, {"sigma_p": 0.2}),
    "the paper's, σp = 0.3": (300, {"sigma_p": 0.3}),
}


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
        p = Parallel(-1)(
            delayed(p_values)(settings, [number, k]) for k in range(runs)
        )  # nothing here is timed
        rates = zip(
            ["exact", "exact, any block", "χ²", "χ², any block"],
            (np.array(p) <= 0.05).mean(0),
            strict=True,
        )
        rows.append(
            {
                "design": name,
                "IIA": "sigma_p" not in settings,
                "surveys": runs,
                **dict(rates),
            }
        )
    return pd.DataFrame(rows)
