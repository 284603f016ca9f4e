"""Time and peak memory of the IIA calls on a very large survey, in a fresh process."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd

import choicelit as cl
from benchmarks.common import peak_gigabytes, timed


def measure(blocks: int) -> dict[str, float]:
    plan, planning = timed(cl.iia.design_survey, range(10_000), blocks, random_state=3)
    survey = cl.Survey.from_responses(
        cl.iia.simulate_answers(plan, sigma_p=0.2, random_state=3)
    )
    gross = cl.iia.simulate_survey(blocks, sigma_p=1, random_state=3)
    del plan
    cl.iia.report(
        cl.Survey.from_responses(
            cl.iia.simulate_answers(cl.iia.design_survey(range(9)))
        )
    )  # to compile
    row = {"design_survey": planning}
    row["goodness_of_fit"] = timed(cl.iia.goodness_of_fit, survey, random_state=0)[1]
    row["goodness_of_fit, σp = 1"] = timed(
        cl.iia.goodness_of_fit, gross, random_state=0
    )[1]
    post, row["posterior"] = timed(cl.iia.posterior, survey, random_state=0)
    for call in (cl.iia.bayes_factor, cl.iia.posterior_predictive_check):
        row[call.__name__] = timed(call, post, random_state=0)[1]
    people, row["homogeneity"] = timed(cl.iia.homogeneity, survey, random_state=0)
    row["robustness"] = timed(cl.iia.robustness, survey, people, random_state=0)[1]
    return row | {"peak GB": peak_gigabytes()}


def run() -> pd.DataFrame:
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return (
            pd.Series(pool.submit(measure, 10_000).result(), name="10,000 blocks")
            .rename_axis("call")
            .reset_index()
        )
