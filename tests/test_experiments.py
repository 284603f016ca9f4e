"""The stored results, the ledger's rule, and the command that makes both."""

import json
import shutil
import subprocess
import sys
from dataclasses import asdict, replace
from importlib.util import find_spec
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
    rejection_rate,
)
from choicelit.experiments.figures.gallery import FIGURES
from choicelit.experiments.records import folder_of, pick
from choicelit.experiments.runner import run_tasks
from choicelit.experiments.studies import choice, iia, mcda
from choicelit.experiments.tables import TABLES, hochberg, signed_rank_p

STUDIES = {"choice": choice, "iia": iia, "mcda": mcda}
README = Path(__file__).parent.parent / "README.md"
STORED_PRECISION = 1e-4  # the files hold five significant digits

HAS_LIGHTGBM = find_spec("lightgbm") is not None
needs_lightgbm = pytest.mark.skipif(not HAS_LIGHTGBM, reason="needs lightgbm")


@pytest.fixture(scope="module")
def ledger():
    """The ledger of the stored run."""
    return cl.experiments.ledger()


# The rule and its statistics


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


def test_a_mean_has_students_interval():
    values = [1.0, 2.0, 4.0, 7.0]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert np.isclose(mean_of(values).high, interval.high)


def test_overlapping_splits_widen_the_interval():
    independent = mean_of(np.arange(10))
    overlapping = mean_of(np.arange(10), overlap=0.5)
    assert np.isclose(overlapping.uncertainty / independent.uncertainty, 6**0.5)


def test_a_missing_value_makes_an_estimate_missing():
    assert np.isnan(mean_of([1, np.nan, 2]).value)
    assert np.isnan(rejection_rate([0.01, np.nan]).value)


def test_a_rate_has_the_longer_arm_of_wilsons_interval():
    rate = rejection_rate([0.01] * 10 + [0.5] * 90)  # Wilson: 0.0552 to 0.1744
    assert np.allclose(rate, (0.1, 0.0744), atol=1e-4)


def test_hochbergs_adjustment_matches_a_worked_example():
    adjusted = hochberg(np.array([0.04, 0.005, 0.03, 0.2]))
    assert np.allclose(adjusted, [0.08, 0.02, 0.08, 0.2])


def test_signed_ranks_match_scipy_with_ties_and_zeros():
    for leads in np.random.default_rng(0).integers(-3, 6, (10, 8)):
        assert np.isclose(signed_rank_p(leads), stats.wilcoxon(leads).pvalue)


# The present code still gives the stored results


@pytest.fixture
def rerun(tmp_path):
    """Runs the first task of a plan that has some labels, and gives its rows."""

    def run(plan, table, labels):
        for task in plan:
            if task.table == table and labels.items() <= task.labels.items():
                done = run_tasks([task], tmp_path / "db", jobs=1)
                assert done.failures["error"].tolist() == []
                return done.tables[table].drop(columns="seconds", errors="ignore")
        pytest.fail(f"No task has the labels {labels}.")

    return run


def assert_stored(ours, paper, table, labels):
    """Check rows against those of the stored run that have the same labels."""
    stored = pick(cl.experiments.results(paper)[table], **labels)
    assert len(stored) > 0
    pd.testing.assert_frame_equal(
        ours.reset_index(drop=True),
        stored[ours.columns].reset_index(drop=True),
        rtol=STORED_PRECISION,
        check_dtype=False,
    )


@pytest.mark.parametrize(
    ("data", "model"),
    [
        ("travelmode", "MNL"),
        ("travelmode", "choicelit's SDA"),
        pytest.param("swissmetro", "choicelit's SDA", marks=pytest.mark.slow),
        pytest.param("travelmode", "LightGBM", marks=needs_lightgbm),
    ],
)
def test_a_choice_model_gives_its_stored_scores(data, model, rerun):
    bundled = replace(choice.FULL, trials={data: choice.FULL.trials[data]})
    labels = {"data": data, "model": model, "split": 3}
    ours = rerun(choice.plan(bundled), "scores", labels)
    assert_stored(ours, "choice", "scores", labels)


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        {"design": "uneven", "run": 7},
        {"design": "the paper's", "perturbation": "additive", "scale": 0.1, "run": 0},
    ],
    ids=["under IIA", "perturbed"],
)
def test_the_exact_and_asymptotic_tests_give_their_stored_p_values(labels, rerun):
    offline = replace(iia.FULL, real=False)
    ours = rerun(iia.plan(offline), "simulations", labels)
    # The predictive check is left out, since its chains differ between processors.
    steady = {"test": ["χ²", "exact"]}
    assert_stored(pick(ours, **steady), "iia", "simulations", labels | steady)


@pytest.mark.parametrize(
    "learner",
    ["choicelit's MRSort", "CR", pytest.param("LightGBM", marks=needs_lightgbm)],
)
def test_a_sorter_gives_its_stored_errors(learner, rerun, dataset):
    for name in [*mcda.THESIS_DATA.values(), *mcda.ORIENTED_DATA.values()]:
        dataset(name)  # the plan loads them all
    labels = {"data": "ESL", "share": 50, "learner": learner, "split": 4}
    ours = rerun(mcda.plan(mcda.FULL), "sorting", labels)
    assert_stored(ours, "mcda", "sorting", labels)


