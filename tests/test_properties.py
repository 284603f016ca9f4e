"""What must hold of every learner, on inputs that Hypothesis draws."""

import copy
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

import choicelit as cl
from choicelit import choice, mcda

pytestmark = pytest.mark.filterwarnings("ignore::choicelit.errors.DataWarning")
few = settings(max_examples=6)
seeds = st.integers(0, 2**20)
factors = st.sampled_from([1e-4, 0.01, 3.7, 1000, 1e6])
BRIEF = {"max_epochs": 2, "device": "cpu", "random_state": 0}
CONVEX = [
    choice.MNL(),
    choice.MNL(ridge=0.01),
    choice.ContextLogit(prior=10.0),
    choice.PriceQuality(),
]
CHOOSERS = [
    *CONVEX,
    choice.SDA(**BRIEF),
    choice.SDA.paper(**BRIEF),
    choice.SDA.plus(**BRIEF),
    choice.DeepSets(**BRIEF),
    choice.RankNet(**BRIEF),
    choice.NestedLogit({"pair": ["i0", "i1"]}),
    choice.MixedMNL(2, starts=1, random_state=0),
    choice.SVMRank(),
    choice.AdaRank(),
    choice.RandomChoice(),
]
SMOOTH = [mcda.UTADIS(), mcda.UTADIS(marginals="spline"), mcda.Choquistic()]
SORTERS = [
    *SMOOTH,
    mcda.MRSort(random_state=0),
    mcda.MRSort(veto="binary", random_state=0),
    mcda.NCS(random_state=0),
]


def each_of(models):
    return pytest.mark.parametrize(
        "model", models, ids=lambda model: type(model).__name__
    )


