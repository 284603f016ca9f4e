"""Participants, planning and the report."""

import base64
import itertools
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

import choicelit as cl
from choicelit.iia import (
    design_survey,
    goodness_of_fit,
    homogeneity,
    power,
    report,
    robustness,
    simulate_answers,
    simulate_survey,
)

PLAN = design_survey(range(30), 12, answers=10, per_participant=10, random_state=0)


def assert_size(p):
    for level in (0.05, 0.25):
        low, high = stats.binom.interval(0.999, len(p), level)
        assert 0.5 * low <= np.sum(np.array(p) <= level) <= high


@pytest.mark.slow
def test_homogeneity_keeps_its_size_whether_or_not_iia_holds():
    results = []
    for seed in range(300):
        answers = simulate_answers(PLAN, sigma_p=seed % 2, random_state=seed)
        survey = cl.Survey.from_responses(answers)
        results.append(homogeneity(survey, draws=199, random_state=0))
    assert_size([result.p_value for result in results])
    assert_size([result.participants["p_adjusted"].min() for result in results])


def test_conformity_matches_every_permutation():
    answers = np.array([list("aaab"), list("aabc"), list("aaab")])
    table = pd.DataFrame(
        {
            "target": np.arange(12) // 4,
            "participant": np.arange(12) % 4,
            "choice": answers.ravel(),
        }
    )
    shares = (answers[:, :, None] == answers[:, None]).mean(2)
    surprise = -np.log(shares)
    centred = surprise - surprise.mean(1, keepdims=True)
    shuffles = itertools.product(*map(itertools.permutations, centred))
    statistics = np.array([np.square(np.sum(rows, 0)).sum() for rows in shuffles])
    exact = np.mean(statistics >= statistics[0] - 1e-9)
    survey = cl.Survey.from_responses(table.assign(options="a|b|c"))
    result = homogeneity(survey, draws=20_000, random_state=0)
    assert result.parts["conformity"] == pytest.approx(exact, abs=0.01)
    assert np.allclose(result.participants["information"], surprise.sum(0))


def test_two_equal_camps_are_found():
    rng = np.random.default_rng(0)
    who, target = np.divmod(np.arange(60 * 15), 15)
    loyal = rng.random(len(who)) < 0.75
    prefers_a = who % 2 == 0
    choice = np.where(loyal == prefers_a, "a", "b")
    table = pd.DataFrame(
        {"participant": who, "target": target, "options": "a|b", "choice": choice}
    )
    result = homogeneity(cl.Survey.from_responses(table), random_state=0)
    assert result.p_value == result.p_floor
    assert "p ≤" in repr(result)


def test_repeating_yourself_is_not_heterogeneity():
    answers = simulate_answers(PLAN, random_state=0)
    survey = cl.Survey.from_responses(pd.concat([answers] * 5))
    result = homogeneity(survey, random_state=0)
    assert result.p_value > 0.05
    assert result.participants["answers"].sum() == 5 * len(answers)


def test_homogeneity_needs_people_with_several_answers():
    with pytest.raises(cl.DataError, match="participant="):
        homogeneity(simulate_survey(3))
    answers = simulate_answers(PLAN, random_state=0)
    survey = cl.Survey.from_responses(answers.assign(participant=range(len(PLAN))))
    with pytest.warns(cl.DataWarning, match="not testable"):
        result = homogeneity(survey, draws=99)
    assert np.isnan(result.p_value)
    assert not result.outliers


@pytest.mark.slow
def test_the_papers_homogeneity_check(dataset):
    survey = dataset("similarity_four_options")
    result = homogeneity(survey, "ppc", random_state=0)
    assert result.p_value == pytest.approx(0.0315, abs=0.008)
    assert result.outliers == [822]
    rest = homogeneity(survey.without(822), "ppc", random_state=0)
    assert rest.p_value == pytest.approx(0.27, abs=0.03)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*set aside")
