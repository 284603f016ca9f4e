"""The tests for people who answer many times, the kinds of answer, and what the verdicts say."""

from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import choicelit as cl
from choicelit.iia import (
    design_survey,
    goodness_of_fit,
    homogeneity,
    posterior,
    power,
    report,
    simulate_answers,
)
from choicelit.iia.people.population import (
    Misfits,
    PopulationFit,
    effective_counts,
    flip_test,
)
from choicelit.iia.people.within import own_misfits


def study(seed, people=40, repeats=4, targets=1, fixed_order=False, **model):
    plan = design_survey(
        range(99),
        targets,
        people,
        per_participant=10**6,
        repeats=repeats,
        random_state=seed,
    )
    if fixed_order:
        plan["options"] = plan["options"].map(sorted)
    return simulate_answers(plan, random_state=seed, **{"sigma": 1} | model)


def verdicts(runs, **settings):
    surveys = (
        cl.Survey.from_responses(study(seed, **settings)) for seed in range(runs)
    )
    tests = [goodness_of_fit(survey, draws=199, random_state=0) for survey in surveys]
    return np.sum(
        [
            (test.rejected, test.p_bonferroni <= 0.05, test.within.rejected)
            for test in tests
        ],
        axis=0,
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"stickiness": 0.6},
        {"stickiness": 0.6, "people": 8, "targets": 5},
        {"stickiness": 0.6, "first_slot": 0.4, "fixed_order": True, "targets": 2},
    ],
    ids=["repeating", "eight people", "slot bias"],
)
def test_the_level_holds(settings):
    assert (verdicts(120, **settings) <= stats.binom.ppf(0.995, 120, 0.05)).all()


def test_a_small_bias_in_each_block_does_not_add_up():
    """With three answers to each question, plain sign flips reject nearly always."""
    plan = design_survey(range(200), answers=3, per_participant=200, random_state=0)
    surveys = (
        cl.Survey.from_responses(simulate_answers(plan, random_state=seed))
        for seed in range(40)
    )
    assert (
        sum(
            goodness_of_fit(survey, draws=199, random_state=0).rejected
            for survey in surveys
        )
        <= 6
    )


def test_the_correction_for_many_blocks_holds_with_few_flips():
    """Exchangeable residuals in 40 blocks of one degree of freedom, whose statistics have long tails."""
    rng = np.random.default_rng(0)
    blocks = sparse.eye_array(40, format="csr")
    accused = 0
    for _ in range(500):
        own = rng.normal(size=(40, 50))
        misfits = Misfits(
            sparse.csr_array(own),
            np.zeros((0, 50)),
            lambda by_cell, _: by_cell,
            own.sum(1),
            blocks,
        )
        accused += flip_test(misfits, 39, rng).blocks["p_adjusted"].min() <= 0.05
    assert accused <= stats.binom.ppf(0.995, 500, 0.05)


@pytest.mark.parametrize("rare", [10, 16, 24])
def test_a_rare_item_that_a_small_group_never_chose_is_no_strong_evidence(rare):
    """Each person gives one answer twice, so Fisher's exact test on the people is the yardstick."""
    choices = ["a"] * rare + ["b"] * (210 - rare) + ["c"] * 20 + ["b"] * 25 + ["d"] * 5
    table = pd.DataFrame(
        {
            "participant": range(260),
            "options": ["a|b|c"] * 230 + ["a|b|d"] * 30,
            "choice": choices,
        }
    )
    test = cl.iia.goodness_of_fit(
        cl.Survey.from_responses(pd.concat([table, table])), random_state=0
    )
    fisher = stats.fisher_exact([[rare, 210 - rare], [0, 25]]).pvalue
    assert test.method == "population"
    assert min(test.p_value, test.p_bonferroni) >= fisher / 2


def test_a_violation_is_found_at_both_levels():
    assert (verdicts(40, sigma_p=0.3) >= 28).all()


