"""The other logits and the rankers, against published values and plain objectives."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import softmax
from torch.autograd.functional import hessian, jacobian

import choicelit as cl
from choicelit.choice import (
    MNL,
    AdaRank,
    ContextLogit,
    MixedMNL,
    NestedLogit,
    PriceQuality,
    RankNet,
    SVMRank,
    evaluate,
)


def check_maximum(model, each_unit):
    """Check a model's estimates and covariance with derivatives from torch.

    `each_unit` maps coefficients to the log-likelihood of each person or set.
    """

    def total(theta):
        return each_unit(theta).sum()

    theta = torch.tensor(model.coef_.to_numpy())
    assert model.log_likelihood_ == pytest.approx(total(theta).item())

    scores = jacobian(each_unit, theta, vectorize=True).numpy()
    inverse = np.linalg.inv(-hessian(total, theta).numpy())
    newton_step = inverse @ scores.sum(axis=0)
    assert np.abs(newton_step / np.sqrt(np.diag(inverse))).max() < 1e-3

    expected = inverse
    if model.covariance_type_ != "hessian":
        expected = inverse @ scores.T @ scores @ inverse
    assert_allclose(model.covariance_, expected, rtol=1e-3, atol=1e-7)


def features_of(table):
    """The price and quality, as a tensor of shape (sets, 3, 2)."""
    return torch.tensor(table[["price", "quality"]].to_numpy()).view(-1, 3, 2)


def choices_of(table):
    """The choices, as a 0/1 tensor of shape (sets, 3)."""
    return torch.tensor(table["chosen"].to_numpy(float)).view(-1, 3)


def test_the_nested_logit_on_swissmetro():
    data = cl.datasets.load("swissmetro").select(["time", "cost"])
    purpose = cl.datasets.load_table("swissmetro")["PURPOSE"][data.set_ids]
    data = data.take(purpose.isin([1, 3]).to_numpy())
    model = NestedLogit({"old": ["TRAIN", "CAR"]}, constants=True, reference="SM")
    model.fit(data)

    assert model.log_likelihood_ == pytest.approx(-5236.900, abs=1e-3)
    assert_allclose(100 * model.coef_[:2], [-0.898716, -0.856701], rtol=2e-4)
    assert_allclose(1 / model.coef_["lambda[old]"], 2.05386, rtol=2e-4)
    assert evaluate(model, data)["nll"] * len(data) == pytest.approx(5236.900, abs=1e-3)


@pytest.mark.filterwarnings("ignore:The λ of nest")
@pytest.mark.parametrize("covariance", ["hessian", "robust"])
def test_the_nested_logit_and_its_errors(table, long, covariance):
    x = features_of(table)
    y = choices_of(table)

    def each_set(theta):
        utility = x @ theta[:2]
        scale = theta[2]
        alone = utility[:, 1]
        nested = utility[:, [0, 2]] / scale
        log_sum = nested.logsumexp(1)
        nested_log_odds = nested + (scale - 1) * log_sum[:, None]
        chosen_log_odds = y[:, 1] * alone + (y[:, [0, 2]] * nested_log_odds).sum(1)
        return chosen_log_odds - torch.logaddexp(scale * log_sum, alone)

    model = NestedLogit({"ac": ["a", "c"]}, covariance=covariance).fit(long(table))
    check_maximum(model, each_set)


def test_nests_that_cannot_be_estimated_are_named(table, long):
    data = long(table)
    with pytest.raises(cl.DataError, match="no item 'd'"):
        NestedLogit({"x": ["a", "d"]}).fit(data)
    with pytest.raises(ValueError, match="one nest only"):
        NestedLogit({"x": ["a", "b"], "y": ["b", "c"]}).fit(data)
    with pytest.raises(cl.DataError, match="inside and outside"):
        NestedLogit({"all": list("abc")}).fit(data)
    with pytest.warns(cl.DataWarning, match="never has two items"):
        alone = NestedLogit({"x": ["a"]}).fit(data)
    plain = MNL().fit(data)
    assert_allclose(alone.predict_proba(data), plain.predict_proba(data), atol=1e-7)

    # Whoever chooses within the nest takes the cheaper item, without fail.
    is_b = table["item"] == "b"
    lowest = table["price"].mask(is_b).groupby(table["task"]).transform("min")
    is_cheaper = (table["price"] == lowest).astype(int)
    took_b = table["chosen"].where(is_b, 0).groupby(table["task"]).transform("max")
    table["chosen"] = table["chosen"].where(took_b == 1, is_cheaper)
    with pytest.warns(cl.DataWarning, match="runs off to 0"):
        NestedLogit({"ac": ["a", "c"]}).fit(long(table, features=["price"]))


def test_the_context_logit_and_its_errors(table, long):
    x = features_of(table)
    y = choices_of(table)

    def each_set(theta):
        context = x.mean(1) - x.mean((0, 1))
        taste = theta[:2] + context @ theta[2:].view(2, 2).T
        utility = (x * taste[:, None]).sum(2)
        return (y * utility.log_softmax(1)).sum(1)

    data = long(table)
    model = ContextLogit(prior=0, covariance="robust").fit(data)
    check_maximum(model, each_set)
    assert evaluate(model, data)["nll"] * 600 == pytest.approx(-model.log_likelihood_)


def test_the_context_logit_shrinks_noise_and_keeps_a_trait(table, long):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(1800, 6)))
    noisy = long(table.join(noise), features=["price", "quality", *range(6)])
    train, test = noisy.split(0.5, 0.5, random_state=0)

    def loss(model):
        return evaluate(model.fit(train), test)["nll"]

    plain = loss(MNL())
    assert loss(ContextLogit()) < plain + 0.01 < loss(ContextLogit(prior=0)) - 0.05

    table["z"] = table["task"] % 2
    table.loc[table["z"] == 1, "quality"] *= -1
    data = long(table, features=["price", "quality", "z"])
    model = ContextLogit(context=["z"]).fit(data)
    assert model.coef_["quality × mean(z)"] == pytest.approx(-1.4, abs=0.3)
    assert model.notes_["z"] == "context only"


@pytest.fixture
def panel(table):
    """Sixty people with ten sets each. A third of them like high prices."""
    who = table["task"] // 10
    taste = np.where(who % 3 == 0, 1, -1.5)
    noise = np.random.default_rng(2).gumbel(size=1800)
    utility = taste * table["price"] + table["quality"] + noise
    best = utility.groupby(table["task"]).transform("max")
    return table.assign(who=who, chosen=utility == best)


@pytest.mark.parametrize("covariance", ["hessian", "cluster"])
def test_a_person_keeps_one_class(panel, long, covariance):
    x = features_of(panel)
    y = choices_of(panel)

    def each_person(theta):
        betas = theta[:4].view(2, 2)
        log_shares = torch.stack([0 * theta[4], theta[4]]).log_softmax(0)
        log_p = (x @ betas.T).log_softmax(1)
        by_class = (y[..., None] * log_p).view(60, 30, 2).sum(1)
        return (by_class + log_shares).logsumexp(1)

    data = long(panel.sample(frac=1, random_state=0), person="who")
    model = MixedMNL(2, prior=0, covariance=covariance, random_state=0).fit(data)
    check_maximum(model, each_person)
    assert_allclose(model.shares_, [2 / 3, 1 / 3], atol=0.02)
    true_class = np.where(np.arange(60) % 3 == 0, 2, 1)
    assert (model.membership(data).idxmax(axis=1) == true_class).all()

    betas = model.coef_.to_numpy()[:4].reshape(2, 2)
    mixed = softmax(x.numpy() @ betas.T, axis=1) @ model.shares_.to_numpy()
    assert_allclose(model.predict_proba(data).sort_index(), mixed.ravel())


def test_one_class_is_the_logit_and_weights_count_people(panel, long):
    data = long(panel)
    assert_allclose(MixedMNL(1).fit(data).coef_, MNL().fit(data).coef_, rtol=1e-6)

    counts_twice = panel["who"] < 20
    twins = panel[counts_twice].copy()
    twins["who"] += 60
    twins["task"] += 600
    with_twins = long(pd.concat([panel, twins]), person="who")
    panel["w"] = np.where(counts_twice, 2, 1)
    with_weights = long(panel, person="who", weight="w")

    model = MixedMNL(2, prior=0, covariance="hessian", random_state=0)
    weighted = model.fit(with_weights).summary()
    repeated = model.fit(with_twins).summary()
    assert_allclose(weighted, repeated, rtol=1e-4, atol=1e-9)


def test_svmrank_minimises_the_hinge_loss(table, long):
    x = features_of(table).numpy()
    chosen = choices_of(table).numpy() == 1
    gaps = (x[chosen][:, None] - x).reshape(-1, 2)
    spread = np.sqrt((gaps**2).mean(axis=0))
    pairs = gaps[~chosen.ravel()] / spread

    def loss(weights):
        hinge = np.maximum(0, 1 - pairs @ weights)
        return weights @ weights / 2 + 10 / 600 * hinge.sum()

    best = optimize.minimize(loss, [0, 0], method="Nelder-Mead").x / spread
    coef = SVMRank(C=10).fit(long(table)).coef_
    assert coef["price"] < 0
    assert coef["price"] / coef["quality"] == pytest.approx(best[0] / best[1], rel=0.01)


def test_adarank_beats_each_feature_and_price_quality_is_the_best_one(table, long):
    data = long(table)
    single = PriceQuality("price", "quality").fit(data)
    single_mrr = evaluate(single, data)["mrr"]
    price_rank = table.groupby("task")["price"].rank()[table["chosen"] == 1]
    assert single_mrr == pytest.approx((1 / price_rank).mean())
    assert single.coef_["quality"] == 0

    logit = MNL().fit(data.select(["price"]))
    assert single.coef_["price"] == pytest.approx(logit.coef_["price"], rel=1e-3)
    assert evaluate(AdaRank().fit(data), data)["mrr"] > single_mrr + 0.02

    # It never turns the ranking round, even if what it takes for a price attracts.
    assert PriceQuality(price="quality").fit(data).coef_["quality"] < 0


def test_ranknet_is_trained_on_pairs(table, long):
    data = long(table)
    model = RankNet(random_state=0).fit(data, data)
    scores = model.row_log_proba(data).reshape(-1, 3) / model.strength_
    chosen = choices_of(table).numpy() == 1
    pair_losses = np.logaddexp(0, scores - scores[chosen][:, None])[~chosen]
    assert model.history_.min() == pytest.approx(pair_losses.mean(), abs=1e-5)
    assert evaluate(model, data)["nll"] < evaluate(MNL().fit(data), data)["nll"] + 0.01


def test_interactions_are_the_columns_that_one_would_make_by_hand(table, long):
    table["income"] = table["task"] % 7
    table["town"] = np.where(table["task"] % 2, "north", "south")
    data = long(table, features=["price", "quality", "income", "town"])
    model = MNL(interactions=["income", ("town", "price"), ("quality", "b")]).fit(data)

    made = {
        "income × b": table["income"].where(table["item"] == "b", 0),
        "income × c": table["income"].where(table["item"] == "c", 0),
        "quality × b": table["quality"].where(table["item"] == "b", 0),
        "town[south] × price": table["price"].where(table["town"] == "south", 0),
    }
    by_hand = long(table.assign(**made), features=["price", "quality", *made])
    pd.testing.assert_frame_equal(model.summary(), MNL().fit(by_hand).summary())

    with pytest.raises(cl.DataError, match="no feature or item 'z'"):
        MNL(interactions=[("income", "z")]).fit(data)
    with pytest.raises(cl.DataError, match="needs a price that is a number"):
        model.willingness_to_pay("town")
    with pytest.raises(cl.DataError, match="Give data"):
        model.willingness_to_pay()
    slope = model.coef_["price"] + model.coef_["town[south] × price"] / 2
    worth = model.willingness_to_pay(data=data).loc["quality", "wtp"]
    assert worth == pytest.approx(-model.coef_["quality"] / slope)


def test_willingness_to_pay_ends_where_a_wald_test_rejects(table, long):
    model = MNL().fit(long(table))
    row = model.willingness_to_pay(level=0.9).loc["quality"]
    assert row["low"] < 0.7 < row["high"]
    assert row["wtp"] == pytest.approx(-model.coef_["quality"] / model.coef_["price"])
    for end in row[["low", "high"]]:
        contrast = [end, 1]
        std_error = np.sqrt(contrast @ model.covariance_ @ contrast)
        z = abs(contrast @ model.coef_) / std_error
        assert z == pytest.approx(stats.norm.ppf(0.95))

    table["price"] = np.random.default_rng(0).normal(size=1800)
    row = MNL().fit(long(table)).willingness_to_pay().loc["quality"]
    assert row[["low", "high"]].tolist() == [-np.inf, np.inf]


@pytest.mark.parametrize(
    "model",
    [NestedLogit({"ab": ["a", "b"]}), MixedMNL(2, random_state=0), ContextLogit()],
    ids=["nested", "mixed", "context"],
)
@pytest.mark.filterwarnings("ignore:The λ of nest")
def test_the_other_logits_cope_with_awkward_columns(table, long, model):
    clean = model.fit(long(table)).predict_proba(long(table))
    moved = table.assign(price=table["price"] * 1e5, quality=table["quality"] + 2000)
    assert_allclose(model.fit(long(moved)).predict_proba(long(moved)), clean, atol=1e-4)

    column_by_warning = {
        "linearly dependent": 2 * table["price"],
        "separated by 'z'": table["chosen"].where(table["task"] < 9, 0),
    }
    for said, z in column_by_warning.items():
        data = long(table.assign(z=z), features=["price", "quality", "z"])
        with pytest.warns(cl.DataWarning, match=said):
            model.fit(data)
        assert np.isfinite(model.row_log_proba(data)).all()
        assert (model.notes_ != "").any()
