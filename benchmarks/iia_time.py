"""The time and peak memory of one default `goodness_of_fit`: the median of five."""

import tracemalloc

import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import real_data, timed


def run() -> pd.DataFrame:
    surveys = real_data(
        ["similarity_handcrafted", "similarity_randomized", "ranch_msmpb", "ranch_mg"]
    )
    surveys |= {
        f"100 blocks, σp = {s}": cl.iia.simulate_survey(sigma_p=s, random_state=1)
        for s in (0, 0.2, 0.5, 2)
    }
    surveys["100 blocks, a million answers a question"] = cl.iia.simulate_survey(
        answers=10**6, random_state=1
    )
    surveys["1,000 blocks, σp = 0"] = cl.iia.simulate_survey(1000, random_state=1)
    for people in (200, 2000, 20_000):
        plan = cl.iia.design_survey(range(99), 2, people, repeats=2, random_state=1)
        answers = cl.iia.simulate_answers(plan, stickiness=0.5, random_state=1)
        surveys[f"{people:,} people × 20 answers"] = cl.Survey.from_responses(answers)
    rows = []
    for name, survey in surveys.items():
        runs = [
            timed(cl.iia.goodness_of_fit, survey, random_state=seed)
            for seed in range(6)
        ][1:]  # one to compile
        p, seconds = np.median(
            [(result.p_value, seconds) for result, seconds in runs], axis=0
        )
        tracemalloc.start()
        cl.iia.goodness_of_fit(survey, random_state=0)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows.append(
            {"survey": name, "p": p, "seconds": seconds, "MB": round(megabytes)}
        )
    return pd.DataFrame(rows)