def test_the_fit_with_slots_is_a_conditional_logit():
    answers = study(0, first_slot=0.4)
    slots = goodness_of_fit(cl.Survey.from_responses(answers), random_state=0).slots
    long = answers.explode("options").reset_index()
    place = long.groupby("index").cumcount() + 1
    size = place.groupby(long["index"]).transform("max")
    dummies = {
        str(key): (size == key[0]) & (place == key[1]) for key in slots.effects.index
    }
    long = long.assign(chosen=long["options"] == long["choice"], **dummies)
    roles = {
        "set_id": "index",
        "item": "options",
        "chosen": "chosen",
        "person": "participant",
    }
    logit = cl.choice.MNL(constants=True).fit(
        cl.Choices.from_long(long, features=list(dummies), **roles)
    )
    assert_allclose(slots.effects["effect"], logit.coef_[list(dummies)], atol=1e-3)
    assert_allclose(
        slots.effects["std_error"],
        logit.std_error_[list(dummies)] * np.sqrt(40 / 39),
        rtol=0.01,
    )
    assert slots.found and "slot 1" in repr(slots)


def test_own_residuals_against_enumeration():
    """2,000 people give the same four answers. Their residual is those less the mean over all ways to deal them."""
    shown, picks = ["ab", "abc", "ac", "bc"], "aacb"
    rows = [
        (who, list(options), pick)
        for who in range(2000)
        for options, pick in zip(shown, picks, strict=True)
    ]
    survey = cl.Survey.from_responses(
        pd.DataFrame(rows, columns=["participant", "options", "choice"]),
        screen_order=False,
    )
    deals = {
        deal for deal in permutations(picks) if all(map(str.__contains__, shown, deal))
    }
    cells = [(q, item) for q, options in enumerate(shown) for item in options]
    exact = [
        (picks[q] == item) - np.mean([deal[q] == item for deal in deals])
        for q, item in cells
    ]
    found = own_misfits(PopulationFit(survey), np.random.default_rng(0)).observed / 2000
    assert_allclose(found, exact, atol=0.04)


def test_people_who_merely_differ_are_told_from_context():
    """Half have the odds 8:1:8 and half 1:8:1, so c takes from those who like a."""
    rng = np.random.default_rng(0)
    rows = []
    for who, options, _ in product(range(200), ["ab", "abc"], range(5)):
        odds = np.array([[8, 1, 8], [1, 8, 1]][who % 2][: len(options)])
        rows.append(
            (
                who,
                list(rng.permutation(list(options))),
                rng.choice(list(options), p=odds / odds.sum()),
            )
        )
    survey = cl.Survey.from_responses(
        pd.DataFrame(rows, columns=["participant", "options", "choice"])
    )
    test = goodness_of_fit(survey, random_state=0)
    assert test.rejected and not test.within.rejected
    assert "merely differ" in test.describe() and test.worst()["pattern"].tolist() == [
        "c draws from a"
    ]


def test_a_slot_bias_is_never_context():
    answers = study(0, 100, 1, 20, fixed_order=True, first_slot=0.6)
    for participant in ("participant", None):
        survey = cl.Survey.from_responses(answers, participant=participant)
        test = goodness_of_fit(survey, random_state=0)
        assert (
            test.slots.found
            and test.p_value > 0.01
            and "The test allows for that" in test.describe()
        )
        assert posterior(survey, random_state=0).summary.loc["sigma_p", "mean"] < 0.08
    blind = cl.Survey.from_responses(answers, screen_order=False)
    assert goodness_of_fit(blind, random_state=0).p_value < 0.001
    assert posterior(blind, random_state=0).summary.loc["sigma_p", "mean"] > 0.12


def test_an_order_that_could_explain_everything_is_not_testable():
    rng = np.random.default_rng(0)
    rows = [
        (who, options, rng.choice(options))
        for who in range(30)
        for options in (list("abc"), list("bad"))
    ]
    survey = cl.Survey.from_responses(
        pd.DataFrame(rows, columns=["participant", "options", "choice"])
    )
    with pytest.warns(cl.DataWarning, match="screen_order=False"):
        assert np.isnan(goodness_of_fit(survey).p_value)


def test_an_order_with_the_choice_first_is_ignored():
    answers = study(0)
    first = [
        [pick, *set(options) - {pick}]
        for options, pick in answers[["options", "choice"]].to_numpy()
    ]
    assert cl.Survey.from_responses(answers.assign(options=first)).screens is None


