"""The stored results, the ledger's rule, and the command that makes both."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import choicelit as cl
from choicelit.cli import main
from choicelit.experiments.claims import verdict
from choicelit.experiments.estimates import (
    Estimate,
    about,
    above,
    below,
    mean_of,
    rate_of,
)
from choicelit.experiments.figures import FIGURES
from choicelit.experiments.records import folder_of, pick
from choicelit.experiments.runner import run_tasks
from choicelit.experiments.studies import choice, iia, mcda
from choicelit.experiments.tables import TABLES, hochberg, signed_rank_p

WORKS = {"choice": choice, "iia": iia, "mcda": mcda}


@pytest.mark.parametrize(
    ("reported", "ours", "expected"),
    [
        (about(0.29, 0.01), (0.285, 0), "reproduced"),
        (about(0.29, 0.01), (0.27, 0.011), "reproduced"),
        (about(0.29, 0.01), (0.27, 0.009), "differs"),
        (about(0.29, 0.01), (0.3, 0.5), "not testable here"),
        (about(0), (0, 0), "reproduced"),
        (about(0), (1, 0), "differs"),
        (above(0), (2, 1), "reproduced"),
        (above(0), (0.5, 1), "not testable here"),
        (above(0), (-2, 1), "differs"),
        (below(0.05), (0.2, 0.1), "differs"),
        (about(1, 0.1), (np.nan, 0), "not testable here"),
        (above(0), (3, np.nan), "not testable here"),
    ],
)
def test_the_rule(reported, ours, expected):
    assert verdict(reported, Estimate(*ours)) == expected


def test_the_statistics_match_independent_values():
    values = [1.0, 2.0, 4.0, 7.0]
    assert np.isclose(
        sum(mean_of(values)), stats.ttest_1samp(values, 0).confidence_interval().high
    )
    assert np.isclose(
        mean_of(np.arange(10), 0.5).uncertainty / mean_of(np.arange(10)).uncertainty,
        6**0.5,
    )
    assert np.isnan(mean_of([1, np.nan, 2]).value) and np.isnan(
        rate_of([0.01, np.nan]).value
    )
    assert np.allclose(
        rate_of([0.01] * 10 + [0.5] * 90), (0.1, 0.0744), atol=1e-4
    )  # Wilson: 0.0552 to 0.1744
    assert np.allclose(
        hochberg(np.array([0.04, 0.005, 0.03, 0.2])), [0.08, 0.02, 0.08, 0.2]
    )  # worked by hand
    for leads in np.random.default_rng(0).integers(
        -3, 6, (10, 8)
    ):  # with ties and zeros
        assert np.isclose(signed_rank_p(leads), stats.wilcoxon(leads).pvalue)


@pytest.mark.parametrize("paper", WORKS)
def test_the_stored_results_are_those_of_a_whole_full_run(paper):
    record = cl.experiments.provenance(paper)
    assert (
        record["command"] == f"python -m choicelit reproduce {paper}"
        and record["failed"] == 0
    )
    assert record["budget"] == json.loads(json.dumps(asdict(WORKS[paper].FULL)))
    for name in TABLES[paper]:
        assert not cl.experiments.table(paper, name).empty


@pytest.mark.parametrize(
    ("paper", "data", "wanted"),
    [
        ("choice", None, {"data": "travelmode", "model": "MNL", "split": 3}),
        ("iia", None, {"design": "uneven", "run": 7}),
        (
            "mcda",
            "esl_binary",
            {"data": "ESL", "share": 50, "learner": "CR", "split": 4},
        ),
    ],
)
def test_todays_code_gives_the_stored_results(paper, data, wanted, tmp_path, dataset):
    data and dataset(data)
    offline = {
        "choice": {"trials": {"travelmode": choice.FULL.trials["travelmode"]}},
        "iia": {"real": False},
    }
    tasks = WORKS[paper].plan(replace(WORKS[paper].FULL, **offline.get(paper, {})))
    task = next(task for task in tasks if wanted.items() <= task.labels.items())
    ours = (
        run_tasks([task], tmp_path / "db", jobs=1)
        .tables[task.table]
        .drop(columns="seconds", errors="ignore")
    )
    theirs = pick(cl.experiments.results(paper)[task.table], **wanted)[
        list(ours)
    ].reset_index(drop=True)
    steady = (
        ours.index[ours["test"] == "χ²"] if paper == "iia" else ours.index
    )  # chains differ between processors
    pd.testing.assert_frame_equal(
        ours.loc[steady], theirs.loc[steady], rtol=1e-3, check_dtype=False
    )


def test_the_ledger_measures_every_claim_that_has_data():
    ledger = cl.experiments.ledger()
    assert list(ledger) == [
        "paper",
        "claim",
        "reported",
        "ours",
        "uncertainty",
        "verdict",
        "note",
    ]
    assert (
        ledger.dropna()["paper"].value_counts().reindex(WORKS).min() >= 12
        and ledger["claim"].is_unique
    )
    unmeasured = ledger[ledger[["ours", "uncertainty"]].isna().any(axis=1)]
    assert unmeasured["claim"].str.split().str[-1].tolist() == [
        "Amadeus",
        "Expedia",
        "Outbrain",
    ]


def test_verdicts_follow_the_result_files(tmp_path):
    def judged():
        return cl.experiments.ledger(tmp_path).set_index("claim").loc["Handcrafted: σp"]

    shutil.copytree(folder_of("iia", None), tmp_path / "iia")
    fits = pd.read_csv(path := tmp_path / "iia" / "fits.csv")
    assert judged()["verdict"] == "reproduced"
    fits.assign(mean=fits["mean"] * 2).to_csv(path, index=False)
    assert judged()["verdict"] == "differs"
    fits.assign(
        mean=fits["mean"].mask(fits["seed"] == 1), failed=fits["seed"] == 1
    ).to_csv(path, index=False)
    assert judged()["verdict"] == "not testable here" and "failed" in judged()["note"]


@pytest.mark.parametrize(
    ("paper", "name"), [(paper, name) for paper in FIGURES for name in FIGURES[paper]]
)
def test_every_figure_labels_its_axes(paper, name):
    figure = cl.experiments.figure(paper, name)
    panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    assert all(ax.has_data() and (ax.get_xlabel() or not ax.axison) for ax in panels)
    plt.close(figure)


def test_a_quick_run_writes_everything_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("CHOICELIT_DATA", "")
    command = [
        sys.executable,
        "-m",
        "choicelit",
        "reproduce",
        "--quick",
        "--out",
        tmp_path,
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (
        done.returncode == 0
        and done.stdout.count("0 were stored already, and 0 failed") == 3
    ), done.stderr
    assert "Warning" not in done.stderr
    for paper in WORKS:
        assert {path.stem for path in (tmp_path / paper / "figures").iterdir()} == set(
            FIGURES[paper]
        )
        assert {path.stem for path in (tmp_path / paper / "tables").iterdir()} == set(
            TABLES[paper]
        )
    assert len(pd.read_csv(tmp_path / "ledger.csv")) == len(cl.experiments.ledger())
    top1 = cl.experiments.table("choice", "table_1", tmp_path)["top1"]["compromise"]
    assert np.isclose(top1["Random"], 1 / 3) and top1["SDA"] > top1["MNL"] + 0.1


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr(
        choice, "QUICK", replace(choice.QUICK, splits=2, sample=60, trials={"any": 1})
    )
    monkeypatch.setattr(
        choice, "CLASSICS", {"tversky1969": choice.CLASSICS["tversky1969"]}
    )


def test_kaggle_files_take_the_place_of_ours_and_failures_are_told(
    tiny, tmp_path, monkeypatch, capsys
):
    rng, sizes = np.random.default_rng(0), np.tile([4, 8, 15], 100)
    log = pd.DataFrame(
        {"srch_id": np.arange(300).repeat(sizes), "prop_id": np.arange(sizes.sum())}
    )
    log = log.assign(
        price_usd=rng.uniform(50, 300, len(log)),
        prop_starrating=rng.integers(1, 6, len(log)),
    )
    log["click_bool"] = 1 * (
        log["price_usd"] == log.groupby("srch_id")["price_usd"].transform("min")
    )
    log.to_csv(tmp_path / "train.csv", index=False)
    monkeypatch.setattr(cl.choice.AdaRank, "fit", lambda *_: 1 / 0)
    options = [
        "--quick",
        "--jobs",
        "1",
        "--expedia",
        str(tmp_path / "train.csv"),
        "--out",
        str(tmp_path),
    ]
    with pytest.raises(SystemExit, match="1"):
        main(["reproduce", "choice", *options])
    assert (
        "ZeroDivisionError" in capsys.readouterr().out
        and len(pd.read_csv(tmp_path / "choice/failures.csv")) == 2
    )
    top1 = cl.experiments.table("choice", "table_1", tmp_path)["top1"]["expedia_kaggle"]
    assert (
        top1["Price/Quality"] == 1
        and top1.isna().tolist() == (top1.index == "AdaRank").tolist()
    )
    assert set(cl.experiments.results("choice", tmp_path)["scores"]["sizes"]) == {
        "all",
        "4–5",
        "6–10",
    }
    assert (
        cl.experiments.ledger(tmp_path).set_index("claim")["ours"][
            "SDA's top-1 accuracy on Expedia"
        ]
        > 30
    )


def test_the_readme_quotes_the_full_run():
    table, readme = (
        cl.experiments.table,
        " ".join(
            (Path(__file__).parent.parent / "README.md").read_text("utf-8").split()
        ),
    )
    nll = (
        table("choice", "table_1")["nll"]
        .drop(index="travelmode")
        .groupby("model")
        .mean()
    )
    lone, rates = (
        table("choice", "table_1")["nll"]["travelmode"],
        table("iia", "rejections").loc["the paper's"],
    )
    sorting = table("mcda", "slide_18").loc["thesis"].xs(50).groupby("learner").mean()
    error, verdicts = (
        sorting["error"],
        cl.experiments.ledger()["verdict"].value_counts(),
    )
    sda, rule, value = (f"choicelit's {name}" for name in ("SDA", "MRSort", "UTADIS"))
    for quoted in (
        f"{nll[sda]:.3f}, against {nll['LightGBM']:.3f} for tuned LightGBM",
        f"{nll['SDA']:.3f} for the published SDA and {nll['MNL']:.3f}",
        f"({lone['LightGBM']:.2f} against {lone[sda]:.2f})",
        f"{rates['exact']['additive', 0.2]:.0%} of the time",
        f"against {rates['χ²']['additive', 0.2]:.0%} and {rates['PPC']['additive', 0.2]:.0%}",
        f"rejects {rates['exact']['none', 0]:.0%}",
        f"{error[rule]:.1f}% and spline UTADIS {error[value]:.1f}%, against {sorting['slide']['META']:.1f}%",
        f"and {error['LightGBM']:.1f}%",
        f"{verdicts.sum()} claims, {verdicts['reproduced']} are reproduced, {verdicts['differs']} differ",
    ):
        assert quoted in readme


def test_mistakes_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no finished run"):
        cl.experiments.ledger(tmp_path)
    with pytest.raises(ValueError, match="'choice', 'iia', 'mcda'"):
        cl.experiments.results("sda")
    with pytest.raises(ValueError, match="for the choice experiments"):
        cl.experiments.reproduce("iia", out=tmp_path, expedia="train.csv")
