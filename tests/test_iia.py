"""The exact and the asymptotic test of IIA, against oracles and on real surveys."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import choicelit as cl
from choicelit.iia import goodness_of_fit, simulate_survey
from choicelit.iia.checks import _holm
from choicelit.iia.exact.blocks import BlockSampler


def survey_of(*questions):
    """Make one block, from a dict of counts by item for each question."""
    rows = []
    for question, counts in enumerate(questions):
        rows.extend((question, item, count) for item, count in counts.items())
    table = pd.DataFrame(rows, columns=["question", "item", "count"])
    return cl.Survey.from_counts(table)


def survey_of_table(table):
    """Make one block whose questions, the rows of `table`, all offer the same items."""
    return survey_of(*(dict(zip("abc", row, strict=False)) for row in table))


def proportional_fit(cells):
    """Fit by iterative proportional fitting, which shares nothing with Newton's."""
    count = cells["count"].to_numpy()
    question = cells.groupby(["block", "question"]).ngroup().to_numpy()
    item = cells.groupby(["block", "item"]).ngroup().to_numpy()
    fitted = np.ones(len(cells))
    for _ in range(3000):
        for codes in (question, item):
            fitted_total = np.maximum(np.bincount(codes, fitted), 1e-300)
            fitted *= (np.bincount(codes, count) / fitted_total)[codes]
    return fitted


def tables_with_the_same_totals(cells):
    """List every table that has the totals of `cells`, one in each row."""
    ways_by_question = []
    for _, counts in cells.groupby("question")["count"]:
        total = counts.sum()
        candidates = itertools.product(range(total + 1), repeat=len(counts))
        ways_by_question.append([way for way in candidates if sum(way) == total])
    combinations = itertools.product(*ways_by_question)
    tables = np.array([sum(ways, ()) for ways in combinations])
    by_item = pd.get_dummies(cells["item"]).to_numpy(int)
    same_totals = tables @ by_item == cells["count"].to_numpy() @ by_item
    return tables[same_totals.all(axis=1)]


def enumerated_p(cells):
    """Give the exact p-value of X², from every table with the same totals."""
    expected = cells["expected"].to_numpy()

    def pearson(count):
        return np.sum((count - expected) ** 2 / np.maximum(expected, 1e-300), axis=-1)

    tables = tables_with_the_same_totals(cells)
    weight = np.array([1 / math.prod(map(math.factorial, table)) for table in tables])
    as_extreme = pearson(tables) >= pearson(cells["count"].to_numpy()) - 1e-7
    return weight[as_extreme].sum() / weight.sum()


SMALL = {
    "leave one out": [
        dict(a=3, b=0, c=1),
        dict(a=0, b=4),
        dict(b=1, c=3),
        dict(a=2, c=2),
    ],
    "ring of pairs": [
        dict(a=4, b=1),
        dict(b=3, c=1),
        dict(c=3, d=2),
        dict(d=4, e=1),
        dict(e=2, a=1),
    ],
    "single answers": [
        {x: 1, y: 0, z: 0}
        for x, y, z in ["abc", "bad", "cde", "dab", "eac", "ade", "bce", "ebd"]
    ],
    "disconnected": [
        dict(a=4, b=1),
        dict(a=1, b=3, c=1),
        dict(x=3, y=0),
        dict(x=1, y=3),
    ],
    "two cycles and a bridge": [
        dict(a=3, b=1),
        dict(a=0, b=3),
        dict(b=2, c=1),
        dict(c=3, d=1),
        dict(c=1, d=4),
    ],
    "a never-chosen item": [dict(a=5, b=1, z=0), dict(a=2, b=4, z=0), dict(a=0, b=0)],
    "unequal counts": [dict(a=30, b=12, c=3), dict(a=1, b=3), dict(b=0, c=3)],
}


@pytest.mark.parametrize("design", SMALL)
def test_the_exact_test_agrees_with_enumeration(design):
    result = goodness_of_fit(survey_of(*SMALL[design]), draws=400_000, random_state=0)
    assert_allclose(result.cells["expected"], proportional_fit(result.cells), atol=1e-6)
    exact = enumerated_p(result.cells)
    assert result.blocks["p_value"].item() == pytest.approx(exact, rel=0.05)


@pytest.mark.parametrize(
    "table", [[[26, 14], [14, 26]], [[500_900, 499_100], [499_100, 500_900]]]
)
def test_two_by_two_is_fishers_test(table):
    result = goodness_of_fit(survey_of_table(table), random_state=0)
    assert result.p_value == pytest.approx(stats.fisher_exact(table).pvalue, abs=0.003)


def test_identical_questions_are_a_contingency_table():
    table = [[12, 5, 9], [7, 14, 3], [8, 8, 8]]
    result = goodness_of_fit(survey_of_table(table), "asymptotic")
    theirs = stats.chi2_contingency(table)
    assert_allclose(result.statistic, theirs.statistic)
    assert_allclose(result.p_value, theirs.pvalue)
    assert result.df == theirs.dof


def test_degrees_of_freedom_count_each_piece():
    assert goodness_of_fit(survey_of(*SMALL["disconnected"]), "asymptotic").df == 2


def test_infinite_scores_are_fitted_exactly():
    """c and d always lose to a and b, so the best scores are infinitely far apart."""
    survey = survey_of(
        dict(a=6, b=2, c=0), dict(a=2, b=6, d=0), dict(c=5, d=1), dict(c=1, d=5)
    )
    expected = goodness_of_fit(survey, random_state=0).cells["expected"]
    assert_allclose(expected, [4, 4, 0, 4, 4, 0, 3, 3, 3, 3], atol=1e-8)


