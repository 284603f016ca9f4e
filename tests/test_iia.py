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
from choicelit.iia.exact.chain import BlockSampler


def survey_of(*questions):
    rows = [
        (q, item, n) for q, counts in enumerate(questions) for item, n in counts.items()
    ]
    return cl.Survey.from_counts(
        pd.DataFrame(rows, columns=["question", "item", "count"])
    )


def proportional_fit(cells):
    """Expected counts by iterative proportional fitting, which shares nothing with Newton's method."""
    y, fitted = cells["count"].to_numpy(), np.ones(len(cells))
    margins = [
        cells.groupby(["block", key]).ngroup().to_numpy()
        for key in ("question", "item")
    ]
    for codes in margins * 3000:
        fitted *= (
            np.bincount(codes, y) / np.maximum(np.bincount(codes, fitted), 1e-300)
        )[codes]
    return fitted


def enumerated_p(cells):
    """The exact p-value of X², from a list of every table with the same totals."""
    y, fitted, item = (
        cells["count"].to_numpy(),
        cells["expected"].to_numpy(),
        cells["item"].factorize()[0],
    )
    rows = [
        [
            row
            for row in itertools.product(range(counts.sum() + 1), repeat=len(counts))
            if sum(row) == counts.sum()
        ]
        for _, counts in cells.groupby("question")["count"]
    ]
    tables = np.array([sum(table, ()) for table in itertools.product(*rows)])
    tables = tables[
        (tables @ np.eye(item.max() + 1)[item] == np.bincount(item, y)).all(1)
    ]
    weight = np.array([1 / math.prod(map(math.factorial, table)) for table in tables])
    misfit = ((np.vstack([y, tables]) - fitted) ** 2 / np.maximum(fitted, 1e-300)).sum(
        1
    )
    return weight[misfit[1:] >= misfit[0] - 1e-7].sum() / weight.sum()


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
    assert result.blocks["p_value"].item() == pytest.approx(
        enumerated_p(result.cells), rel=0.05
    )


@pytest.mark.parametrize(
    "table", [[[26, 14], [14, 26]], [[500_900, 499_100], [499_100, 500_900]]]
)
def test_two_by_two_is_fishers_test(table):
    result = goodness_of_fit(
        survey_of(*(dict(zip("ab", row, strict=True)) for row in table)), random_state=0
    )
    assert result.p_value == pytest.approx(stats.fisher_exact(table).pvalue, abs=0.003)


def test_identical_questions_are_a_contingency_table():
    table = [[12, 5, 9], [7, 14, 3], [8, 8, 8]]
    result = goodness_of_fit(
        survey_of(*(dict(zip("abc", row, strict=True)) for row in table)), "asymptotic"
    )
    assert_allclose(
        [result.statistic, result.p_value, result.df], stats.chi2_contingency(table)[:3]
    )


def test_degrees_of_freedom_count_each_piece():
    assert goodness_of_fit(survey_of(*SMALL["disconnected"]), "asymptotic").df == 2


def test_infinite_scores_are_fitted_exactly():
    """c and d always lose to a and b, so the best scores are infinitely far apart."""
    survey = survey_of(
        dict(a=6, b=2, c=0), dict(a=2, b=6, d=0), dict(c=5, d=1), dict(c=1, d=5)
    )
    assert_allclose(
        goodness_of_fit(survey, random_state=0).cells["expected"],
        [4, 4, 0, 4, 4, 0, 3, 3, 3, 3],
        atol=1e-8,
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"answers": 10**9, "sigma": 6},
        {"answers": (10**6, 1, 3, 1, 2), "sigma": 4},
        {"answers": 2},
    ],
)
def test_the_fit_matches_the_totals_on_extreme_surveys(settings):
    cells = goodness_of_fit(
        simulate_survey(500, **settings, random_state=0), "asymptotic"
    ).cells
    for key in ("question", "item"):
        assert_allclose(
            *cells.groupby(["block", key])[["expected", "count"]].sum().T.to_numpy(),
            rtol=1e-4,
            atol=1e-8,
        )


@pytest.mark.parametrize(
    "settings", [{}, {"answers": (100, 5, 5, 5, 5)}, {"answers": 3, "sigma": 0.5}]
)
def test_size(settings):
    results = [
        goodness_of_fit(
            simulate_survey(10, **settings, random_state=k),
            draws=99,
            random_state=k + 1,
        )
        for k in range(200)
    ]
    for p in np.array([(r.p_value, r.p_bonferroni) for r in results]).T:
        for level in (0.05, 0.25):
            assert (p <= level).sum() <= stats.binom.ppf(0.999, 200, level)


def test_a_strong_violation_reaches_the_floor():
    result = goodness_of_fit(
        simulate_survey(sigma_p=0.5, random_state=0), random_state=0
    )
    assert result.p_value == 1e-5 and "p ≤ 1e-05" in repr(result)


def test_one_guilty_block_among_many_is_named():
    counts = simulate_survey(300, random_state=0).to_frame()
    guilty = (
        survey_of(dict(a=28, b=2), dict(a=2, b=28, c=5)).to_frame().assign(target="<b>")
    )
    result = goodness_of_fit(
        cl.Survey.from_counts(pd.concat([counts, guilty])), random_state=0
    )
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
    assert (
        not result.testable
        and np.isnan(result.p_value)
        and repr(result).startswith("Not testable")
    )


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
    assert result.p_value > 0.5 and result.set_aside == 190


def test_the_same_seed_gives_the_same_result():
    first, second = (
        goodness_of_fit(simulate_survey(5, random_state=0), draws=999, random_state=1)
        for _ in range(2)
    )
    assert first.p_value == second.p_value and first.blocks.equals(second.blocks)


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
    ours = goodness_of_fit(dataset("similarity_handcrafted"), "asymptotic").blocks.loc[
        theirs.index
    ]
    assert ours["df"].tolist() == theirs["dgf"].tolist()
    assert_allclose(
        ours["statistic"], theirs["stat"], atol=0.1
    )  # theirs come from an approximate fit


def test_retests_stay_in_proportion_when_every_block_is_guilty(monkeypatch):
    drawn, draw = [], BlockSampler.draw
    monkeypatch.setattr(
        BlockSampler, "draw", lambda self, n, rng: drawn.append(n) or draw(self, n, rng)
    )
    blocks = goodness_of_fit(
        simulate_survey(1000, 200, sigma_p=3, random_state=0), draws=199, random_state=0
    ).blocks
    assert (
        sum(drawn) < 1000 * 199 + 3 * 100 * 25_000
    )  # three rounds for 100 blocks; all 1,000 would take 25 million
    assert (blocks["p_adjusted"] <= 0.05).sum() >= 90
    assert blocks.query("p_value < 0.001")["bound"].mean() > 0.9