def test_the_default_mrsort_gives_its_recorded_accuracies_without_a_download(rerun):
    """Every stored result of a sorter needs the thesis's data, so these stand in.

    They were recorded with code that gives the stored results. A change to the search
    that alters them calls for a new full run.
    """
    labels = {"data": "simulated", "learner": "choicelit's MRSort", "fold": 0}
    patients = rerun(mcda.plan(mcda.QUICK), "surgery", labels).iloc[0]
    assert patients["score"] == pytest.approx(62 / 67)
    assert patients["from 3"] == pytest.approx(66 / 67)
    assert patients["from all"] == pytest.approx(65 / 67)

    labels = {"encoding": "oriented", "share": 50, "learner": "choicelit's MRSort"}
    cars = rerun(mcda.plan(mcda.QUICK), "sorting", labels).iloc[0]
    assert cars["error"] == pytest.approx(100 * 4 / 25)
    assert cars["training error"] == pytest.approx(100 * 1 / 24)
    assert cars["auc"] == pytest.approx(0.8849206)


# What is made from the stored results


@pytest.mark.parametrize("paper", STUDIES)
def test_the_stored_results_are_those_of_a_whole_full_run(paper):
    record = cl.experiments.provenance(paper)
    assert record["command"] == f"python -m choicelit reproduce {paper}"
    assert record["failed"] == 0
    assert record["budget"] == json.loads(json.dumps(asdict(STUDIES[paper].FULL)))
    for name in TABLES[paper]:
        assert not cl.experiments.table(paper, name).empty


def test_the_ledger_measures_every_claim_that_has_data(ledger):
    columns = ["paper", "claim", "reported", "ours", "uncertainty", "verdict", "note"]
    assert list(ledger) == columns
    assert ledger["claim"].is_unique
    measured = ledger.dropna()["paper"].value_counts()
    for paper in STUDIES:
        assert measured[paper] >= 12
    unmeasured = ledger[ledger[["ours", "uncertainty"]].isna().any(axis=1)]
    last_words = [claim.split()[-1] for claim in unmeasured["claim"]]
    assert last_words == ["Amadeus", "Expedia", "Outbrain"]


def test_verdicts_follow_the_result_files(tmp_path):
    shutil.copytree(folder_of("iia", None), tmp_path / "iia")
    path = tmp_path / "iia" / "fits.csv"
    fits = pd.read_csv(path)

    def judge(changed_fits):
        changed_fits.to_csv(path, index=False)
        claims = cl.experiments.ledger(tmp_path).set_index("claim")
        return claims.loc["Handcrafted: σp"]

    assert judge(fits)["verdict"] == "reproduced"
    assert judge(fits.assign(mean=fits["mean"] * 2))["verdict"] == "differs"

    failed = fits["seed"] == 1
    claim = judge(fits.assign(mean=fits["mean"].mask(failed), failed=failed))
    assert claim["verdict"] == "not testable here"
    assert "failed" in claim["note"]


@pytest.mark.parametrize(
    ("paper", "name"), [(paper, name) for paper in FIGURES for name in FIGURES[paper]]
)
def test_every_figure_labels_its_axes(paper, name):
    figure = cl.experiments.figure(paper, name)
    panels = [ax for ax in figure.axes if ax.get_label() != "<colorbar>"]
    for ax in panels:
        assert ax.has_data()
        assert ax.get_xlabel() or not ax.axison
    plt.close(figure)


@pytest.fixture
def readme():
    """The README, on one line."""
    return " ".join(README.read_text("utf-8").split())


def test_the_readme_quotes_the_choice_results(readme):
    nll = cl.experiments.table("choice", "table_1")["nll"]
    mean = nll.drop(index="travelmode").groupby("model").mean()
    smallest = nll["travelmode"]
    sda = "choicelit's SDA"
    for quoted in (
        f"{mean[sda]:.3f}, against {mean['LightGBM']:.3f} for tuned LightGBM",
        f"{mean['SDA']:.3f} for the published SDA and {mean['MNL']:.3f}",
        f"({smallest['LightGBM']:.2f} against {smallest[sda]:.2f})",
    ):
        assert quoted in readme


def test_the_readme_quotes_the_size_and_power(readme):
    rates = cl.experiments.table("iia", "rejections").loc["the paper's"]
    size = rates.loc["none", 0]
    power = rates.loc["additive", 0.2]
    assert f"{power['exact']:.0%} of the time" in readme
    assert f"against {power['χ²']:.0%} and {power['PPC']:.0%}" in readme
    assert f"rejects {size['exact']:.0%}" in readme


