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
from choicelit.iia.bayes import inference as bayes
from choicelit.iia.bayes.arrays import Chains, Layout, diagnose
from choicelit.iia.bayes.sampler import Sampler
from choicelit.iia.luce import Graph

RAGGED = {"design": ("abcde", "ab", "bcd", "xy", "xyz"), "answers": (40, 8, 15, 3, 60)}


def draws(post, name):
    return post.idata.posterior[name].to_numpy().ravel()


@pytest.mark.parametrize(
    ("model", "sigma_p", "perturb_widest"),
    [("additive", 0, True), ("additive", 0.6, False), ("iia", 0.3, True)],
)
def test_the_block_sampler_agrees_with_pymc(model, sigma_p, perturb_widest):
    survey = simulate_survey(8, sigma_p=sigma_p, **RAGGED, random_state=0)
    settings = {"perturb_widest": perturb_widest, "random_state": 0}
    ours, theirs = (
        posterior(survey, model, draws=5000, **settings),
        posterior(survey, model, engine="pymc", **settings),
    )
    error = np.hypot(
        *(post.summary["sd"] / np.sqrt(post.summary["ess"]) for post in (ours, theirs))
    )
    assert ((ours.summary["mean"] - theirs.summary["mean"]).abs() < 4 * error).all()
    assert_allclose(ours.summary["sd"], theirs.summary["sd"], rtol=0.1)
    for name, dim in {"p": "cell", "score": "item"}.items():
        a, b = (post.idata.latent[name] for post in (ours, theirs))
        assert a.dims == b.dims == ("chain", "draw", dim)
        sd = b.std(("chain", "draw"))
        assert (
            abs(a.mean(("chain", "draw")) - b.mean(("chain", "draw"))) < 0.2 * sd
        ).all()
        assert np.median(a.std(("chain", "draw")) / sd) == pytest.approx(1, abs=0.05)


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
    rng, priors, ranks = np.random.default_rng(0), (1.5, 0.4), []
    for _ in range(400):
        sigma, sigma_p = np.abs(rng.normal(0, priors))
        survey = simulate_survey(
            **design, sigma=sigma, sigma_p=sigma_p, perturb_first=True, random_state=rng
        )
        sampler = Sampler(
            Graph.of(survey), np.ones(survey.n_questions, bool), priors, rng
        )
        ranks.append(
            (
                sampler.run(sampler.start(1, int)[0], 1000, 1000)[0] < [sigma, sigma_p]
            ).mean(0)
        )
    for rank in np.transpose(ranks):
        assert stats.kstest(rank, "uniform").pvalue > 0.002
        assert (
            stats.kstest(np.abs(2 * rank - 1), "uniform").pvalue > 0.002
        )  # too narrow, or too wide


@pytest.mark.parametrize("wins", [(30, 10), (21, 19), (39, 2)])
def test_the_posterior_and_the_bayes_factor_match_quadrature(wins):
    """Two questions about one pair, with 40 answers each. Their log-odds are jointly normal given σ and σp."""
    counts = [wins[0], 40 - wins[0], wins[1], 40 - wins[1]]
    survey = cl.Survey.from_counts(
        pd.DataFrame({"question": [1, 1, 2, 2], "item": list("abab"), "count": counts})
    )
    odds, sigma, sigma_p = (
        np.linspace(-12, 12, 1201),
        np.arange(0.025, 9, 0.05),
        np.arange(0.0125, 5, 0.025),
    )

    def spread(sd):
        weight = stats.norm.pdf(odds[:, None] - odds, scale=np.sqrt(2) * sd)
        return weight / weight.sum(0)

    each = np.exp([w * log_expit(odds) + (40 - w) * log_expit(-odds) for w in wins])
    given_gap = np.array(
        [each.prod(0)] + [(each @ spread(sd)).prod(0) for sd in sigma_p]
    )
    prior = stats.norm.pdf(
        odds[:, None], scale=np.sqrt(2) * sigma
    ) @ stats.halfnorm.pdf(sigma, scale=2)
    likelihood = given_gap @ prior
    mass = likelihood[1:] / likelihood[0] * stats.halfnorm.pdf(sigma_p) * 0.025
    post = posterior(survey, draws=5000, random_state=0)
    assert post.summary.loc["sigma_p", "mean"] == pytest.approx(
        np.average(sigma_p, weights=mass), rel=0.04
    )
    factor = bayes_factor(post, random_state=0)
    assert factor.log10 == pytest.approx(
        np.log10(mass.sum()), abs=4 * factor.error + 0.01
    )


