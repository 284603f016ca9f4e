"""People who answer many times, the kinds of answer, and what the verdicts say."""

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
from choicelit.iia.people.flips import Misfits, flip_test
from choicelit.iia.people.population import PopulationFit, effective_counts
from choicelit.iia.people.within import own_misfits


def study(seed, people=40, repeats=4, targets=1, fixed_order=False, **model):
    """Simulate a study in which everybody answers every question `repeats` times."""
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
    model.setdefault("sigma", 1)
    return simulate_answers(plan, random_state=seed, **model)


def survey_of(rows, **reading):
    """Read rows of (participant, options, choice)."""
    table = pd.DataFrame(rows, columns=["participant", "options", "choice"])
    return cl.Survey.from_responses(table, **reading)


def verdicts(runs, **settings):
    """Count the rejections of the population, of its worst block, and within people."""
    rejections = np.zeros(3, int)
    for seed in range(runs):
        survey = cl.Survey.from_responses(study(seed, **settings))
        test = goodness_of_fit(survey, draws=199, random_state=0)
        rejections += [test.rejected, test.p_bonferroni <= 0.05, test.within.rejected]
    return rejections


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_small_bias_in_each_block_does_not_add_up():
    """With three answers to each question, plain sign flips reject nearly always."""
    plan = design_survey(range(200), answers=3, per_participant=200, random_state=0)
    rejections = 0
    for seed in range(40):
        survey = cl.Survey.from_responses(simulate_answers(plan, random_state=seed))
        rejections += goodness_of_fit(survey, draws=199, random_state=0).rejected
    assert rejections <= 6


def test_the_correction_for_many_blocks_holds_with_few_flips():
    """Each of 40 blocks has one degree of freedom, so its statistic has a long tail."""
    rng = np.random.default_rng(0)
    blocks = sparse.eye_array(40, format="csr")
    accused = 0
    for _ in range(500):
        own = rng.normal(size=(40, 50))
        misfits = Misfits(
            by_cell=sparse.csr_array(own),
            by_slot=np.zeros((0, 50)),
            project=lambda by_cell, _: by_cell,
            observed=own.sum(axis=1),
            weights=blocks,
        )
        accused += flip_test(misfits, 39, rng).block_p_adjusted.min() <= 0.05
    assert accused <= stats.binom.ppf(0.995, 500, 0.05)


@pytest.mark.parametrize("rare", [10, 16, 24])
def test_a_rare_item_that_a_small_group_never_chose_is_no_strong_evidence(rare):
    """Each person gives one answer twice, so Fisher's test on the people applies."""
    choices = ["a"] * rare + ["b"] * (210 - rare) + ["c"] * 20 + ["b"] * 25 + ["d"] * 5
    table = pd.DataFrame(
        {
            "participant": range(260),
            "options": ["a|b|c"] * 230 + ["a|b|d"] * 30,
            "choice": choices,
        }
    )
    survey = cl.Survey.from_responses(pd.concat([table, table]))
    test = goodness_of_fit(survey, random_state=0)
    fisher = stats.fisher_exact([[rare, 210 - rare], [0, 25]]).pvalue
    assert test.method == "population"
    assert min(test.p_value, test.p_bonferroni) >= fisher / 2


@pytest.mark.slow
def test_a_violation_is_found_at_both_levels():
    assert (verdicts(40, sigma_p=0.3) >= 28).all()


def test_the_fit_with_slots_is_a_conditional_logit():
    answers = study(0, first_slot=0.4)
    slots = goodness_of_fit(cl.Survey.from_responses(answers), random_state=0).slots
    long = answers.explode("options").reset_index()
    place = long.groupby("index").cumcount() + 1
    size = place.groupby(long["index"]).transform("max")
    dummies = {}
    for options, slot in slots.effects.index:
        dummies[f"slot {slot} of {options}"] = (size == options) & (place == slot)
    long = long.assign(chosen=long["options"] == long["choice"], **dummies)
    roles = {
        "set_id": "index",
        "item": "options",
        "chosen": "chosen",
        "person": "participant",
    }
    names = list(dummies)
    choices = cl.Choices.from_long(long, features=names, **roles)
    logit = cl.choice.MNL(constants=True).fit(choices)
    assert_allclose(slots.effects["effect"], logit.coef_[names], atol=1e-3)
    std_error = logit.std_error_[names] * np.sqrt(40 / 39)
    assert_allclose(slots.effects["std_error"], std_error, rtol=0.01)
    assert slots.found
    assert "slot 1" in repr(slots)


def test_own_residuals_against_enumeration():
    """2,000 people give the same four answers, which can be dealt in few other ways."""
    shown = ["ab", "abc", "ac", "bc"]
    picks = "aacb"
    rows = []
    for who, question in product(range(2000), range(4)):
        rows.append((who, list(shown[question]), picks[question]))
    fit = PopulationFit(survey_of(rows, screen_order=False))

    def is_possible(deal):
        return all(pick in options for pick, options in zip(deal, shown, strict=True))

    deals = set(filter(is_possible, permutations(picks)))
    exact = []
    for question, options in enumerate(shown):
        for item in options:
            mean = np.mean([deal[question] == item for deal in deals])
            exact.append((picks[question] == item) - mean)
    found = own_misfits(fit, np.random.default_rng(0)).observed / 2000
    assert_allclose(found, exact, atol=0.04)


