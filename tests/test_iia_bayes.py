"""The posterior, the Bayes factor and the predictive check."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import log_expit, logsumexp

import choicelit as cl
from choicelit.iia import (
    bayes_factor,
    posterior,
    posterior_predictive_check,
    simulate_survey,
)
from choicelit.iia.bayes import approximations, inference
from choicelit.iia.bayes.arrays import Layout
from choicelit.iia.bayes.draws import Chains, Latent, diagnose, summarise
from choicelit.iia.bayes.sampler import Sampler
from choicelit.iia.luce import Graph

RAGGED = {"design": ("abcde", "ab", "bcd", "xy", "xyz"), "answers": (40, 8, 15, 3, 60)}


def draws(post, name):
    return post.idata.posterior[name].to_numpy().ravel()


def assert_same_means(first, second):
    """Two posteriors' means are within four Monte Carlo standard errors."""
    errors = [
        post.summary["sd"] / np.sqrt(post.summary["ess"]) for post in (first, second)
    ]
    gaps = (first.summary["mean"] - second.summary["mean"]).abs()
    assert (gaps < 4 * np.hypot(*errors)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "sigma_p", "perturb_widest"),
    [("additive", 0, True), ("additive", 0.6, False), ("iia", 0.3, True)],
)
def test_the_block_sampler_agrees_with_pymc(model, sigma_p, perturb_widest):
    survey = simulate_survey(8, sigma_p=sigma_p, **RAGGED, random_state=0)
    settings = {"perturb_widest": perturb_widest, "random_state": 0}
    ours = posterior(survey, model, draws=5000, **settings)
    theirs = posterior(survey, model, engine="pymc", **settings)
    assert_same_means(ours, theirs)
    assert_allclose(ours.summary["sd"], theirs.summary["sd"], rtol=0.1)
    over = ("chain", "draw")
    for name, dim in {"p": "cell", "score": "item"}.items():
        our_draws = ours.idata.latent[name]
        their_draws = theirs.idata.latent[name]
        assert our_draws.dims == their_draws.dims == (*over, dim)
        sd = their_draws.std(over)
        assert (abs(our_draws.mean(over) - their_draws.mean(over)) < 0.2 * sd).all()
        assert np.median(our_draws.std(over) / sd) == pytest.approx(1, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    "design",
    [
        {"blocks": 6, "answers": 20},
        {"blocks": 4, **RAGGED},
        {
            "blocks": 1,
            "answers": 12,
            "design": [(k, (k + 1) % 45, (k + 7) % 45) for k in range(45)],
        },
    ],
    ids=["leave one out", "ragged", "one large block"],
)
def test_simulation_based_calibration(design):
    """If the truth is drawn from the prior, its rank among the draws is uniform."""
    rng = np.random.default_rng(0)
    priors = (1.5, 0.4)
    ranks = []
    for _ in range(400):
        sigma, sigma_p = np.abs(rng.normal(0, priors))
        survey = simulate_survey(
            **design, sigma=sigma, sigma_p=sigma_p, perturb_first=True, random_state=rng
        )
        perturbed = np.ones(survey.n_questions, bool)
        sampler = Sampler(Graph.of(survey), perturbed, priors, rng)
        chain = sampler.start(effort=1)[0]
        scales = sampler.run(chain, 1000, thin=1000).scales
        ranks.append((scales < [sigma, sigma_p]).mean(0))
    for rank in np.transpose(ranks):
        assert stats.kstest(rank, "uniform").pvalue > 0.002
        folded = np.abs(2 * rank - 1)  # shows a posterior that is too narrow or wide
        assert stats.kstest(folded, "uniform").pvalue > 0.002


@pytest.mark.slow
@pytest.mark.parametrize("wins", [(30, 10), (21, 19), (39, 2)])
def test_the_posterior_and_the_bayes_factor_match_quadrature(wins):
    """Two questions about one pair, with 40 answers each.

    Their log-odds are jointly normal given σ and σp.
    """
    counts = [wins[0], 40 - wins[0], wins[1], 40 - wins[1]]
    survey = cl.Survey.from_counts(
        pd.DataFrame({"question": [1, 1, 2, 2], "item": list("abab"), "count": counts})
    )
    odds = np.linspace(-12, 12, 1201)
    sigma = np.arange(0.025, 9, 0.05)
    sigma_p = np.arange(0.0125, 5, 0.025)

    def spread(sd):
        weight = stats.norm.pdf(odds[:, None] - odds, scale=np.sqrt(2) * sd)
        return weight / weight.sum(0)

    by_question = np.exp(
        [won * log_expit(odds) + (40 - won) * log_expit(-odds) for won in wins]
    )
    gap_given_sigma = stats.norm.pdf(odds[:, None], scale=np.sqrt(2) * sigma)
    gap_prior = gap_given_sigma @ stats.halfnorm.pdf(sigma, scale=2)
    under_iia = by_question.prod(0) @ gap_prior
    given_gap = np.array([(by_question @ spread(sd)).prod(0) for sd in sigma_p])
    mass = given_gap @ gap_prior / under_iia * stats.halfnorm.pdf(sigma_p) * 0.025

    post = posterior(survey, draws=5000, random_state=0)
    mean = np.average(sigma_p, weights=mass)
    assert post.summary.loc["sigma_p", "mean"] == pytest.approx(mean, rel=0.04)
    factor = bayes_factor(post, random_state=0)
    tolerance = 4 * factor.std_error + 0.01
    assert factor.log10 == pytest.approx(np.log10(mass.sum()), abs=tolerance)