def offers(seed):
    """200 sets of one to six items."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"task": np.arange(200).repeat(rng.integers(1, 7, 200))})
    table["item"] = "i" + table.groupby("task").cumcount().astype("str")
    table = table.assign(
        price=rng.uniform(1, 5, len(table)), quality=rng.normal(size=len(table))
    )
    utility = table["quality"] - table["price"] + rng.gumbel(size=len(table))
    return table.assign(
        chosen=utility == utility.groupby(table["task"]).transform("max")
    )


def sets(table):
    return cl.Choices.from_long(
        table,
        set_id="task",
        item="item",
        chosen="chosen",
        features=["price", "quality"],
    )


def graded(seed):
    X, y, _ = mcda.simulate_cases(3, 3, 80, noise=0.1, random_state=seed)
    return X.assign(c2=-X["c2"]), y, {"c1": "max", "c2": "min", "c3": "max"}


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.json")
        return cl.load(path)


@each_of(CHOOSERS)
@few
@given(seed=seeds)
def test_choice_probabilities_sum_to_one_whatever_the_order_and_survive_saving(
    model, seed
):
    table = offers(seed)
    new = offers(seed + 1)
    kept = copy.deepcopy((table, new, model.get_params()))
    fitted = clone(model).fit(sets(table))
    p = fitted.predict_proba(sets(new))
    assert (p >= 0).all() and np.allclose(p.groupby(new["task"]).sum(), 1)
    shuffled = new.sample(frac=1, random_state=seed).assign(
        task=lambda t: "t" + (-t["task"]).astype("str")
    )
    assert_allclose(
        fitted.predict_proba(sets(shuffled[list(new)[::-1]])).sort_index(), p, atol=1e-5
    )
    assert reloaded(fitted).predict_proba(sets(new)).equals(p)
    assert (
        table.equals(kept[0]) and new.equals(kept[1]) and fitted.get_params() == kept[2]
    )


@each_of(CHOOSERS)
@few
@given(seed=seeds, factor=factors)
def test_a_choice_fit_does_not_depend_on_units(model, seed, factor):
    table = offers(seed)
    both = sets(table), sets(table.assign(price=table["price"] * factor))
    assert_allclose(
        *(clone(model).fit(data).predict_proba(data) for data in both), atol=2e-3
    )


@each_of(CONVEX)
@few
@given(seed=seeds)
def test_a_fit_without_random_draws_does_not_depend_on_row_order_or_labels(model, seed):
    table = offers(seed)
    other = table.sample(frac=1, random_state=seed)
    other = other.assign(
        task=1000 - other["task"], item=other["item"].str[1:].map(lambda k: 9 - int(k))
    )
    assert_allclose(
        *(
            clone(model).fit(d).predict_proba(d).sort_index()
            for d in map(sets, (table, other))
        ),
        atol=1e-5,
    )


@each_of(SORTERS)
@few
@given(seed=seeds, column=st.sampled_from(["c1", "c2", "c3"]), gain=st.floats(0, 3))
def test_improving_a_criterion_never_lowers_a_category(model, seed, column, gain):
    X, y, directions = graded(seed)
    kept = copy.deepcopy((X, y, directions))
    new = 1.4 * graded(seed + 1)[0] - 0.1
    fitted = clone(model).set_params(directions=directions).fit(X, y)
    better = new.assign(
        **{column: new[column] + (gain if directions[column] == "max" else -gain)}
    )
    assert (fitted.predict(better) >= fitted.predict(new)).all()
    p = fitted.predict_proba(new)
    assert (
        (p >= 0).all()
        and np.allclose(p.sum(1), 1)
        and (fitted.classes_[p.argmax(1)] == fitted.predict(new)).all()
    )
    assert np.array_equal(reloaded(fitted).predict_proba(new), p)
    assert np.array_equal(
        fitted.predict(new.iloc[::-1, ::-1])[::-1], fitted.predict(new)
    )
    assert X.equals(kept[0]) and y.equals(kept[1]) and directions == kept[2]


@each_of(SORTERS)
@few
@given(seed=seeds, factor=factors)
def test_sorting_does_not_depend_on_units_labels_or_row_order(model, seed, factor):
    X, y, directions = graded(seed)
    plain = clone(model).set_params(directions=directions).fit(X, y).predict(X)
    other = (X * factor + 5 * factor).add_prefix("new ")
    words = np.array(["z", "a", "m"])
    order = np.random.default_rng(seed).permutation(len(y))
    fitted = clone(model).set_params(
        directions=list(directions.values()), categories=list(words)
    )
    assert (
        fitted.fit(other.iloc[order], words[y][order]).predict(other).tolist()
        == words[plain].tolist()
    )


@pytest.mark.parametrize("marginals", ["linear", "polynomial", "spline"])
@few
@given(seed=seeds, factor=factors)
def test_a_ranking_does_not_depend_on_units_or_row_order_and_rises_with_each_criterion(
    marginals, seed, factor
):
    X, y, _ = mcda.simulate_values(3, 40, noise=0.05, random_state=seed)
    kept = X.copy()
    fitted = mcda.UTA("max", marginals=marginals).fit(X, y)
    other = clone(fitted).fit(X[::-1] * factor, np.exp(y[::-1]))
    assert_allclose(other.predict(X * factor), fitted.predict(X), atol=1e-3)
    assert all(
        (fitted.predict(X.assign(**{c: X[c] + 0.1})) >= fitted.predict(X) - 1e-12).all()
        for c in X
    )
    assert np.array_equal(reloaded(fitted).predict(X), fitted.predict(X)) and X.equals(
        kept
    )


@few
@given(seed=seeds)
def test_a_survey_does_not_depend_on_row_order_or_labels(seed):
    table = cl.iia.simulate_survey(8, sigma_p=0.3, random_state=seed).to_frame()
    other = table.sample(frac=1, random_state=seed).assign(
        item=lambda t: t["item"].map(lambda k: -ord(k))
    )
    other = other.assign(target="t" + other["target"].astype("str")).drop(
        columns="block"
    )
    kept = table.copy()
    first, second = (
        cl.iia.goodness_of_fit(cl.Survey.from_counts(t), random_state=0)
        for t in (table, other)
    )
    assert (
        np.isclose(first.statistic, second.statistic)
        and first.df == second.df
        and table.equals(kept)
    )
    assert abs(first.p_value - second.p_value) < 0.05  # the draws differ
