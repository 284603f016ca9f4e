"""Seconds on the clock with one core and with two, on Linux.

No limit is set on any library's threads.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

import choicelit as cl
from benchmarks.catalogue import choice_table, long


def jobs(scale: int) -> dict[str, Callable[[], Any]]:
    data = long(choice_table(10_000 * scale))
    large = long(choice_table(200_000 * scale))
    plan = cl.iia.design_survey(range(1000), 30 * scale, random_state=0)
    survey = cl.Survey.from_responses(
        cl.iia.simulate_answers(plan, sigma_p=0.2, random_state=0)
    )
    X, y, _ = cl.mcda.simulate_cases(10, 3, 5000 * scale, noise=0.1, random_state=0)
    V, value, _ = cl.mcda.simulate_values(8, 2000 * scale, noise=0.02, random_state=0)
    sda = cl.choice.SDA(device="cpu", max_epochs=5, patience=5, random_state=0)
    found = {
        "SDA.fit": partial(sda.fit, data),
        "MNL.fit": partial(cl.choice.MNL().fit, large),
    }
    for call in (cl.iia.goodness_of_fit, cl.iia.posterior, cl.iia.homogeneity):
        found[call.__name__] = partial(call, survey, random_state=0)
    found["MRSort.fit"] = partial(cl.mcda.MRSort(random_state=0).fit, X, y)
    found["UTADIS.fit"] = partial(
        cl.mcda.UTADIS(marginals="spline").fit, V, value > 0.5
    )
    for name in ("SDA.fit", "goodness_of_fit", "MRSort.fit"):
        found[f"{name}, twice, through joblib"] = partial(
            Parallel(-1), [delayed(found[name])()] * 2
        )
    return found


def measure() -> None:
    for call in jobs(1).values():  # to import, compile and start the workers
        call()
    seconds = {}
    for name, call in jobs(10).items():
        start = time.perf_counter()
        call()
        seconds[name] = time.perf_counter() - start
    print(json.dumps(seconds))


def run() -> pd.DataFrame:
    command = [
        sys.executable,
        "-Wignore",
        "-c",
        "import benchmarks.cores as c; c.measure()",
    ]
    seconds = {}
    for count, label in {1: "one core", 2: "two cores"}.items():
        confine = partial(
            os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:count]
        )
        seconds[label] = json.loads(
            subprocess.check_output(
                command, env=os.environ | {"ALL_CORES": "1"}, preexec_fn=confine
            )
        )
    return pd.DataFrame(seconds).rename_axis("call").reset_index()