def test_the_readme_quotes_the_sorting_errors(readme):
    halves = cl.experiments.table("mcda", "slide_18").loc["thesis"].xs(50)
    means = halves.groupby("learner").mean()
    rule = means.loc["choicelit's MRSort", "error"]
    spline = means.loc["choicelit's UTADIS", "error"]
    thesis = means.loc["META", "slide"]
    trees = means.loc["LightGBM", "error"]
    quoted = f"{rule:.1f}% and spline UTADIS {spline:.1f}%, against {thesis:.1f}%"
    assert quoted in readme
    assert f"and {trees:.1f}%" in readme


def test_the_readme_counts_the_verdicts(readme, ledger):
    counts = ledger["verdict"].value_counts()
    quoted = (
        f"{len(ledger)} claims, {counts['reproduced']} are reproduced, "
        f"{counts['differs']} differ"
    )
    assert quoted in readme


# The command


@pytest.mark.slow
def test_a_quick_run_writes_everything_offline(tmp_path, monkeypatch, ledger):
    monkeypatch.setenv("CHOICELIT_DATA", "")
    command = [sys.executable, "-m", "choicelit", "reproduce", "--quick"]
    done = subprocess.run(
        [*command, "--out", tmp_path], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("0 were stored already, and 0 failed") == 3
    assert "Warning" not in done.stderr

    for paper in STUDIES:
        figures = {path.stem for path in (tmp_path / paper / "figures").iterdir()}
        assert figures == set(FIGURES[paper])
        tables = {path.stem for path in (tmp_path / paper / "tables").iterdir()}
        assert tables == set(TABLES[paper])
    assert len(pd.read_csv(tmp_path / "ledger.csv")) == len(ledger)

    top1 = cl.experiments.table("choice", "table_1", tmp_path)["top1"]["compromise"]
    assert np.isclose(top1["Random"], 1 / 3)
    assert top1["SDA"] > top1["MNL"] + 0.1

    sorters = cl.experiments.results("mcda", tmp_path)["sorting"]["learner"]
    assert ("LightGBM" in set(sorters)) == HAS_LIGHTGBM
    assert ("LightGBM" in top1) == HAS_LIGHTGBM


@pytest.fixture
def tiny_budget(monkeypatch):
    """Shrinks the quick run of the choice experiments further."""
    budget = replace(choice.QUICK, splits=2, sample=60, trials={"any": 1})
    monkeypatch.setattr(choice, "QUICK", budget)
    one_classic = {"tversky1969": choice.CLASSICS["tversky1969"]}
    monkeypatch.setattr(choice, "CLASSICS", one_classic)


@pytest.fixture
def expedia_file(tmp_path):
    """300 searches in Kaggle's layout, in which the cheapest hotel gets the click."""
    rng = np.random.default_rng(0)
    sizes = np.tile([4, 8, 15], 100)
    n_rows = sizes.sum()
    log = pd.DataFrame(
        {
            "srch_id": np.arange(300).repeat(sizes),
            "prop_id": np.arange(n_rows),
            "price_usd": rng.uniform(50, 300, n_rows),
            "prop_starrating": rng.integers(1, 6, n_rows),
        }
    )
    cheapest = log.groupby("srch_id")["price_usd"].transform("min")
    log["click_bool"] = (log["price_usd"] == cheapest).astype(int)
    path = tmp_path / "train.csv"
    log.to_csv(path, index=False)
    return path


@pytest.mark.slow
def test_kaggle_files_take_the_place_of_ours_and_failures_are_told(
    tiny_budget, expedia_file, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(cl.choice.AdaRank, "fit", lambda *_: 1 / 0)
    command = ["reproduce", "choice", "--quick", "--jobs", "1"]
    with pytest.raises(SystemExit, match="1"):
        main([*command, "--expedia", str(expedia_file), "--out", str(tmp_path)])
    assert "ZeroDivisionError" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "choice/failures.csv")) == 2

    top1 = cl.experiments.table("choice", "table_1", tmp_path)["top1"]["expedia_kaggle"]
    assert top1["Price/Quality"] == 1
    assert top1.index[top1.isna()].tolist() == ["AdaRank"]

    scores = cl.experiments.results("choice", tmp_path)["scores"]
    assert set(scores["sizes"]) == {"all", "4–5", "6–10"}

    claims = cl.experiments.ledger(tmp_path).set_index("claim")
    assert claims.loc["SDA's top-1 accuracy on Expedia", "ours"] > 30


def test_mistakes_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no finished run"):
        cl.experiments.ledger(tmp_path)
    with pytest.raises(ValueError, match="'choice', 'iia', 'mcda'"):
        cl.experiments.results("sda")
    with pytest.raises(ValueError, match="'homogeneity', 'recovery', not 'table_1'"):
        cl.experiments.table("iia", "table_1")
    with pytest.raises(ValueError, match="'slide_18', 'retrieval', not 'figure_1'"):
        cl.experiments.figure("mcda", "figure_1")
    with pytest.raises(ValueError, match="for the choice experiments"):
        cl.experiments.reproduce("iia", out=tmp_path, expedia="train.csv")