def test_few_people_and_one():
    survey = cl.Survey.from_responses(study(0, people=5, repeats=30, sigma_p=1))
    with pytest.warns(cl.DataWarning, match="Too few people share a block: 5"):
        assert np.isnan(goodness_of_fit(survey).p_value)
    alone = goodness_of_fit(survey.take([0], by="participant"), random_state=0)
    assert (
        alone.rejected
        and alone.blocks["responses"].sum() == 150
        and "one participant" in alone.describe()
    )
    six = goodness_of_fit(
        cl.Survey.from_responses(study(0, people=6, repeats=50, sigma_p=2)),
        random_state=0,
    )
    assert 1 / 32 <= six.p_value < 0.05


def test_copies_of_an_answer_add_no_evidence():
    once = study(0, 60, 1, 10, sigma_p=0.3)
    surveys = [
        cl.Survey.from_responses(pd.concat([once] * copies)) for copies in (1, 5)
    ]
    single, copied = (posterior(survey, random_state=0) for survey in surveys)
    assert copied.design_effect == pytest.approx(5 * single.design_effect, rel=0.02)
    assert_allclose(
        copied.summary[["mean", "sd"]], single.summary[["mean", "sd"]], rtol=0.1
    )
    assert_allclose(
        *(homogeneity(survey, random_state=0).participants["z"] for survey in surveys),
        atol=1e-6,
    )


def test_independent_repeats_count_in_full():
    assert effective_counts(cl.Survey.from_responses(study(0, targets=10)))[
        1
    ] == pytest.approx(1, abs=0.07)


def test_repeating_oneself_is_not_differing_from_others():
    tables = (
        study(seed, 20, stickiness=0.8).sample(frac=0.8, random_state=0)
        for seed in range(60)
    )
    p = [
        homogeneity(cl.Survey.from_responses(table), draws=199, random_state=0).p_value
        for table in tables
    ]
    assert np.sum(np.array(p) <= 0.05) <= 8


def test_the_report_of_a_within_subject_study():
    result = report(
        cl.Survey.from_responses(study(0, targets=5, sigma_p=0.4, stickiness=0.5)),
        random_state=0,
    )
    assert result.bayes_factor.log10 > 1 and result.homogeneity.set_aside == 0
    assert (
        "Within people, IIA is rejected" in result.describe()
        and "draws from" in result.describe()
    )
    assert all(
        part in result.methods
        for part in (
            "all 4,000 answers",
            f"{result.test.draws:,} random",
            "design effect",
        )
    )


def test_a_within_subject_plan_and_its_power():
    plan = design_survey(range(30), 6, answers=10, repeats=2, random_state=0)
    assert set(plan.groupby(["participant", "target"]).size()) == {10}
    assert set(plan.groupby("target")["participant"].nunique()) == {10}
    assert plan.groupby("participant").size().max() == 20
    fresh, stuck = (
        power(0.3, 2, 20, repeats=4, stickiness=s, sigma=1, runs=60, random_state=0)
        for s in (0, 1)
    )
    assert fresh.total == 800 and fresh.power > stuck.power + 0.3
    assert (
        power(
            0, 2, 20, repeats=2, sigma_taste=2, test="within", runs=60, random_state=0
        ).power
        < 0.15
    )


def test_blocks_from_several_columns():
    answers = study(0, targets=2).assign(
        cohort=lambda t: t["participant"] % 2, wave=lambda t: t.index % 2
    )
    survey = cl.Survey.from_responses(answers, block=["cohort", "wave"])
    assert set(survey.blocks) == set(product([0, 1], [0, 1], set(answers["target"])))


