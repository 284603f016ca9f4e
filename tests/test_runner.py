"""Tasks give the same tables however they are run, stopped or lost."""

import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import choicelit as cl
from choicelit.experiments import runner
from choicelit.experiments.records import aggregate
from choicelit.experiments.runner import Task, run_tasks
from choicelit.experiments.studies import choice, iia, mcda

# Real tasks, on workers that may die


def quick_tasks(study, table, **labels):
    """The tasks of a study's quick run that have this table and these labels."""
    return [
        task
        for task in study.plan(study.QUICK)
        if task.table == table and labels.items() <= task.labels.items()
    ]


def some_tasks():
    """Some of the simplest real tasks of each work, for each of three splits."""
    return [
        *quick_tasks(choice, "scores", data="swissmetro", model="MNL"),
        *quick_tasks(choice, "scores", data="swissmetro", model="SDA"),
        *quick_tasks(iia, "simulations", scale=0.4),
        *quick_tasks(mcda, "sorting", share=50, learner="choicelit's MRSort"),
    ]


@pytest.fixture(scope="module")
def tasks():
    return some_tasks()


@pytest.fixture(scope="module")
def serial(tasks, tmp_path_factory):
    """The run of the tasks in this process, one after another."""
    return run_tasks(tasks, tmp_path_factory.mktemp("serial") / "db", jobs=1)


def assert_same(run, other):
    assert run.failures.empty
    assert list(run.tables) == list(other.tables)
    for name in run.tables:
        first = run.tables[name].drop(columns="seconds", errors="ignore")
        second = other.tables[name].drop(columns="seconds", errors="ignore")
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def with_a_death(tasks, marker):
    """The tasks, of which one kills its process the first time that it is run.

    It leaves the folder `marker`, to show that it has.
    """
    victim = tasks[4]

    def die_once(data, **settings):
        try:
            os.mkdir(marker)
        except FileExistsError:
            return victim.function(data, **settings)
        os.kill(os.getpid(), signal.SIGKILL)

    return [*tasks[:4], replace(victim, function=die_once), *tasks[5:]]


@pytest.mark.slow
def test_processes_give_the_same_results_when_one_is_killed(tasks, serial, tmp_path):
    marker = tmp_path / "died"
    run = run_tasks(with_a_death(tasks, marker), tmp_path / "db", jobs=2)
    assert_same(run, serial)
    assert marker.exists()


def worker_ids(cluster):
    return {worker.pid for worker in cluster.workers.values()}


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_results_also_when_a_worker_is_killed(
    tasks, serial, tmp_path
):
    from distributed import LocalCluster

    marker = tmp_path / "died"
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        run = partial(run_tasks, scheduler=cluster.scheduler_address)
        assert_same(run(tasks, tmp_path / "whole"), serial)

        before = worker_ids(cluster)
        assert_same(run(with_a_death(tasks, marker), tmp_path / "db"), serial)
        cluster.wait_for_workers(2)
        assert marker.exists()
        assert worker_ids(cluster) != before


def count_stored(path):
    try:
        with closing(sqlite3.connect(path)) as db:
            return db.execute("SELECT count(*) FROM results").fetchone()[0]
    except sqlite3.OperationalError:  # the table is not there yet, or is locked
        return 0


@pytest.mark.slow
def test_a_killed_run_resumes_in_another_process(tasks, serial, tmp_path):
    store = tmp_path / "db"
    script = """
import sys
from test_runner import run_tasks, some_tasks
run_tasks(some_tasks(), sys.argv[1], jobs=1)
"""
    command = [sys.executable, "-c", script, store]
    with subprocess.Popen(command, cwd=Path(__file__).parent) as child:
        while count_stored(store) < 2 and child.poll() is None:
            time.sleep(0.01)
        child.kill()
    kept = count_stored(store)
    assert 2 <= kept < len(tasks)

    resumed = run_tasks(some_tasks(), store, jobs=1)
    assert resumed.reused == kept
    assert_same(resumed, serial)