def test_the_bayes_factor_matches_the_density_at_zero():
    """The Savage–Dickey ratio, on a survey whose chains do visit 0."""
    post = posterior(
        simulate_survey(30, sigma_p=0.15, random_state=2), draws=10_000, random_state=0
    )
    ratio = stats.halfnorm.pdf(0) / (np.mean(draws(post, "sigma_p") < 0.015) / 0.015)
    assert bayes_factor(post, random_state=0).value == pytest.approx(ratio, rel=0.2)


def test_overwhelming_evidence_does_not_overflow():
    post = posterior(
        simulate_survey(50, 1000, sigma_p=1, random_state=0), random_state=0
    )
    factor = bayes_factor(post, random_state=0)
    assert factor.value == np.inf and "10^" in repr(factor)


def test_unconverged_chains_are_never_returned(monkeypatch):
    survey = simulate_survey(
        8, 2, sigma=0.05, sigma_p=3, perturb_first=True, random_state=0
    )
    assert (posterior(survey, draws=250, random_state=0).summary["ess"] >= 400).all()
    monkeypatch.setitem(bayes._MOST_EFFORT, "blocks", 1)
    with pytest.raises(cl.ConvergenceError, match="effective draws"):
        posterior(survey, draws=250, random_state=0)


def test_one_stuck_cell_or_one_divergence_is_a_fault():
    rng = np.random.default_rng(0)
    scalars, p = {"x": rng.normal(size=(4, 1000))}, rng.uniform(0.4, 0.5, (4, 100, 500))
    assert not diagnose(Chains(scalars, {"p": (("cell",), p)}))[1]
    assert "diverged" in diagnose(Chains(scalars, {"p": (("cell",), p)}, 1))[1]
    p[0, :, 7] += 0.1
    assert "one option" in diagnose(Chains(scalars, {"p": (("cell",), p)}))[1]


def test_draws_are_labelled_in_the_surveys_order():
    counts = (
        simulate_survey(6, 2000, sigma=1, random_state=0)
        .to_frame()
        .sample(frac=1, random_state=0)
    )
    survey = cl.Survey.from_counts(counts)
    latent = posterior(survey, "iia", random_state=0).idata.latent.mean(
        ("chain", "draw")
    )
    assert_allclose(latent["p"], counts["count"] / 2000, atol=0.04)
    assert latent["cell_item"].values.tolist() == counts["item"].tolist()
    score = (
        latent["score"].to_dataframe().set_index(["item_block", "item_name"])["score"]
    )
    weight = np.exp(
        score[
            list(zip(counts["target"].astype(str), counts["item"], strict=True))
        ].to_numpy()
    )
    assert_allclose(
        weight / np.bincount(survey.question, weight)[survey.question],
        latent["p"],
        atol=0.02,
    )


def test_only_a_single_widest_question_is_spared():
    def spared(design):
        return (
            ~Layout.build(simulate_survey(2, design=design), False, (2, 1)).perturbed
        ).tolist()

    assert spared(("ab", "abc", "bc")) == [False, True, False] * 2
    assert spared(("abc", "abd")) == [False] * 4


def test_a_users_model_is_sampled():
    """With scores of 0 and b in every question, the posterior of b is one-dimensional."""

    def first_option(cells):
        from choicelit.iia.models import pm

        return pm.Normal("bonus", 0, 1) * (cells.item == 0)

    survey = simulate_survey(1, 25, design=("ab", "ab"), random_state=0)
    grid, wins = np.linspace(-6, 6, 2001), survey.count[::2].sum()
    density = wins * log_expit(grid) + (50 - wins) * log_expit(-grid) - grid**2 / 2
    mean = posterior(survey, first_option, random_state=0).summary.loc["bonus", "mean"]
    assert mean == pytest.approx(grid @ np.exp(density - logsumexp(density)), abs=0.04)


def test_the_multiplicative_model_recovers_its_size():
    survey = simulate_survey(25, 60, sigma_m=0.3, perturb_first=True, random_state=0)
    row = posterior(survey, "multiplicative", draws=500, random_state=0).summary.loc[
        "sigma_m"
    ]
    assert 0.15 < row["low"] < 0.3 < row["high"] < 0.5