def test_odd_one_out_is_a_choice_among_pairs():
    """A fixed similarity for each pair breaks IIA over items, and obeys it over pairs."""
    rng = np.random.default_rng(0)
    similarity = np.triu(rng.normal(0, 1.5, (6, 6)))
    shown = np.array([rng.permutation(6)[:3] for _ in range(3000)])
    left = (similarity + similarity.T)[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    odd = shown[np.arange(3000), (left + rng.gumbel(size=left.shape)).argmax(1)]
    table = pd.DataFrame({"options": shown.tolist(), "choice": odd})
    pairs = cl.Survey.from_responses(table, task="odd_one_out")
    assert (
        len(pairs.items) == 15 and goodness_of_fit(pairs, random_state=0).p_value > 0.01
    )
    assert (
        goodness_of_fit(cl.Survey.from_responses(table), random_state=0).p_value < 0.001
    )


def test_a_ranking_is_a_run_of_choices():
    table = pd.DataFrame(
        {"options": ["a|b|c|d", "a|b|c|d"], "order": ["c|a|d|b", "c|b"]}
    )
    survey = cl.Survey.from_responses(table, ranking="order")
    picked = (
        survey.to_frame()
        .query("count > 0")[["question", "item", "count"]]
        .to_numpy()
        .tolist()
    )
    assert picked == [[0, "c", 2], [1, "a", 1], [1, "b", 1], [2, "d", 1]]
    assert [
        part.n_responses
        for part in (survey.take([0], "trial"), survey.take([1], "trial"))
    ] == [3, 2]
    columns = pd.DataFrame([list("cadb")], columns=["1st", "2nd", "3rd", "4th"])
    assert cl.Survey.from_responses(columns, ranking=list(columns)).n_responses == 3
    for bad, said in (("c|c", "twice"), ("c|e", "'e'")):
        with pytest.raises(cl.DataError, match=said):
            cl.Survey.from_responses(table.assign(order=bad), ranking="order")


def test_triplets_give_the_counts_of_their_responses():
    rng = np.random.default_rng(0)
    triplets = np.array([rng.permutation(6)[:3] for _ in range(500)])
    table = pd.DataFrame(
        {
            "target": triplets[:, 0],
            "options": triplets[:, 1:].tolist(),
            "choice": triplets[:, 1],
        }
    )
    ours, theirs = cl.Survey.from_triplets(triplets), cl.Survey.from_responses(table)
    assert (ours.n_responses, ours.n_questions) == (500, theirs.n_questions)
    assert_allclose(
        *(goodness_of_fit(survey, "asymptotic").statistic for survey in (ours, theirs))
    )
    with pytest.raises(cl.DataError, match="twice in row 1"):
        cl.Survey.from_triplets([[0, 1, 2], [0, 1, 1]])


@pytest.mark.parametrize("by", ["participant", "trial", "question", "block"])
def test_the_parts_of_a_split_are_the_surveys_of_their_rows(by):
    answers = study(0, targets=4, first_slot=0.5)
    parts = cl.Survey.from_responses(answers).split(0.5, 0.5, by=by, random_state=0)
    assert sorted(np.concatenate([part.trial for part in parts])) == list(
        range(len(answers))
    )
    for part in parts:
        ours, theirs = (
            PopulationFit(each)
            for each in (part, cl.Survey.from_responses(answers.iloc[part.trial]))
        )
        assert_allclose(np.sort(ours.expected), np.sort(theirs.expected), atol=0.01)
        assert_allclose(ours.slots.effects, theirs.slots.effects, atol=1e-3)


def test_counts_split_by_question():
    survey = cl.iia.simulate_survey(10, random_state=0)
    assert [part.n_questions for part in survey.split(0.8, 0.2, random_state=0)] == [
        40,
        10,
    ]
    with pytest.raises(cl.DataError, match="by='question'"):
        survey.split(0.5, 0.5, by="participant")


def test_a_verdict_on_pairs_does_not_speak_of_company():
    survey = cl.iia.simulate_survey(
        5, 200, sigma=0.5, sigma_p=1, design=["ab", "bc", "ac"], random_state=0
    )
    words = report(survey, random_state=0).describe()
    assert (
        "Bradley-Terry" in words
        and "which others are shown" not in words
        and "their company" not in words
    )


def test_a_p_value_that_one_block_limits_is_a_bound():
    survey = cl.iia.simulate_survey(1, 200, sigma=0.5, sigma_p=2, random_state=0)
    test = goodness_of_fit(survey, draws=499, random_state=0)
    assert "p ≤ 0.002" in test.describe() and test.draws == 499
    assert (
        "p = "
        in goodness_of_fit(
            replace(survey, count=survey.count // 40 + 9), random_state=0
        ).describe()
    )


@pytest.mark.parametrize(
    ("name", "within"),
    [
        ("ranch_msmpb", True),
        ("molter_attraction", True),
        ("ranch_mg", False),
        ("similarity_randomized", None),
    ],
)
def test_real_studies_are_rejected_on_every_seed(dataset, name, within):
    survey = dataset(name)
    for seed in range(5):
        test = goodness_of_fit(survey, draws=1999, random_state=seed)
        assert (
            test.p_value < 0.01 and test.blocks["responses"].sum() == survey.n_responses
        )
        assert (test.within and test.within.rejected) == within