def test_a_changed_model_setting_is_another_task(tmp_path):
    run = partial(run_tasks, store=tmp_path / "db", jobs=1)
    task = quick_tasks(choice, "scores", data="swissmetro", model="MNL")[0]
    other = replace(task, settings=task.settings | {"model": cl.choice.MNL(ridge=0.5)})
    assert run([task]).reused == 0
    assert run([other]).reused == 0
    assert run([task]).reused == 1


# Toy tasks

NUMBERS = pd.DataFrame({"x": [1, 2]})


def total(data, scale):
    """Two rows with the same sum. A `scale` of 0 raises ZeroDivisionError."""
    value = int(data["x"].sum()) / scale
    return [{"part": "a", "value": value}, {"part": "b", "value": value}]


def sums(data, scales):
    return [
        Task("sums", {"split": split}, total, data, {"scale": scale})
        for split, scale in enumerate(scales)
    ]


def test_results_are_reused_only_for_the_same_settings_data_and_version(
    tmp_path, monkeypatch
):
    run = partial(run_tasks, store=tmp_path / "db", jobs=1)
    assert run(sums(NUMBERS, [1, 2])).reused == 0
    assert run(sums(NUMBERS, [1, 2])).reused == 2

    changed = run(sums(NUMBERS, [1, 3]))
    assert changed.reused == 1
    assert changed.tables["sums"]["value"].tolist() == [3, 3, 1, 1]

    assert run(sums(NUMBERS + 1, [1, 2])).reused == 0

    for library in ("source", "torch"):
        newer = runner.versions() | {library: "newer"}
        monkeypatch.setattr(runner, "versions", newer.copy)
        assert run(sums(NUMBERS, [1, 2])).reused == 0


def attempt_expecting(**versions):
    """Run a task as a worker does, for a process that has these other versions."""
    (task,) = sums(NUMBERS, [1])
    return runner._attempt("key", task, runner.versions() | versions)


def test_a_worker_of_another_version_refuses():
    outcome = attempt_expecting(numpy="1")
    assert not outcome.rows
    assert "another version of numpy" in outcome.error


def series_of(name):
    major, minor, *_ = runner.versions()[name].split(".")
    return f"{major}.{minor}"


def test_a_worker_may_differ_by_a_patch_or_a_build():
    outcome = attempt_expecting(
        python=series_of("python") + ".99", torch=series_of("torch") + ".0+cu130"
    )
    assert outcome.rows
    assert not outcome.error


def test_a_failure_is_reported_retried_and_never_averaged_away(tmp_path):
    for reused in (0, 2):
        run = run_tasks(sums(NUMBERS, [1, 0, 2]), tmp_path / "db", jobs=1)
        assert run.reused == reused
        assert run.failures["task"].tolist() == ["split=1"]
    assert "ZeroDivisionError" in run.failures["error"][0]
    means = aggregate(run.tables["sums"].groupby("part")["value"])
    assert means.isna().tolist() == [True, True]


def test_a_run_ends_when_every_pool_of_workers_dies(tmp_path, monkeypatch):
    def dying_pool(calls):
        """Finish one call, and lose the rest."""
        function, arguments, _ = calls[0]
        yield function(*arguments)
        raise RuntimeError("out of memory")

    monkeypatch.setattr(runner.joblib, "Parallel", lambda *_, **__: dying_pool)
    run = run_tasks(sums(NUMBERS, [1, 2, 3, 4]), tmp_path / "db")
    assert run.failures["task"].tolist() == ["split=3"]
    assert run.failures["error"][0] == "The workers kept dying: out of memory"
    assert count_stored(tmp_path / "db") == 3


def which_thread(_):
    return [{"thread": threading.current_thread().name}]


def test_a_cluster_of_one_worker_gets_the_tasks(tmp_path):
    from distributed import LocalCluster

    task = Task("threads", {}, which_thread)
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        run = run_tasks([task], tmp_path / "db", scheduler=cluster.scheduler_address)
    assert "Dask" in run.tables["threads"]["thread"][0]