def test_the_bayes_factor_matches_the_density_at_zero():
    """The Savage–Dickey ratio, on a survey whose chains do visit 0."""
    survey = simulate_survey(30, sigma_p=0.15, random_state=2)
    post = posterior(survey, draws=10_000, random_state=0)
    density_at_zero = np.mean(draws(post, "sigma_p") < 0.015) / 0.015
    ratio = stats.halfnorm.pdf(0) / density_at_zero
    assert bayes_factor(post, random_state=0).value == pytest.approx(ratio, rel=0.2)


def test_overwhelming_evidence_does_not_overflow():
    survey = simulate_survey(50, 1000, sigma_p=1, random_state=0)
    factor = bayes_factor(posterior(survey, random_state=0), random_state=0)
    assert factor.value == np.inf
    assert "10^" in repr(factor)


def test_unconverged_chains_are_never_returned(monkeypatch):
    survey = simulate_survey(
        8, 2, sigma=0.05, sigma_p=3, perturb_first=True, random_state=0
    )
    assert (posterior(survey, draws=250, random_state=0).summary["ess"] >= 400).all()
    monkeypatch.setitem(inference._MOST_EFFORT, "blocks", 1)
    with pytest.raises(cl.ConvergenceError, match="effective draws"):
        posterior(survey, draws=250, random_state=0)


def test_one_stuck_cell_or_one_divergence_is_a_fault():
    rng = np.random.default_rng(0)
    scalars = {"x": rng.normal(size=(4, 1000))}
    p = rng.uniform(0.4, 0.5, (4, 100, 500))

    def fault(divergences=0):
        chains = Chains(scalars, {"p": Latent(("cell",), p)}, divergences)
        return diagnose(chains, summarise(chains))

    assert not fault()
    assert "diverged" in fault(divergences=1)
    p[0, :, 7] += 0.1
    assert "one option" in fault()


def test_draws_are_labelled_in_the_surveys_order():
    in_order = simulate_survey(6, 2000, sigma=1, random_state=0).to_frame()
    counts = in_order.sample(frac=1, random_state=0)
    survey = cl.Survey.from_counts(counts)
    post = posterior(survey, "iia", random_state=0)
    latent = post.idata.latent.mean(("chain", "draw"))
    assert_allclose(latent["p"], counts["count"] / 2000, atol=0.04)
    assert latent["cell_item"].values.tolist() == counts["item"].tolist()

    items = latent["score"].to_dataframe().set_index(["item_block", "item_name"])
    labels = list(zip(counts["target"].astype(str), counts["item"], strict=True))
    weight = np.exp(items["score"][labels].to_numpy())
    total = np.bincount(survey.question, weight)[survey.question]
    assert_allclose(weight / total, latent["p"], atol=0.02)


def test_only_a_single_widest_question_is_spared():
    def spared(design):
        survey = simulate_survey(2, design=design)
        layout = Layout.build(survey, perturb_widest=False, priors=(2, 1))
        return (~layout.perturbed).tolist()

    assert spared(("ab", "abc", "bc")) == [False, True, False] * 2
    assert spared(("abc", "abd")) == [False] * 4


def test_a_users_model_is_sampled():
    """With scores of 0 and b in every question, the posterior has one dimension."""

    def first_option(cells):
        from choicelit.iia.models import pm

        return pm.Normal("bonus", 0, 1) * (cells.item == 0)

    survey = simulate_survey(1, 25, design=("ab", "ab"), random_state=0)
    grid = np.linspace(-6, 6, 2001)
    wins = survey.count[::2].sum()
    density = wins * log_expit(grid) + (50 - wins) * log_expit(-grid) - grid**2 / 2
    mean = posterior(survey, first_option, random_state=0).summary.loc["bonus", "mean"]
    assert mean == pytest.approx(grid @ np.exp(density - logsumexp(density)), abs=0.04)


@pytest.mark.slow
def test_the_multiplicative_model_recovers_its_size():
    survey = simulate_survey(25, 60, sigma_m=0.3, perturb_first=True, random_state=0)
    post = posterior(survey, "multiplicative", draws=500, random_state=0)
    row = post.summary.loc["sigma_m"]
    assert 0.15 < row["low"] < 0.3 < row["high"] < 0.5


