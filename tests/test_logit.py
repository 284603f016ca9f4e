"""The reference values were computed with mlogit, xlogit or statsmodels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import choicelit as cl
from choicelit.choice import MNL


def rebuilt(frame, features, **roles):
    return cl.Choices.from_long(
        frame, set_id="set_id", item="item", chosen="chosen", features=features, **roles
    )


def test_travelmode():
    frame = (
        cl.datasets.load("travelmode")
        .to_frame()
        .assign(income=lambda t: t["hinc"] * (t["item"] == "air"))
    )
    model = MNL(constants=True, reference="car").fit(
        rebuilt(frame, ["gc", "ttme", "income"])
    )
    assert model.log_likelihood_ == pytest.approx(-199.1283687, abs=1e-6)
    assert_allclose(
        model.coef_,
        [-0.0155015, -0.0961246, 0.013287, 5.20743, 3.16319, 3.86904],
        rtol=1e-5,
    )
    assert_allclose(
        model.std_error_[["gc", "ttme", "constant[air]"]],
        [0.004408, 0.010440, 0.77906],
        rtol=5e-5,
    )


@pytest.mark.parametrize(
    ("covariance", "error"),
    [("hessian", 0.056883), ("robust", 0.104254), ("auto", 0.237727)],
)
def test_swissmetro(covariance, error):
    frame = cl.datasets.load("swissmetro").to_frame()
    frame = frame[
        cl.datasets.load_table("swissmetro")["PURPOSE"]
        .isin([1, 3])[frame["set_id"]]
        .to_numpy()
    ]
    frame[["time", "cost"]] /= 100
    data = rebuilt(frame, ["time", "cost"], person="person")
    model = MNL(constants=True, reference="SM", covariance=covariance).fit(data)
    assert len(data) == 6768 and model.log_likelihood_ == pytest.approx(
        -5331.252, abs=1e-3
    )
    assert_allclose(model.coef_, [-1.27786, -1.08379, -0.154632, -0.701187], rtol=1e-5)
    assert model.std_error_["time"] == pytest.approx(error, abs=2e-6)


def test_modecanada_and_electricity():
    model = MNL().fit(
        rebuilt(
            cl.datasets.load("modecanada").to_frame(),
            ["cost", "freq", "ovt", "ivt", "alt"],
        )
    )
    assert model.log_likelihood_ == pytest.approx(-2784.600289, abs=1e-5)
    assert_allclose(
        model.coef_[:4], [-0.0508126, 0.085055, -0.0354143, -0.00884635], rtol=1e-5
    )
    model = MNL().fit(cl.datasets.load("electricity"))
    assert model.log_likelihood_ == pytest.approx(-4958.649119, abs=1e-5)
    assert_allclose(
        model.coef_,
        [-0.625228, -0.108299, 1.44224, 0.995504, -5.46276, -5.84003],
        rtol=1e-5,
    )


@pytest.mark.parametrize("rare", [False, True])
def test_large_data_agree_with_scikit_learn(rare):
    """Pairs are a logistic regression. `rare` adds a feature that the pilot fit never sees."""
    rng, n = np.random.default_rng(0), 50_000
    X = rng.normal(size=(n, 2, 3))
    if rare:
        X[np.arange(n) % 1000 != 1, :, 2] = 0
    first = (X[:, 0] - X[:, 1]) @ [1, -2, 0.5] + rng.logistic(size=n) > 0
    frame = pd.DataFrame(X.reshape(-1, 3)).assign(
        set_id=np.arange(2 * n) // 2,
        item=[0, 1] * n,
        chosen=np.c_[first, ~first].ravel(),
    )
    model, gap = MNL().fit(rebuilt(frame, [0, 1, 2])), X[:, 0] - X[:, 1]
    peer = LogisticRegression(
        C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-12
    ).fit(gap, first)
    assert_allclose(model.coef_, peer.coef_[0], rtol=1e-7)
    assert_allclose(
        model.covariance_,
        np.linalg.inv(gap.T * peer.predict_proba(gap).prod(1) @ gap),
        rtol=1e-3,
        atol=1e-8,
    )


@pytest.mark.parametrize(("factor", "shift"), [(1e5, 0), (1e-6, 2000), (1, 1.7e9)])
def test_units_and_row_order_do_not_matter(table, long, factor, shift):
    clean = MNL().fit(long(table))
    changed = table.assign(
        price=table["price"] * factor, quality=table["quality"] + shift
    ).sample(frac=1, random_state=0)
    model = MNL().fit(long(changed))
    assert_allclose(model.coef_ * [factor, 1], clean.coef_, rtol=1e-6)
    assert_allclose(model.summary()["z"], clean.summary()["z"], rtol=1e-6)


def test_weights(table, long):
    table["w"] = table["task"] % 3
    copies = pd.concat([table[table["w"] > k].assign(copy=k) for k in (0, 1)])
    weighted, repeated = (
        MNL(covariance="hessian").fit(long(table, weight="w")),
        MNL().fit(long(copies, set_id=["copy", "task"])),
    )
    assert_allclose(weighted.summary(), repeated.summary(), rtol=1e-4, atol=1e-12)
    assert_allclose(
        cl.choice.evaluate(weighted, long(table, weight="w")),
        cl.choice.evaluate(weighted, long(copies, set_id=["copy", "task"])),
    )
    errors = [
        MNL().fit(long(table.assign(w=table["w"] * scale), weight="w")).std_error_
        for scale in (1, 1500)
    ]
    assert_allclose(*errors)  # by default, inflating the weights buys no certainty


def fit_with(z, table, long, said):
    data = long(table.assign(z=z), features=["price", "quality", "z"])
    with pytest.warns(cl.DataWarning, match=said):
        model = MNL().fit(data)
    assert np.isfinite(model.predict_proba(data)).all()
    return model


def test_a_feature_that_is_constant_in_each_set(table, long):
    model = fit_with(table["task"] * 0.1, table, long, "Unidentified: 'z'.*interact")
    assert_allclose(
        model.summary().iloc[:2, :2], MNL().fit(long(table)).summary().iloc[:, :2]
    )
    assert np.isnan(model.coef_["z"])


def test_collinear_features(table, long):
    model = fit_with(
        2 * table["price"] + table["task"],
        table,
        long,
        "'z' and 'price' are linearly dependent",
    )
    assert model.std_error_.isna().tolist() == [True, False, True]


def test_separation(table, long):
    model = fit_with(
        table["chosen"] * (table["task"] < 4), table, long, "separated by 'z'"
    )
    assert model.notes_.tolist() == ["", "", "unbounded"]
    assert (
        fit_with(table["chosen"], table, long, "separated by 'z'").notes_ == "unbounded"
    ).all()
    fit_with(
        table["price"] + table["chosen"] * (table["task"] < 40),
        table,
        long,
        "combination of 'price', 'z'",
    )
    assert (
        MNL(ridge=0.01).fit(long(table.assign(price=table["chosen"]))).coef_["price"]
        < 10
    )


def test_an_outlier_is_not_mistaken_for_separation(table, long):
    row = table.index[table["chosen"] == 0][0]
    model = MNL().fit(
        long(table.assign(price=table["price"].mask(table.index == row, 999_999)))
    )
    assert_allclose(model.coef_, MNL().fit(long(table.drop(row))).coef_, rtol=1e-6)


def test_probabilities_and_measures_by_hand(table, long):
    model = MNL().fit(long(table))
    p = softmax(
        (table[["price", "quality"]] @ model.coef_).to_numpy().reshape(-1, 3), axis=1
    )
    taken = p.ravel()[table["chosen"] == 1]
    rank = (p >= taken[:, None]).sum(1)
    assert_allclose(model.predict_proba(long(table)), p.ravel())
    assert model.predict(long(table)).tolist() == ["abc"[k] for k in p.argmax(1)]
    assert_allclose(
        cl.choice.evaluate(model, long(table)),
        [-np.log(taken).mean(), (rank == 1).mean(), 1, (1 / rank).mean()],
    )


def test_ties_earn_no_credit(table, long):
    tied = pd.DataFrame(
        {
            "task": 0,
            "item": range(10),
            "price": 1.0,
            "quality": 1.0,
            "chosen": [1] + [0] * 9,
        }
    )
    scores = cl.choice.evaluate(MNL().fit(long(table)), long(tied))
    assert_allclose(scores, [np.log(10), 0.1, 0.5, np.mean(1 / np.arange(1, 11))])


def test_too_many_levels_are_refused(long):
    frame = pd.DataFrame(
        {"task": np.arange(6000) // 2, "item": range(6000), "chosen": [0, 1] * 3000}
    )
    with pytest.raises(cl.DataError, match="the item has 6,000 levels"):
        MNL(constants=True).fit(long(frame, features=[]))