@pytest.mark.parametrize("repeats", ["one question", "several questions"])
def test_the_exact_test_keeps_its_size_when_people_answer_again(repeats):
    """With lasting Gumbel tastes, IIA holds but a person's answers are dependent."""
    shown = np.array(
        [[1, 1, 1, 1], [0, 1, 1, 1], [1, 0, 1, 1], [1, 1, 0, 1], [1, 1, 1, 0]], bool
    )
    items = np.array(list("abcd"))
    options = np.array(["|".join(items[row]) for row in shown])
    target, who, turn = np.indices((4, 50, 4)).reshape(3, -1)
    question = who % 5 if repeats == "one question" else (who % 5 + turn // 2) % 5
    known = []
    pooled = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        taste = rng.normal(size=(4, 1, 4)) + rng.gumbel(size=(4, 50, 4))
        utility = np.where(shown[question], taste[target, who], -np.inf)
        choice = items[utility.argmax(1)]
        table = pd.DataFrame(
            {
                "target": target,
                "participant": who,
                "options": options[question],
                "choice": choice,
            }
        )
        for found, participant in ((known, "participant"), (pooled, None)):
            survey = cl.Survey.from_responses(table, participant=participant)
            found.append(goodness_of_fit(survey, draws=99, random_state=rng).p_value)
    assert_size(known)
    assert np.mean(np.array(pooled) <= 0.05) > 0.25


@pytest.mark.slow
def test_a_violation_made_by_a_few_clickers_goes_with_them():
    plan = design_survey(
        range(200), 200, answers=20, per_participant=200, random_state=0
    )
    answers = simulate_answers(plan, sigma=3, clickers=range(1, 11), random_state=0)
    survey = cl.Survey.from_responses(answers)
    result = robustness(survey, random_state=0)
    assert sorted(result.outliers) == list(range(1, 11))
    assert goodness_of_fit(survey, random_state=0).p_value < 0.01
    assert result.without_outliers.p_value > 0.01
    assert 0.08 < result.click_ceiling < 0.14
    assert result.share_explained > 0.5


def test_without():
    answers = simulate_answers(PLAN, random_state=0)
    survey = cl.Survey.from_responses(answers)
    left = survey.without([1, 2])
    others = answers.query("participant > 2")["participant"]
    assert left.n_responses == len(others)
    assert left.participants[left.participant].tolist() == others.tolist()
    with pytest.raises(cl.DataError, match="'nobody'"):
        survey.without("nobody")


def test_the_multiplicative_simulator_scales_the_log_odds():
    counts = simulate_survey(
        2000, 10**9, sigma=0.5, sigma_m=0.2, design=("abc", "abc"), random_state=0
    ).count
    logs = np.log(counts.reshape(-1, 2, 3))
    gaps = logs[..., 1:] - logs[..., :1]
    measurable = (np.abs(gaps[:, 0]) > 0.1).all(1)
    stretch = (gaps[:, 1] / gaps[:, 0])[measurable]
    assert np.allclose(*stretch.T, atol=0.01)
    assert np.allclose([stretch.mean(), stretch.std()], [1, 0.2], atol=0.02)


@pytest.mark.parametrize(
    ("targets", "per_participant"), [(7, 3), (7, 100), (30, 20), (["x", "y"], 1)]
)
def test_a_plan_is_balanced_and_testable(targets, per_participant):
    plan = design_survey(
        range(30), targets, answers=9, per_participant=per_participant, random_state=0
    )
    load = plan["participant"].value_counts()
    assert load.max() <= min(per_participant, load.min() + 1)
    assert not plan.duplicated(["participant", "target"]).any()
    assert not any(
        target in options
        for target, options in zip(plan["target"], plan["options"], strict=True)
    )
    survey = cl.Survey.from_responses(simulate_answers(plan, sigma=0, random_state=0))
    assert set(np.bincount(survey.question, survey.count)) == {9}
    assert set(goodness_of_fit(survey, "asymptotic").blocks["df"]) == {8}


def test_a_plan_survives_a_csv_file(tmp_path):
    plan = design_survey(["a|b", "it's", "c, d", "None", "007"], 2, answers=3)
    answers = simulate_answers(plan, sigma=0)
    answers.to_csv(tmp_path / "plan.csv", index=False)
    from_file = cl.Survey.from_responses(tmp_path / "plan.csv")
    assert from_file.to_frame().equals(cl.Survey.from_responses(answers).to_frame())


@pytest.mark.slow
def test_hopeless_plans_are_refused():
    with pytest.raises(cl.DataError, match="not testable"):
        design_survey(range(9), design=("abc", "cde"))
    with pytest.raises(cl.DataError, match="needs 4 items"):
        design_survey("abcd")
    with pytest.raises(cl.DataError, match="Even 100,000 answers"):
        power(1e-4, targets=2, runs=40, random_state=0)


@pytest.mark.slow
def test_power_is_that_of_the_real_test():
    settings = {"sigma_p": 0.3, "perturb_first": True}
    rejected = []
    for seed in range(300):
        survey = simulate_survey(10, 30, **settings, random_state=seed)
        test = goodness_of_fit(survey, draws=499, random_state=0)
        rejected.append(test.p_value <= 0.05)
    violated = power(0.3, 10, 30, runs=1000, random_state=0)
    assert violated.power == pytest.approx(np.mean(rejected), abs=0.09)
    null = power(0, 10, 30, runs=1000, random_state=0)
    assert null.power == pytest.approx(0.05, abs=0.025)


@pytest.mark.slow
@pytest.mark.parametrize("given", [{"answers": 20}, {"targets": 8}])
def test_a_solved_size_has_the_power_asked_for(given):
    size = power(0.3, **given, random_state=0)
    again = power(0.3, size.targets, size.answers, runs=500, random_state=1)
    assert again.power == pytest.approx(0.8, abs=0.1)


def test_the_report_is_one_inert_file(tmp_path):
    names = [
        "<script>alert(1)</script>",
        "<img src=x>",
        "$\\frac{$",
        "A & B",
        "寿司",
        '"><b>',
    ]
    plan = design_survey(names, answers=40, random_state=0)
    answers = simulate_answers(plan, sigma_p=1.5, random_state=0)
    answers["participant"] = answers["participant"].map("<i>{}".format)
    result = report(cl.Survey.from_responses(answers))
    result.save(tmp_path / "report.html")
    page = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    assert not page.select("script, b, i, link, a")
    images = page.select("img")
    assert len(images) == 4
    assert set(result.test.worst(5).index) <= {cell.text for cell in page.select("th")}
    drawn = [
        ElementTree.fromstring(base64.b64decode(image["src"].split(",")[1]))
        for image in images
    ]
    assert f"Block {result.test.worst(1).index[0]}" in "".join(drawn[1].itertext())
    assert "p ≤ 0.0001" in page.text
    assert f"choicelit {cl.__version__} (random seed {result.seed})" in page.text


def test_the_stated_seed_repeats_the_report():
    answers = simulate_answers(pd.concat([PLAN] * 2), sigma_p=0.5, random_state=0)
    survey = cl.Survey.from_responses(answers)
    first = report(survey)
    assert repr(report(survey, random_state=first.seed)) == repr(first)
    alone = cl.iia.posterior(survey, random_state=first.seed)
    assert alone.summary.equals(first.posterior.summary)
    assert "on all 1,200 answers" in first.methods


def test_the_report_of_an_untestable_survey(tmp_path):
    with pytest.warns(cl.DataWarning, match="Not testable"):
        result = report(simulate_survey(1, design=["abc"], random_state=0))
    result.save(tmp_path / "report.html")
    text = (tmp_path / "report.html").read_text("utf-8")
    assert result.posterior is None
    assert "also ask" in text
    assert "p = " not in text
