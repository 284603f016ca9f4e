"""The multinomial logit. Reference values are from mlogit, xlogit or statsmodels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import choicelit as cl
from choicelit.choice import MNL, evaluate


def rebuilt(frame, features, **roles):
    """Build sets from a table that has the columns of `Choices.to_frame`."""
    return cl.Choices.from_long(
        frame, set_id="set_id", item="item", chosen="chosen", features=features, **roles
    )


def test_travelmode():
    frame = cl.datasets.load("travelmode").to_frame()
    frame["income"] = frame["hinc"].where(frame["item"] == "air", 0)
    data = rebuilt(frame, ["gc", "ttme", "income"])
    model = MNL(constants=True, reference="car").fit(data)

    assert model.log_likelihood_ == pytest.approx(-199.1283687, abs=1e-6)
    coef = [-0.0155015, -0.0961246, 0.013287, 5.20743, 3.16319, 3.86904]
    assert_allclose(model.coef_, coef, rtol=1e-5)
    errors = model.std_error_[["gc", "ttme", "constant[air]"]]
    assert_allclose(errors, [0.004408, 0.010440, 0.77906], rtol=5e-5)


@pytest.mark.parametrize(
    ("covariance", "error"),
    [("hessian", 0.056883), ("robust", 0.104254), ("auto", 0.237727)],
)
def test_swissmetro(covariance, error):
    frame = cl.datasets.load("swissmetro").to_frame()
    frame[["time", "cost"]] /= 100
    purpose = frame["set_id"].map(cl.datasets.load_table("swissmetro")["PURPOSE"])
    data = rebuilt(frame[purpose.isin([1, 3])], ["time", "cost"], person="person")
    model = MNL(constants=True, reference="SM", covariance=covariance).fit(data)

    assert len(data) == 6768
    assert model.log_likelihood_ == pytest.approx(-5331.252, abs=1e-3)
    assert_allclose(model.coef_, [-1.27786, -1.08379, -0.154632, -0.701187], rtol=1e-5)
    assert model.std_error_["time"] == pytest.approx(error, abs=2e-6)


def test_modecanada_and_electricity():
    frame = cl.datasets.load("modecanada").to_frame()
    model = MNL().fit(rebuilt(frame, ["cost", "freq", "ovt", "ivt", "alt"]))
    assert model.log_likelihood_ == pytest.approx(-2784.600289, abs=1e-5)
    coef = [-0.0508126, 0.085055, -0.0354143, -0.00884635]
    assert_allclose(model.coef_[:4], coef, rtol=1e-5)

    model = MNL().fit(cl.datasets.load("electricity"))
    assert model.log_likelihood_ == pytest.approx(-4958.649119, abs=1e-5)
    coef = [-0.625228, -0.108299, 1.44224, 0.995504, -5.46276, -5.84003]
    assert_allclose(model.coef_, coef, rtol=1e-5)


@pytest.mark.parametrize("rare", [False, True])
def test_large_data_agree_with_scikit_learn(rare):
    """Pairs are a logistic regression. The pilot fit never sees a `rare` feature."""
    n_sets = 50_000
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_sets, 2, 3))
    if rare:
        X[np.arange(n_sets) % 1000 != 1, :, 2] = 0
    gap = X[:, 0] - X[:, 1]
    took_first = gap @ [1, -2, 0.5] + rng.logistic(size=n_sets) > 0
    frame = pd.DataFrame(X.reshape(-1, 3))
    frame["set_id"] = np.arange(2 * n_sets) // 2
    frame["item"] = [0, 1] * n_sets
    frame["chosen"] = np.column_stack([took_first, ~took_first]).ravel()
    model = MNL().fit(rebuilt(frame, [0, 1, 2]))

    peer = LogisticRegression(
        C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-12
    )
    peer.fit(gap, took_first)
    assert_allclose(model.coef_, peer.coef_[0], rtol=1e-7)
    variance = peer.predict_proba(gap).prod(axis=1)
    information = (gap.T * variance) @ gap
    assert_allclose(model.covariance_, np.linalg.inv(information), rtol=1e-3, atol=1e-8)


@pytest.mark.parametrize(("factor", "shift"), [(1e5, 0), (1e-6, 2000), (1, 1.7e9)])
def test_units_and_row_order_do_not_matter(table, long, factor, shift):
    clean = MNL().fit(long(table))
    table["price"] *= factor
    table["quality"] += shift
    model = MNL().fit(long(table.sample(frac=1, random_state=0)))
    assert_allclose(model.coef_ * [factor, 1], clean.coef_, rtol=1e-6)
    assert_allclose(model.summary()["z"], clean.summary()["z"], rtol=1e-6)


def test_weights(table, long):
    table["w"] = table["task"] % 3
    with_weights = long(table, weight="w")
    copies = [table[table["w"] > copy].assign(copy=copy) for copy in (0, 1)]
    with_copies = long(pd.concat(copies), set_id=["copy", "task"])

    model = MNL(covariance="hessian").fit(with_weights)
    repeated = MNL().fit(with_copies)
    assert_allclose(model.summary(), repeated.summary(), rtol=1e-4, atol=1e-12)
    assert model.log_likelihood_ == pytest.approx(repeated.log_likelihood_)
    assert_allclose(evaluate(model, with_weights), evaluate(model, with_copies))

    # By default, inflating the weights buys no certainty.
    inflated = long(table.assign(w=1500 * table["w"]), weight="w")
    assert_allclose(MNL().fit(with_weights).std_error_, MNL().fit(inflated).std_error_)


@pytest.fixture
def fit_with(table, long):
    """Fits a logit with a third feature `z`, and expects the warning `said`."""

    def fit(z, said):
        data = long(table.assign(z=z), features=["price", "quality", "z"])
        with pytest.warns(cl.DataWarning, match=said):
            model = MNL().fit(data)
        assert np.isfinite(model.predict_proba(data)).all()
        return model

    return fit


def test_a_feature_that_is_constant_in_each_set(table, long, fit_with):
    model = fit_with(table["task"] * 0.1, "Unidentified: 'z'.*interact")
    without = MNL().fit(long(table))
    assert_allclose(model.summary().iloc[:2, :2], without.summary().iloc[:, :2])
    assert np.isnan(model.coef_["z"])


def test_collinear_features(table, fit_with):
    z = 2 * table["price"] + table["task"]
    model = fit_with(z, "'z' and 'price' are linearly dependent")
    assert model.std_error_.isna().tolist() == [True, False, True]


def test_separation(table, long, fit_with):
    small_leak = table["chosen"].where(table["task"] < 4, 0)
    model = fit_with(small_leak, "separated by 'z'")
    assert model.notes_.tolist() == ["", "", "unbounded"]

    model = fit_with(table["chosen"], "separated by 'z'")
    assert (model.notes_ == "unbounded").all()

    hidden_leak = table["price"] + table["chosen"].where(table["task"] < 40, 0)
    fit_with(hidden_leak, "combination of 'price', 'z'")

    shrunk = MNL(ridge=0.01).fit(long(table.assign(price=table["chosen"])))
    assert shrunk.coef_["price"] < 10


def test_an_outlier_is_not_mistaken_for_separation(table, long):
    row = table.index[table["chosen"] == 0][0]
    without = MNL().fit(long(table.drop(row)))
    table.loc[row, "price"] = 999_999
    assert_allclose(MNL().fit(long(table)).coef_, without.coef_, rtol=1e-6)


def test_probabilities_and_measures_by_hand(table, long):
    data = long(table)
    model = MNL().fit(data)
    utility = table[["price", "quality"]] @ model.coef_
    p = softmax(utility.to_numpy().reshape(-1, 3), axis=1)
    assert_allclose(model.predict_proba(data), p.ravel())
    assert model.predict(data).tolist() == ["abc"[best] for best in p.argmax(axis=1)]

    p_chosen = p.ravel()[table["chosen"] == 1]
    rank = (p >= p_chosen[:, None]).sum(axis=1)
    measures = [-np.log(p_chosen).mean(), (rank == 1).mean(), 1, (1 / rank).mean()]
    assert_allclose(evaluate(model, data), measures)


def test_ties_earn_no_credit(table, long):
    tied = pd.DataFrame({"task": 0, "item": range(10), "price": 1.0, "quality": 1.0})
    tied["chosen"] = [1] + [0] * 9
    scores = evaluate(MNL().fit(long(table)), long(tied))
    assert_allclose(scores, [np.log(10), 0.1, 0.5, np.mean(1 / np.arange(1, 11))])


def test_too_many_levels_are_refused(long):
    frame = pd.DataFrame(
        {"task": np.arange(6000) // 2, "item": range(6000), "chosen": [0, 1] * 3000}
    )
    with pytest.raises(cl.DataError, match="the item has 6,000 levels"):
        MNL(constants=True).fit(long(frame, features=[]))
