"""Tasks give the same tables however they are run, stopped or lost."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest

import choicelit as cl
from choicelit.experiments import runner
from choicelit.experiments.records import aggregate
from choicelit.experiments.runner import Task, run_tasks
from choicelit.experiments.studies import choice, iia, mcda


def some_tasks():
    """Two of the simplest real tasks of each work, for each of three splits."""
    wanted = [
        (
            choice,
            lambda t: (
                t.table == "scores"
                and t.labels["data"] == "swissmetro"
                and t.labels["model"] in ("SDA", "MNL")
            ),
        ),
        (iia, lambda t: t.table == "simulations" and t.labels["scale"] == 0.4),
        (
            mcda,
            lambda t: (
                t.table == "sorting"
                and t.labels["share"] == 50
                and t.labels["learner"] == "choicelit's MRSort"
            ),
        ),
    ]
    return [
        task
        for module, keep in wanted
        for task in module.plan(module.QUICK)
        if keep(task)
    ]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run_tasks(some_tasks(), tmp_path_factory.mktemp("alone") / "db", jobs=1)


def assert_same(run, other):
    assert run.failures.empty and list(run.tables) == list(other.tables)
    for name, table in run.tables.items():
        first, second = (
            each.drop(columns="seconds", errors="ignore")
            for each in (table, other.tables[name])
        )
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def dying(function, marker):
    """The function, except that its first call anywhere kills its process."""

    def call(data, **settings):
        try:
            os.mkdir(marker)
        except FileExistsError:
            return function(data, **settings)
        os.kill(os.getpid(), signal.SIGKILL)

    return call


def with_a_death(tmp_path):
    tasks = some_tasks()
    tasks[4] = replace(
        tasks[4], function=dying(tasks[4].function, str(tmp_path / "died"))
    )
    return tasks


def test_processes_give_the_same_results_when_one_is_killed(alone, tmp_path):
    assert_same(run_tasks(with_a_death(tmp_path), tmp_path / "db", jobs=2), alone)
    assert (tmp_path / "died").exists()


def test_a_dask_cluster_gives_the_same_results_also_when_a_worker_is_killed(
    alone, tmp_path
):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        assert_same(
            run_tasks(
                some_tasks(), tmp_path / "whole", scheduler=cluster.scheduler_address
            ),
            alone,
        )
        before = {worker.pid for worker in cluster.workers.values()}
        assert_same(
            run_tasks(
                with_a_death(tmp_path),
                tmp_path / "db",
                scheduler=cluster.scheduler_address,
            ),
            alone,
        )
        cluster.wait_for_workers(2)
        assert (tmp_path / "died").exists() and {
            worker.pid for worker in cluster.workers.values()
        } != before


def stored(path):
    try:
        with closing(sqlite3.connect(path)) as db:
            return db.execute("SELECT count(*) FROM results").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def test_a_killed_run_resumes_in_another_process(alone, tmp_path):
    script = (
        "import sys, test_runner as t; t.run_tasks(t.some_tasks(), sys.argv[1], jobs=1)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, tmp_path / "db"], cwd=os.path.dirname(__file__)
    ) as child:
        while stored(tmp_path / "db") < 2 and child.poll() is None:
            time.sleep(0.01)
        child.kill()
    kept, resumed = (
        stored(tmp_path / "db"),
        run_tasks(some_tasks(), tmp_path / "db", jobs=1),
    )
    assert 2 <= kept == resumed.reused < len(some_tasks())
    assert_same(resumed, alone)


def total(data, scale):
    return [
        {"part": part, "value": data["x"].sum() / scale} for part in "ab" if 1 / scale
    ]


def sums(data, scales):
    return [
        Task("sums", {"split": k}, total, data, {"scale": scale})
        for k, scale in enumerate(scales)
    ]


def test_results_are_reused_only_for_the_same_settings_data_and_version(
    tmp_path, monkeypatch
):
    data, run = (
        pd.DataFrame({"x": [1, 2]}),
        partial(run_tasks, store=tmp_path / "db", jobs=1),
    )
    assert [run(sums(data, [1, 2])).reused for _ in range(2)] == [0, 2]
    changed = run(sums(data, [1, 3]))
    assert changed.reused == 1 and changed.tables["sums"]["value"].tolist() == [
        3,
        3,
        1,
        1,
    ]
    assert run(sums(data + 1, [1, 2])).reused == 0
    for library in ("source", "torch"):
        monkeypatch.setattr(
            runner, "versions", partial(dict, runner.versions(), **{library: "newer"})
        )
        assert run(sums(data, [1, 2])).reused == 0


def test_a_changed_model_setting_is_another_task(tmp_path):
    task = some_tasks()[1]
    other = replace(task, settings=task.settings | {"model": cl.choice.MNL(ridge=0.5)})
    assert [
        run_tasks([each], tmp_path / "db", jobs=1).reused
        for each in (task, other, task)
    ] == [0, 0, 1]


def test_a_worker_of_another_version_refuses():
    _, rows, error, _ = runner._attempt(
        "", sums(pd.DataFrame({"x": [1]}), [1])[0], runner.versions() | {"numpy": "1"}
    )
    assert not rows and "another version of numpy" in error


def test_a_worker_may_differ_by_a_patch_or_a_build():
    here = runner.versions()
    series = {name: ".".join(here[name].split(".")[:2]) for name in ("python", "torch")}
    there = here | {
        "python": series["python"] + ".99",
        "torch": series["torch"] + ".0+cu130",
    }
    _, rows, error, _ = runner._attempt(
        "", sums(pd.DataFrame({"x": [1]}), [1])[0], there
    )
    assert rows and not error


def test_a_failure_is_reported_retried_and_never_averaged_away(tmp_path):
    for reused in (0, 2):
        run = run_tasks(
            sums(pd.DataFrame({"x": [1, 2]}), [1, 0, 2]), tmp_path / "db", jobs=1
        )
        assert run.reused == reused and run.failures["task"].tolist() == ["split=1"]
    assert "ZeroDivisionError" in run.failures["error"][0]
    assert aggregate(run.tables["sums"].groupby("part")["value"]).isna().tolist() == [
        True,
        True,
    ]
