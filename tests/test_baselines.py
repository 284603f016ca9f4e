"""The other logits and the rankers, against published values and against their objectives written plainly."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from scipy import optimize, stats
from scipy.special import softmax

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
    """`each_unit` maps coefficients to the log-likelihood of each person or set. torch supplies the derivatives."""
    theta = torch.tensor(model.coef_.to_numpy())
    scores = torch.autograd.functional.jacobian(
        each_unit, theta, vectorize=True
    ).numpy()
    inverse = np.linalg.inv(
        -torch.autograd.functional.hessian(lambda t: each_unit(t).sum(), theta).numpy()
    )
    assert model.log_likelihood_ == pytest.approx(each_unit(theta).sum().item())
    assert np.abs(inverse @ scores.sum(0) / np.sqrt(np.diag(inverse))).max() < 1e-3
    expected = (
        inverse
        if model.covariance_type_ == "hessian"
        else inverse @ scores.T @ scores @ inverse
    )
    assert_allclose(model.covariance_, expected, rtol=1e-3, atol=1e-7)


def arrays(table):
    return torch.tensor(table[["price", "quality"]].to_numpy()).view(
        -1, 3, 2
    ), torch.tensor(table["chosen"].to_numpy(float)).view(-1, 3)


def test_the_nested_logit_on_swissmetro():
    data = cl.datasets.load("swissmetro").select(["time", "cost"])
    data = data.take(
        cl.datasets.load_table("swissmetro")["PURPOSE"]
        .isin([1, 3])[data.set_ids]
        .to_numpy()
    )
    model = NestedLogit({"old": ["TRAIN", "CAR"]}, constants=True, reference="SM").fit(
        data
    )
    assert model.log_likelihood_ == pytest.approx(-5236.900, abs=1e-3)
    assert_allclose(
        [*100 * model.coef_[:2], 1 / model.coef_["lambda[old]"]],
        [-0.898716, -0.856701, 2.05386],
        rtol=2e-4,
    )
    assert evaluate(model, data)["nll"] * len(data) == pytest.approx(5236.900, abs=1e-3)


@pytest.mark.filterwarnings("ignore:The λ of nest")
@pytest.mark.parametrize("covariance", ["hessian", "robust"])
def test_the_nested_logit_and_its_errors(table, long, covariance):
    x, y = arrays(table)

    def each_set(theta):
        v, scale = x @ theta[:2], theta[2]
        inclusive = (v[:, [0, 2]] / scale).logsumexp(1)
        top = torch.logaddexp(scale * inclusive, v[:, 1])
        return (
            y[:, 1] * v[:, 1]
            + (y * (v / scale + (scale - 1) * inclusive[:, None]))[:, [0, 2]].sum(1)
            - top
        )

    check_maximum(
        NestedLogit({"ac": ["a", "c"]}, covariance=covariance).fit(long(table)),
        each_set,
    )


def test_nests_that_cannot_be_estimated_are_named(table, long):
    with pytest.raises(cl.DataError, match="no item 'd'"):
        NestedLogit({"x": ["a", "d"]}).fit(long(table))
    with pytest.raises(ValueError, match="one nest only"):
        NestedLogit({"x": ["a", "b"], "y": ["b", "c"]}).fit(long(table))
    with pytest.raises(cl.DataError, match="inside and outside"):
        NestedLogit({"all": list("abc")}).fit(long(table))
    with pytest.warns(cl.DataWarning, match="never has two items"):
        alone = NestedLogit({"x": ["a"]}).fit(long(table))
    assert_allclose(
        alone.predict_proba(long(table)),
        MNL().fit(long(table)).predict_proba(long(table)),
        atol=1e-7,
    )
    cheaper = table["price"] == table["price"].where(table["item"] != "b").groupby(
        table["task"]
    ).transform("min")
    picked_b = (
        (table["chosen"] * (table["item"] == "b"))
        .groupby(table["task"])
        .transform("max")
    )
    with pytest.warns(cl.DataWarning, match="runs off to 0"):
        NestedLogit({"ac": ["a", "c"]}).fit(
            long(
                table.assign(chosen=table["chosen"].where(picked_b == 1, 1 * cheaper)),
                features=["price"],
            )
        )


def test_the_context_logit_and_its_errors(table, long):
    x, y = arrays(table)

    def each_set(theta):
        taste = theta[:2] + (x.mean(1) - x.mean((0, 1))) @ theta[2:].view(2, 2).T
        return (y * (x * taste[:, None]).sum(2).log_softmax(1)).sum(1)

    model = ContextLogit(prior=0, covariance="robust").fit(long(table))
    check_maximum(model, each_set)
    assert evaluate(model, long(table))["nll"] * 600 == pytest.approx(
        -model.log_likelihood_
    )


def test_the_context_logit_shrinks_noise_and_keeps_a_trait(table, long):
    rng = np.random.default_rng(1)
    noisy = table.join(pd.DataFrame(rng.normal(size=(1800, 6))))
    train, test = long(noisy, features=["price", "quality", *range(6)]).split(
        0.5, 0.5, random_state=0
    )
    loss = [
        evaluate(model.fit(train), test)["nll"]
        for model in (MNL(), ContextLogit(), ContextLogit(prior=0))
    ]
    assert loss[1] < loss[0] + 0.01 < loss[2] - 0.05
    flips = table["task"] % 2
    data = long(
        table.assign(z=flips, quality=table["quality"] * (1 - 2 * flips)),
        features=["price", "quality", "z"],
    )
    model = ContextLogit(context=["z"]).fit(data)
    assert (
        model.coef_["quality × mean(z)"] == pytest.approx(-1.4, abs=0.3)
        and model.notes_["z"] == "context only"
    )


@pytest.fixture
def panel(table):
    """Sixty people with ten sets each. A third of them like high prices."""
    who = table["task"] // 10
    utility = (
        np.where(who % 3 == 0, 1, -1.5) * table["price"]
        + table["quality"]
        + np.random.default_rng(2).gumbel(size=1800)
    )
    return table.assign(
        who=who, chosen=utility == utility.groupby(table["task"]).transform("max")
    )


@pytest.mark.parametrize("covariance", ["hessian", "cluster"])
def test_a_person_keeps_one_class(panel, long, covariance):
    (x, y), data = (
        arrays(panel),
        long(panel.sample(frac=1, random_state=0), person="who"),
    )

    def each_person(theta):
        by_class = (
            (y[..., None] * (x @ theta[:4].view(2, 2).T).log_softmax(1))
            .view(60, 30, 2)
            .sum(1)
        )
        return (
            by_class + torch.stack([0 * theta[4], theta[4]]).log_softmax(0)
        ).logsumexp(1)

    model = MixedMNL(2, prior=0, covariance=covariance, random_state=0).fit(data)
    check_maximum(model, each_person)
    assert_allclose(model.shares_, [2 / 3, 1 / 3], atol=0.02)
    assert (model.membership(data).idxmax(axis=1) == 1 + (np.arange(60) % 3 == 0)).all()
    mixed = (
        softmax(x.numpy() @ model.coef_.to_numpy()[:4].reshape(2, 2).T, axis=1)
        @ model.shares_.to_numpy()
    )
    assert_allclose(model.predict_proba(data).sort_index(), mixed.ravel())


def test_one_class_is_the_logit_and_weights_count_people(panel, long):
    assert_allclose(
        MixedMNL(1).fit(long(panel)).coef_, MNL().fit(long(panel)).coef_, rtol=1e-6
    )
    twice = pd.concat(
        [
            panel,
            panel[panel["who"] < 20].assign(
                who=lambda t: t["who"] + 60, task=lambda t: t["task"] + 600
            ),
        ]
    )
    weighted = long(panel.assign(w=1 + (panel["who"] < 20)), person="who", weight="w")
    fits = [
        MixedMNL(2, prior=0, covariance="hessian", random_state=0).fit(data)
        for data in (weighted, long(twice, person="who"))
    ]
    assert_allclose(fits[0].summary(), fits[1].summary(), rtol=1e-4, atol=1e-9)


def test_svmrank_minimises_the_hinge_loss(table, long):
    x, y = (part.numpy() for part in arrays(table))
    gaps = (x[y == 1][:, None] - x).reshape(-1, 2)
    spread = np.sqrt((gaps**2).mean(0))
    pairs = gaps[y.ravel() == 0] / spread
    best = (
        optimize.minimize(
            lambda b: b @ b / 2 + 10 / 600 * np.maximum(0, 1 - pairs @ b).sum(),
            [0, 0],
            method="Nelder-Mead",
        ).x
        / spread
    )
    coef = SVMRank(C=10).fit(long(table)).coef_
    assert coef["price"] < 0 and coef["price"] / coef["quality"] == pytest.approx(
        best[0] / best[1], rel=0.01
    )


def test_adarank_beats_each_feature_and_price_quality_is_the_best_one(table, long):
    data, ranks = (
        long(table),
        table.groupby("task")["price"].rank()[table["chosen"] == 1],
    )
    single = PriceQuality("price", "quality").fit(data)
    assert (
        evaluate(single, data)["mrr"] == pytest.approx((1 / ranks).mean())
        and single.coef_["quality"] == 0
    )
    assert single.coef_["price"] == pytest.approx(
        MNL().fit(data.select(["price"])).coef_["price"], rel=1e-3
    )
    assert (
        evaluate(AdaRank().fit(data), data)["mrr"]
        > evaluate(single, data)["mrr"] + 0.02
    )
    assert (
        PriceQuality("quality").fit(data).coef_["quality"] < 0
    )  # it never turns the ranking round


def test_ranknet_is_trained_on_pairs(table, long):
    data = long(table)
    model = RankNet(random_state=0).fit(data, data)
    scores, y = (
        model.row_log_proba(data).reshape(-1, 3) / model.strength_,
        arrays(table)[1].numpy() == 1,
    )
    assert model.history_.min() == pytest.approx(
        np.logaddexp(0, scores - scores[y][:, None])[~y].mean(), abs=1e-5
    )
    assert evaluate(model, data)["nll"] < evaluate(MNL().fit(data), data)["nll"] + 0.01


def test_interactions_are_the_columns_that_one_would_make_by_hand(table, long):
    table = table.assign(
        income=table["task"] % 7, town=np.where(table["task"] % 2, "north", "south")
    )
    data = long(table, features=["price", "quality", "income", "town"])
    model = MNL(interactions=["income", ("town", "price"), ("quality", "b")]).fit(data)
    made = {
        f"income × {item}": table["income"] * (table["item"] == item) for item in "bc"
    }
    made |= {
        "quality × b": table["quality"] * (table["item"] == "b"),
        "town[south] × price": table["price"] * (table["town"] == "south"),
    }
    pd.testing.assert_frame_equal(
        model.summary(),
        MNL()
        .fit(long(table.assign(**made), features=["price", "quality", *made]))
        .summary(),
    )
    with pytest.raises(cl.DataError, match="no feature or item 'z'"):
        MNL(interactions=[("income", "z")]).fit(data)
    with pytest.raises(cl.DataError, match="needs a price that is a number"):
        model.willingness_to_pay("town")
    with pytest.raises(cl.DataError, match="Give data"):
        model.willingness_to_pay()
    slope = model.coef_["price"] + model.coef_["town[south] × price"] / 2
    assert model.willingness_to_pay(data=data).loc["quality", "wtp"] == pytest.approx(
        -model.coef_["quality"] / slope
    )


def test_willingness_to_pay_ends_where_a_wald_test_rejects(table, long):
    model = MNL().fit(long(table))
    row = model.willingness_to_pay(level=0.9).loc["quality"]
    assert row["low"] < 0.7 < row["high"] and row["wtp"] == pytest.approx(
        -model.coef_["quality"] / model.coef_["price"]
    )
    for end in row[["low", "high"]]:
        assert abs([end, 1] @ model.coef_) / np.sqrt(
            [end, 1] @ model.covariance_ @ [end, 1]
        ) == pytest.approx(stats.norm.ppf(0.95))
    noise = MNL().fit(
        long(table.assign(price=np.random.default_rng(0).normal(size=1800)))
    )
    assert noise.willingness_to_pay().loc["quality", ["low", "high"]].tolist() == [
        -np.inf,
        np.inf,
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda: NestedLogit({"ab": ["a", "b"]}),
        lambda: MixedMNL(2, random_state=0),
        ContextLogit,
    ],
)
@pytest.mark.filterwarnings("ignore:The λ of nest")
def test_the_other_logits_cope_with_awkward_columns(table, long, make):
    clean = make().fit(long(table)).predict_proba(long(table))
    moved = long(
        table.assign(price=table["price"] * 1e5, quality=table["quality"] + 2000)
    )
    assert_allclose(make().fit(moved).predict_proba(moved), clean, atol=1e-4)
    for z, said in (
        (2 * table["price"], "linearly dependent"),
        (table["chosen"] * (table["task"] < 9), "separated by 'z'"),
    ):
        data = long(table.assign(z=z), features=["price", "quality", "z"])
        with pytest.warns(cl.DataWarning, match=said):
            model = make().fit(data)
        assert (
            np.isfinite(model.row_log_proba(data)).all() and (model.notes_ != "").any()
        )