def test_the_check_matches_a_binomial_tail():
    post = posterior(simulate_survey(4, random_state=1), "iia", random_state=0)
    first = np.unique(post.survey.block[post.survey.question], return_index=True)[1]
    check = posterior_predictive_check(
        post, lambda survey, p: survey.count[first], random_state=0
    )
    p = post.idata.latent["p"][..., first]
    tails = stats.binom.sf(post.survey.count[first] - 1, 30, p)
    assert_allclose(check.blocks["p_value"], tails.mean((0, 1)), atol=0.03)


def test_a_check_at_its_floor_is_a_bound():
    post = posterior(simulate_survey(sigma_p=1, random_state=0), "iia", random_state=0)
    assert "p ≤ 0.00025" in repr(posterior_predictive_check(post, random_state=0))


def test_what_cannot_be_tested_has_no_effect_size():
    survey = simulate_survey(5, design=["abc"], random_state=0)
    with pytest.raises(cl.DataError, match="Not testable"):
        posterior(survey)
    post = posterior(survey, "iia", random_state=0)
    with pytest.warns(cl.DataWarning, match="Not testable"):
        check = posterior_predictive_check(post)
    assert np.isnan(check.p_value)


@pytest.mark.parametrize(
    ("blocks", "settings", "said"),
    [
        (2, {"model": "nested"}, "model must"),
        (2, {"model": "multiplicative", "engine": "blocks"}, "engine must"),
        (2, {"priors": (2, 0)}, "positive"),
        (2000, {"engine": "pymc"}, "takes 20,000"),
    ],
)
def test_refusals(blocks, settings, said):
    with pytest.raises(ValueError, match=said):
        posterior(simulate_survey(blocks, random_state=0), **settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "perturb_widest", "sigma", "sigma_p", "p"),
    [("handcrafted", True, 2.1, 0.29, 0.041), ("randomized", False, 1.6, 0.21, 0.0056)],
)
def test_the_papers_estimates(dataset, name, perturb_widest, sigma, sigma_p, p):
    survey = dataset(f"similarity_{name}")
    post = posterior(survey, perturb_widest=perturb_widest, random_state=0)
    assert_allclose(post.summary["mean"], [sigma, sigma_p], rtol=0.04)
    ours = []
    for seed in range(3):
        post = posterior(survey, "iia", draws=3000, random_state=seed)
        ours.append(posterior_predictive_check(post, random_state=seed).p_value)
    assert np.mean(ours) == pytest.approx(p, abs=4 * np.sqrt(p / 12_000))


@pytest.mark.slow
def test_single_answers_against_importance_sampling():
    """The posterior means, from a million prior draws weighted by their likelihood."""
    design = [(0, 1, 2), (0, 1), (1, 2)] * 4
    picks = [0, 0, 1, 0, 0, 1, 0, 0, 2, 1, 0, 1]
    rows = []
    for question, options in enumerate(design):
        rows += [(question, item, int(item == picks[question])) for item in options]
    survey = cl.Survey.from_counts(
        pd.DataFrame(rows, columns=["question", "item", "count"])
    )
    rng = np.random.default_rng(0)
    scales = np.abs(rng.normal(size=(2, 10**6))) * [[2], [1]]
    scores = scales[0] * rng.normal(size=(3, 10**6))
    weight = np.ones(10**6)
    for options, pick in zip(design, picks, strict=True):
        noise = scales[1] * rng.normal(size=(len(options), 10**6))
        odds = np.exp(scores[list(options)] + noise)
        weight *= odds[options.index(pick)] / odds.sum(0)
    found = posterior(survey, draws=20_000, random_state=0).summary["mean"]
    assert_allclose(found, scales @ weight / weight.sum(), atol=0.025)


def test_scores_carried_one_by_one_give_the_same_posterior(monkeypatch):
    survey = simulate_survey(6, sigma_p=0.5, perturb_first=True, random_state=0)
    together = posterior(survey, draws=20_000, random_state=0)
    monkeypatch.setattr(approximations, "_WIDEST", 0)
    apart = posterior(survey, draws=20_000, random_state=1)
    assert_same_means(together, apart)


@pytest.mark.slow
def test_pymc_chains_start_apart(monkeypatch):
    import pymc as pm

    starts = []
    sample = pm.sample

    def watched(*arguments, **options):
        trace = sample(*arguments, **options)
        starts.append(float(options["initvals"]["sigma_log__"]))
        return trace

    monkeypatch.setattr(pm, "sample", watched)
    survey = simulate_survey(4, random_state=0)
    posterior(survey, "iia", engine="pymc", random_state=0)
    assert len(set(starts)) == len(starts) >= 4