def test_the_check_matches_a_binomial_tail():
    post = posterior(simulate_survey(4, random_state=1), "iia", random_state=0)
    first = np.unique(post.survey.block[post.survey.question], return_index=True)[1]
    check = posterior_predictive_check(
        post, lambda survey, p: survey.count[first], random_state=0
    )
    tails = stats.binom.sf(
        post.survey.count[first] - 1, 30, post.idata.latent["p"][..., first]
    ).mean((0, 1))
    assert_allclose(check.blocks["p_value"], tails, atol=0.03)


def test_a_check_at_its_floor_is_a_bound():
    post = posterior(simulate_survey(sigma_p=1, random_state=0), "iia", random_state=0)
    assert "p ≤ 0.00025" in repr(posterior_predictive_check(post, random_state=0))


def test_what_cannot_be_tested_has_no_effect_size():
    survey = simulate_survey(5, design=["abc"], random_state=0)
    with pytest.raises(cl.DataError, match="Not testable"):
        posterior(survey)
    with pytest.warns(cl.DataWarning, match="Not testable"):
        assert np.isnan(
            posterior_predictive_check(posterior(survey, "iia", random_state=0)).p_value
        )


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


@pytest.mark.parametrize(
    ("name", "perturb_widest", "sigma", "sigma_p", "p"),
    [("handcrafted", True, 2.1, 0.29, 0.041), ("randomized", False, 1.6, 0.21, 0.0056)],
)
def test_the_papers_estimates(dataset, name, perturb_widest, sigma, sigma_p, p):
    survey = dataset(f"similarity_{name}")
    mean = posterior(survey, perturb_widest=perturb_widest, random_state=0).summary[
        "mean"
    ]
    assert_allclose(mean, [sigma, sigma_p], rtol=0.04)
    fits = (
        posterior(survey, "iia", draws=3000, random_state=seed) for seed in range(3)
    )
    ours = [
        posterior_predictive_check(fit, random_state=seed).p_value
        for seed, fit in enumerate(fits)
    ]
    assert np.mean(ours) == pytest.approx(p, abs=4 * np.sqrt(p / 12_000))


def test_single_answers_against_importance_sampling():
    """The posterior means, from a million draws of the prior weighted by their likelihood."""
    design = [(0, 1, 2), (0, 1), (1, 2)] * 4
    picks = [0, 0, 1, 0, 0, 1, 0, 0, 2, 1, 0, 1]
    rows = [
        (q, item, int(item == picks[q]))
        for q, options in enumerate(design)
        for item in options
    ]
    survey = cl.Survey.from_counts(
        pd.DataFrame(rows, columns=["question", "item", "count"])
    )
    rng = np.random.default_rng(0)
    scales = np.abs(rng.normal(size=(2, 10**6))) * [[2], [1]]
    scores = scales[0] * rng.normal(size=(3, 10**6))
    weight = np.ones(10**6)
    for options, pick in zip(design, picks, strict=True):
        odds = np.exp(
            scores[list(options)] + scales[1] * rng.normal(size=(len(options), 10**6))
        )
        weight *= odds[options.index(pick)] / odds.sum(0)
    found = cl.iia.posterior(survey, draws=20_000, random_state=0).summary["mean"]
    np.testing.assert_allclose(found, scales @ weight / weight.sum(), atol=0.025)


def test_scores_carried_one_by_one_give_the_same_posterior(monkeypatch):
    survey = cl.iia.simulate_survey(6, sigma_p=0.5, perturb_first=True, random_state=0)
    together = cl.iia.posterior(survey, draws=20_000, random_state=0).summary
    monkeypatch.setattr("choicelit.iia.bayes.sampler._WIDEST", 0)
    apart = cl.iia.posterior(survey, draws=20_000, random_state=1).summary
    error = np.hypot(
        *(table["sd"] / np.sqrt(table["ess"]) for table in (together, apart))
    )
    assert ((together["mean"] - apart["mean"]).abs() < 4 * error).all()


def test_pymc_chains_start_apart(monkeypatch):
    import pymc as pm

    starts = []
    sample = pm.sample

    def watched(*arguments, **options):
        trace = sample(*arguments, **options)
        starts.append(float(options["initvals"]["sigma_log__"]))
        return trace

    monkeypatch.setattr(pm, "sample", watched)
    cl.iia.posterior(
        cl.iia.simulate_survey(4, random_state=0), "iia", engine="pymc", random_state=0
    )
    assert len(set(starts)) == len(starts) >= 4