def test_people_who_merely_differ_are_told_from_context():
    """Half have the odds 8:1:8 and half 1:8:1, so c takes from those who like a."""
    rng = np.random.default_rng(0)
    tastes = np.array([[8, 1, 8], [1, 8, 1]])
    rows = []
    for who, options, _ in product(range(200), [list("ab"), list("abc")], range(5)):
        odds = tastes[who % 2, : len(options)]
        shown = list(rng.permutation(options))
        rows.append((who, shown, rng.choice(options, p=odds / odds.sum())))
    test = goodness_of_fit(survey_of(rows), random_state=0)
    assert test.rejected
    assert not test.within.rejected
    assert "merely differ" in test.describe()
    assert test.worst()["pattern"].tolist() == ["c draws from a"]


def test_a_slot_bias_is_never_context():
    answers = study(0, 100, 1, 20, fixed_order=True, first_slot=0.6)
    for participant in ("participant", None):
        survey = cl.Survey.from_responses(answers, participant=participant)
        test = goodness_of_fit(survey, random_state=0)
        assert test.slots.found
        assert test.p_value > 0.01
        assert "The test allows for that" in test.describe()
        assert posterior(survey, random_state=0).summary.loc["sigma_p", "mean"] < 0.08
    blind = cl.Survey.from_responses(answers, screen_order=False)
    assert goodness_of_fit(blind, random_state=0).p_value < 0.001
    assert posterior(blind, random_state=0).summary.loc["sigma_p", "mean"] > 0.12


def test_an_order_that_could_explain_everything_is_not_testable():
    rng = np.random.default_rng(0)
    asked = product(range(30), [list("abc"), list("bad")])
    survey = survey_of([(who, options, rng.choice(options)) for who, options in asked])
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
    assert alone.rejected
    assert alone.blocks["responses"].sum() == 150
    assert "one participant" in alone.describe()
    survey = cl.Survey.from_responses(study(0, people=6, repeats=50, sigma_p=2))
    six = goodness_of_fit(survey, random_state=0)
    assert 1 / 32 <= six.p_value < 0.05


def test_copies_of_an_answer_add_no_evidence():
    once = study(0, 60, 1, 10, sigma_p=0.3)
    single_survey = cl.Survey.from_responses(once)
    copied_survey = cl.Survey.from_responses(pd.concat([once] * 5))
    single = posterior(single_survey, random_state=0)
    copied = posterior(copied_survey, random_state=0)
    assert copied.design_effect == pytest.approx(5 * single.design_effect, rel=0.02)
    assert_allclose(
        copied.summary[["mean", "sd"]], single.summary[["mean", "sd"]], rtol=0.1
    )
    single_z = homogeneity(single_survey, random_state=0).participants["z"]
    copied_z = homogeneity(copied_survey, random_state=0).participants["z"]
    assert_allclose(single_z, copied_z, atol=1e-6)


def test_independent_repeats_count_in_full():
    survey = cl.Survey.from_responses(study(0, targets=10))
    _, design_effect = effective_counts(survey)
    assert design_effect == pytest.approx(1, abs=0.07)


def test_repeating_oneself_is_not_differing_from_others():
    rejections = 0
    for seed in range(60):
        answers = study(seed, 20, stickiness=0.8).sample(frac=0.8, random_state=0)
        survey = cl.Survey.from_responses(answers)
        rejections += homogeneity(survey, draws=199, random_state=0).p_value <= 0.05
    assert rejections <= 8


def test_the_report_of_a_within_subject_study():
    answers = study(0, targets=5, sigma_p=0.4, stickiness=0.5)
    result = report(cl.Survey.from_responses(answers), random_state=0)
    assert result.bayes_factor.log10 > 1
    assert result.homogeneity.set_aside == 0
    assert "Within people, IIA is rejected" in result.describe()
    assert "draws from" in result.describe()
    assert "all 4,000 answers" in result.methods
    assert f"{result.test.draws:,} random" in result.methods
    assert "design effect" in result.methods


@pytest.mark.slow
def test_a_within_subject_plan_and_its_power():
    plan = design_survey(range(30), 6, answers=10, repeats=2, random_state=0)
    assert set(plan.groupby(["participant", "target"]).size()) == {10}
    assert set(plan.groupby("target")["participant"].nunique()) == {10}
    assert plan.groupby("participant").size().max() == 20
    settings = {"targets": 2, "answers": 20, "runs": 60, "random_state": 0}
    fresh = power(0.3, repeats=4, stickiness=0, sigma=1, **settings)
    stuck = power(0.3, repeats=4, stickiness=1, sigma=1, **settings)
    assert fresh.total == 800
    assert fresh.power > stuck.power + 0.3
    only_tastes = power(0, repeats=2, sigma_taste=2, test="within", **settings)
    assert only_tastes.power < 0.15


