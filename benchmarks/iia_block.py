"""How the time of `posterior` grows with one block: the median of three surveys."""

import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import timed

# For each: the items, from the number of questions; the options of a question; and its
# answers.
BLOCKS = {
    "30 items, triples, 30 answers each": (lambda questions: 30, 3, 30),
    "an item for every two questions, pairs, 20 answers each": (
        lambda questions: questions // 2,
        2,
        20,
    ),
    "30 items, triples, one answer each": (lambda questions: 30, 3, 1),
}


def seconds(items: int, options: int, answers: int, questions: int, seed: int) -> float:
    rng = np.random.default_rng(seed)
    design = [
        rng.choice(items, options, replace=False).tolist() for _ in range(questions)
    ]
    survey = cl.iia.simulate_survey(
        1, answers, design=design, sigma_p=0.3, perturb_first=True, random_state=rng
    )
    return timed(cl.iia.posterior, survey, random_state=rng)[1]


def run() -> pd.DataFrame:
    seconds(9, 3, 9, 30, 0)  # to compile
    rows = []
    for name, (items, options, answers) in BLOCKS.items():
        for questions in (100, 1000, 10_000):
            times = [
                seconds(items(questions), options, answers, questions, seed)
                for seed in (1, 2, 3)
            ]
            rows.append(
                {"block": name, "questions": questions, "seconds": np.median(times)}
            )
    return pd.DataFrame(rows)
