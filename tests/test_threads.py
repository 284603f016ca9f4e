"""More cores never change a result, and Ctrl-C stops whatever is running."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import numpy as np
import pytest

import choicelit as cl
from choicelit import threads
from choicelit.choice.logit import newton


def test_results_are_the_same_on_any_number_of_threads(monkeypatch, table, long):
    plan = cl.iia.design_survey(range(100), 20, random_state=0)
    answers = cl.iia.simulate_answers(plan, sigma_p=0.5, random_state=0)
    survey = cl.Survey.from_responses(answers)
    found = []
    whole = cl.choice.MNL(covariance="robust").fit(long(table)).summary()
    monkeypatch.setattr(newton, "_PIECE", 500)
    for count in (1, 3):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        calls = cl.iia.goodness_of_fit, cl.iia.posterior, cl.iia.homogeneity
        found.append([call(survey, random_state=0).to_frame() for call in calls])
        found[-1].append(cl.choice.MNL(covariance="robust").fit(long(table)).summary())
    assert all(one.equals(three) for one, three in zip(*found, strict=True))
    np.testing.assert_allclose(
        found[0][-1].select_dtypes("number"), whole.select_dtypes("number"), rtol=1e-8
    )


def test_parallel_work_inside_parallel_work_gets_one_thread(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads.thread_count() == 3 and list(
        threads.thread_map(lambda _: threads.thread_count(), range(2))
    ) == [1, 1]
    monkeypatch.delenv("OMP_NUM_THREADS")
    with threads.one_core():
        assert threads.thread_count() == 1
    assert threads.thread_count() == 8


# With a large `n`, each would run for minutes or fill its time limit. It is first run
# with a small one, to compile.
LONG = {
    "SDA": """
data = cl.datasets.load("swissmetro")
cl.choice.SDA(max_epochs=n, patience=n).fit(data)
""",
    "exact test": """
survey = cl.iia.simulate_survey(4, design=[range(99), range(98)])
cl.iia.goodness_of_fit(survey, draws=999 * n)
""",
    "posterior": """
cl.iia.posterior(cl.iia.simulate_survey(min(n + 9, 1000)), draws=250 + n)
""",
    "MRSort": """
X, y, _ = cl.mcda.simulate_cases(9, 3, 99 + n, noise=0.2)
cl.mcda.MRSort(patience=n).fit(X, y)
""",
    "MIP": """
X, y, _ = cl.mcda.simulate_cases(5, 3, 300, noise=0.2)
cl.mcda.MRSort(method="mip", time_limit=n / 9).fit(X, y)
""",
    "SDP": """
X, y, _ = cl.mcda.simulate_values(9, 9 + n // 2, noise=0.1)
cl.mcda.UTA(marginals="spline", method="uta").fit(X, y)
""",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG)
def test_ctrl_c_stops_a_long_call(name):
    script = f"""
import signal, choicelit as cl
signal.signal(signal.SIGINT, signal.default_int_handler)
for n in (1, 30_000):
    print(flush=True)
{textwrap.indent(LONG[name], "    ")}
"""
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "env": os.environ | {"OMP_NUM_THREADS": "2"},
    }
    with subprocess.Popen(
        [sys.executable, "-Wignore", "-c", script], text=True, **options
    ) as child:
        try:
            child.stdout.readline(), child.stdout.readline()
            time.sleep(2)
            child.send_signal(signal.SIGINT)
            errors = child.communicate(timeout=20)[1]
        finally:
            child.kill()
    assert "KeyboardInterrupt" in errors and child.returncode == -signal.SIGINT, errors


@pytest.mark.parametrize(
    ("cause", "raised"),
    [(KeyboardInterrupt, KeyboardInterrupt), (ValueError, SystemError)],
)
def test_ctrl_c_is_not_lost_inside_a_kernels_error(cause, raised, monkeypatch):
    def kernel(*_):
        inner = SystemError()
        inner.__cause__ = cause()
        raise SystemError from inner

    monkeypatch.setattr(cl.mcda.MRSort, "_learn", kernel)
    with pytest.raises(raised):
        cl.mcda.MRSort().fit(*cl.mcda.simulate_cases(3, 2, 50, random_state=0)[:2])
    with pytest.raises(raised):
        list(threads.thread_map(kernel, [0]))


def test_ctrl_c_calls_off_the_integer_program(monkeypatch):
    def interrupt(*_):
        time.sleep(1)
        raise KeyboardInterrupt

    cases = cl.mcda.simulate_cases(5, 3, 300, noise=0.2, random_state=0)[:2]
    before = set(threading.enumerate())
    monkeypatch.setattr(threads, "wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cl.mcda.MRSort(method="mip", time_limit=600, random_state=0).fit(*cases)
    for solver in set(threading.enumerate()) - before:
        if "work" in solver.name:
            solver.join(30)
            assert not solver.is_alive()