def test_blocks_from_several_columns():
    answers = study(0, targets=2)
    answers["cohort"] = answers["participant"] % 2
    answers["wave"] = answers.index % 2
    survey = cl.Survey.from_responses(answers, block=["cohort", "wave"])
    assert set(survey.blocks) == set(product([0, 1], [0, 1], set(answers["target"])))


def test_odd_one_out_is_a_choice_among_pairs():
    """A fixed similarity for each pair breaks IIA over items, but not over pairs."""
    rng = np.random.default_rng(0)
    similarity = np.triu(rng.normal(0, 1.5, (6, 6)))
    shown = np.array([rng.permutation(6)[:3] for _ in range(3000)])
    left = (similarity + similarity.T)[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    odd = shown[np.arange(3000), (left + rng.gumbel(size=left.shape)).argmax(1)]
    table = pd.DataFrame({"options": shown.tolist(), "choice": odd})
    pairs = cl.Survey.from_responses(table, task="odd_one_out")
    assert len(pairs.items) == 15
    assert goodness_of_fit(pairs, random_state=0).p_value > 0.01
    single_items = cl.Survey.from_responses(table)
    assert goodness_of_fit(single_items, random_state=0).p_value < 0.001


def test_a_ranking_is_a_run_of_choices():
    table = pd.DataFrame(
        {"options": ["a|b|c|d", "a|b|c|d"], "order": ["c|a|d|b", "c|b"]}
    )
    survey = cl.Survey.from_responses(table, ranking="order")
    cells = survey.to_frame().query("count > 0")
    picked = cells[["question", "item", "count"]].to_numpy().tolist()
    assert picked == [[0, "c", 2], [1, "a", 1], [1, "b", 1], [2, "d", 1]]
    assert survey.take([0], "trial").n_responses == 3
    assert survey.take([1], "trial").n_responses == 2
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
    ours = cl.Survey.from_triplets(triplets)
    theirs = cl.Survey.from_responses(table)
    assert (ours.n_responses, ours.n_questions) == (500, theirs.n_questions)
    assert_allclose(
        goodness_of_fit(ours, "asymptotic").statistic,
        goodness_of_fit(theirs, "asymptotic").statistic,
    )
    with pytest.raises(cl.DataError, match="twice in row 1"):
        cl.Survey.from_triplets([[0, 1, 2], [0, 1, 1]])


@pytest.mark.parametrize("by", ["participant", "trial", "question", "block"])
def test_the_parts_of_a_split_are_the_surveys_of_their_rows(by):
    answers = study(0, targets=4, first_slot=0.5)
    parts = cl.Survey.from_responses(answers).split(0.5, 0.5, by=by, random_state=0)
    rows = np.concatenate([part.trial for part in parts])
    assert sorted(rows) == list(range(len(answers)))
    for part in parts:
        ours = PopulationFit(part)
        theirs = PopulationFit(cl.Survey.from_responses(answers.iloc[part.trial]))
        assert_allclose(np.sort(ours.expected), np.sort(theirs.expected), atol=0.01)
        assert_allclose(ours.slots.effects, theirs.slots.effects, atol=1e-3)


def test_counts_split_by_question():
    survey = cl.iia.simulate_survey(10, random_state=0)
    parts = survey.split(0.8, 0.2, random_state=0)
    assert [part.n_questions for part in parts] == [40, 10]
    with pytest.raises(cl.DataError, match="by='question'"):
        survey.split(0.5, 0.5, by="participant")


def test_a_verdict_on_pairs_does_not_speak_of_company():
    survey = cl.iia.simulate_survey(
        5, 200, sigma=0.5, sigma_p=1, design=["ab", "bc", "ac"], random_state=0
    )
    words = report(survey, random_state=0).describe()
    assert "Bradley-Terry" in words
    assert "which others are shown" not in words
    assert "their company" not in words


def test_a_p_value_that_one_block_limits_is_a_bound():
    survey = cl.iia.simulate_survey(1, 200, sigma=0.5, sigma_p=2, random_state=0)
    test = goodness_of_fit(survey, draws=499, random_state=0)
    assert "p ≤ 0.002" in test.describe()
    assert test.draws == 499
    milder = replace(survey, count=survey.count // 40 + 9)
    assert "p = " in goodness_of_fit(milder, random_state=0).describe()


@pytest.mark.slow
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
        assert test.p_value < 0.01
        assert test.blocks["responses"].sum() == survey.n_responses
        if within is None:
            assert test.within is None
        else:
            assert test.within.rejected == within


@pytest.mark.slow
def test_the_papers_homogeneity_check_takes_a_survey_with_a_slot_bias():
    plan = design_survey(range(99), 8, random_state=0)
    answers = simulate_answers(plan, sigma=1, first_slot=1.0, random_state=0)
    survey = cl.Survey.from_responses(answers)
    assert homogeneity(survey, "ppc", random_state=0).p_value > 0.01