@pytest.mark.parametrize(
    "settings",
    [
        {"answers": 10**9, "sigma": 6},
        {"answers": (10**6, 1, 3, 1, 2), "sigma": 4},
        {"answers": 2},
    ],
)
def test_the_fit_matches_the_totals_on_extreme_surveys(settings):
    survey = simulate_survey(500, **settings, random_state=0)
    cells = goodness_of_fit(survey, "asymptotic").cells
    for key in ("question", "item"):
        totals = cells.groupby(["block", key])[["expected", "count"]].sum()
        assert_allclose(totals["expected"], totals["count"], rtol=1e-4, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"answers": (100, 5, 5, 5, 5)}, {"answers": 3, "sigma": 0.5}]
)
def test_size(settings):
    p_values = []
    for seed in range(200):
        survey = simulate_survey(10, **settings, random_state=seed)
        result = goodness_of_fit(survey, draws=99, random_state=seed + 1)
        p_values.append((result.p_value, result.p_bonferroni))
    for level in (0.05, 0.25):
        rejections = np.sum(np.array(p_values) <= level, axis=0)
        assert (rejections <= stats.binom.ppf(0.999, 200, level)).all()


def test_a_strong_violation_reaches_the_floor():
    survey = simulate_survey(sigma_p=0.5, random_state=0)
    result = goodness_of_fit(survey, random_state=0)
    assert result.p_value == 1e-5
    assert "p ≤ 1e-05" in repr(result)


def test_one_guilty_block_among_many_is_named():
    innocent = simulate_survey(300, random_state=0).to_frame()
    guilty = survey_of(dict(a=28, b=2), dict(a=2, b=28, c=5)).to_frame()
    counts = pd.concat([innocent, guilty.assign(target="<b>")])
    result = goodness_of_fit(cl.Survey.from_counts(counts), random_state=0)
    assert result.blocks.query("p_adjusted <= 0.05").index.tolist() == ["<b>"]
    assert "<b>" not in result._repr_html_()
    assert cl.iia.plot_block(result).get_title() == "Block <b>"


def test_holm_by_hand():
    assert_allclose(_holm(np.array([0.04, 0.01, 0.03, 0.9])), [0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("method", ["exact", "asymptotic"])
@pytest.mark.parametrize(
    ("questions", "said"),
    [
        ([dict(a=5, b=3, c=2)], r"also ask \['b', 'c'\]"),
        ([dict(a=5, b=0), dict(a=4, b=0)], "only one table"),
    ],
)
def test_what_cannot_be_tested_gets_no_p_value(method, questions, said):
    with pytest.warns(cl.DataWarning, match=said):
        result = goodness_of_fit(survey_of(*questions), method)
    assert not result.testable
    assert np.isnan(result.p_value)
    assert repr(result).startswith("Not testable")


def test_repeated_answers_do_not_count_as_evidence():
    """Ten people each repeat themselves 20 times."""
    people = pd.DataFrame(
        {
            "participant": range(10),
            "options": ["a|b"] * 5 + ["a|b|c"] * 5,
            "choice": list("aaabbaabbb"),
        }
    )
    survey = cl.Survey.from_responses(pd.concat([people] * 20))
    assert goodness_of_fit(survey, random_state=0).p_value > 0.5
    with pytest.warns(cl.DataWarning, match="190 of 200"):
        result = goodness_of_fit(survey, "exact", random_state=0)
    assert result.p_value > 0.5
    assert result.set_aside == 190


def test_the_same_seed_gives_the_same_result():
    def run():
        survey = simulate_survey(5, random_state=0)
        return goodness_of_fit(survey, draws=999, random_state=1)

    first = run()
    second = run()
    assert first.p_value == second.p_value
    assert first.blocks.equals(second.blocks)


@pytest.mark.parametrize(
    ("name", "statistic", "df"),
    [
        ("similarity_handcrafted", 56.137, 19),
        ("similarity_randomized", 965.244, 779),
        ("sfwork_counts", 177.171, 35),
    ],
)
def test_real_surveys(dataset, name, statistic, df):
    survey = dataset(name)
    result = goodness_of_fit(survey, "asymptotic")
    assert (round(result.statistic, 3), result.df) == (statistic, df)
    assert goodness_of_fit(survey, random_state=0).p_value < 0.001
    assert goodness_of_fit(survey, "exact", random_state=0).p_value < 0.001


def test_each_handcrafted_block_matches_the_authors(dataset):
    theirs = dataset("similarity_handcrafted_results").set_index("question_id")
    result = goodness_of_fit(dataset("similarity_handcrafted"), "asymptotic")
    ours = result.blocks.loc[theirs.index]
    assert ours["df"].tolist() == theirs["dgf"].tolist()
    # Theirs come from an approximate fit.
    assert_allclose(ours["statistic"], theirs["stat"], atol=0.1)


@pytest.mark.slow
def test_retests_stay_in_proportion_when_every_block_is_guilty(monkeypatch):
    drawn = []
    real_draw = BlockSampler.draw

    def counted_draw(sampler, draws, rng):
        drawn.append(draws)
        return real_draw(sampler, draws, rng)

    monkeypatch.setattr(BlockSampler, "draw", counted_draw)
    survey = simulate_survey(1000, 200, sigma_p=3, random_state=0)
    blocks = goodness_of_fit(survey, draws=199, random_state=0).blocks
    # Three rounds for 100 blocks. All 1,000 would take 25 million.
    assert 1000 * 199 < sum(drawn) < 1000 * 199 + 3 * 100 * 25_000
    assert (blocks["p_adjusted"] <= 0.05).sum() >= 90
    assert blocks.query("p_value < 0.001")["bound"].mean() > 0.9
