"""Shares, elasticities, markets and assortments, against direct predictions."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import choicelit as cl
from choicelit.choice import (
    MNL,
    SDA,
    best_assortment,
    diversion,
    elasticities,
    market,
    price_response,
    shares,
    what_if,
)


@pytest.fixture(scope="module")
def sda():
    data = cl.choice.simulate_choices("compromise", 2000, random_state=0)
    return SDA(random_state=0).fit(data)


def predicted(model, table, **roles):
    features = ["price", "quality"]
    sets = cl.Choices.from_long(table, set_id="set_id", features=features, **roles)
    return model.predict_proba(sets)


def test_what_if_is_a_prediction_on_the_edited_table(sda):
    data = cl.choice.simulate_choices("compromise", 200, items=4, random_state=1)
    table = data.to_frame()
    template = table[table["item"] == 1]
    twin = template.assign(item="twin", quality=9.0)
    new = template.assign(item="new", price=99.0, quality=2.0)
    edited = pd.concat([table[table["item"] != 0], twin, new], ignore_index=True)
    edited.loc[edited["item"] == 2, "price"] *= 0.8

    result = what_if(
        sda,
        data,
        change={"price": {2: lambda price: 0.8 * price}},
        remove=0,
        add={"twin": {"like": 1, "quality": 9}, "new": {"price": 99, "quality": 2}},
        price="price",
    ).to_frame()

    p = predicted(sda, edited)
    for column, amounts in (("after", p), ("revenue after", p * edited["price"])):
        per_set = amounts.groupby(edited["item"], sort=False).sum() / 200
        expected = per_set.reindex(result.index, fill_value=0)
        assert_allclose(result[column], expected, atol=1e-5)
    assert_allclose(result["before"][:4], shares(sda, data))
    assert data.to_frame().equals(table)


def test_elasticities_and_diversion_have_the_logits_closed_forms(table, long):
    table = table[(table["chosen"] == 1) | (table.index % 7 != 0)]
    table = table.assign(w=table["task"] % 3)
    data = long(table, weight="w")
    model = MNL().fit(data)

    def by_set_and_item(column):
        cells = column.groupby([table["task"], table["item"]]).sum()
        return cells.unstack(fill_value=0).to_numpy()

    p = by_set_and_item(model.predict_proba(data))
    x = by_set_and_item(table["price"])
    w = np.arange(600) % 3
    slope = model.coef_["price"] * (np.diag(w @ (p * x)) - (p.T * w) @ (p * x))
    assert_allclose(elasticities(model, data), slope / (w @ p)[:, None], rtol=1e-3)
    assert elasticities(model, data, items="b").equals(elasticities(model, data)[["b"]])

    by_price = -slope / np.diag(slope)
    np.fill_diagonal(by_price, np.nan)
    assert_allclose(diversion(model, data, "price"), by_price, rtol=1e-3)

    rivalled = np.where(data.sizes > 1, w, 0)
    odds = p / np.maximum(1 - p, 1e-12)
    by_removal = (p.T * rivalled) @ odds / (rivalled @ p)
    np.fill_diagonal(by_removal, np.nan)
    assert_allclose(diversion(model, data), by_removal, rtol=1e-6)

    at_three = price_response(model, data, "b", [2, 3], cost=1).loc[3]
    share = what_if(model, data, change={"price": {"b": 3}}).table.loc["b", "after"]
    assert_allclose(at_three, [share, 3 * share, 2 * share])


def test_a_context_model_knows_that_the_dear_item_helps_the_middle_one(sda):
    hotels = pd.DataFrame(
        {"price": [120, 160, 200], "quality": [3, 4, 5]}, ["plain", "nice", "palace"]
    )
    assert diversion(sda, market(sda, hotels)).loc["nice", "palace"] < 0


@pytest.mark.filterwarnings("ignore:The λ of nest")
def test_a_copy_keeps_the_constant_and_the_nest():
    data = cl.datasets.load("modecanada").select(["cost", "ivt"])
    model = cl.choice.NestedLogit({"road": ["bus", "car"]}, constants=True)
    model.fit(data)
    with pytest.raises(cl.DataError, match="'van', which the model has not seen"):
        what_if(model, data, add={"van": {"cost": 50, "ivt": 200}})
    full = data.take(data.sizes == 4).take([0])
    before = what_if(model, full, remove="bus").table["after"]
    with_van = what_if(model, full, remove="bus", add={"van": {"like": "car"}})
    after = with_van.table["after"]
    assert after["van"] == pytest.approx(after["car"])
    odds_before = before["car"] / before["air"]
    odds_after = 2 * after["car"] / after["air"]
    assert odds_after == pytest.approx(2 ** model.coef_["lambda[road]"] * odds_before)


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ({"remove": "z"}, "no item 'z'"),
        ({"remove": list("abc")}, "600 sets with nothing"),
        ({"change": {"cost": 1}}, "no feature 'cost'"),
        ({"change": {"price": "low"}}, "is a number"),
        ({"change": {"price": np.nan}}, "finite"),
        ({"add": {"d": {"price": 1}}}, "needs 'quality'"),
        ({"add": {"a": {"like": "b"}}}, "on offer already"),
    ],
)
def test_bad_questions_are_named(table, long, question, said):
    with pytest.raises(cl.DataError, match=said):
        what_if(MNL().fit(long(table)), long(table), **question)


def test_yes_and_categories_are_given_as_in_the_table(table, long):
    table = table.assign(
        pool=np.where(table["quality"] > 0, "yes", "no"),
        view=np.where(table["price"] > 3, "sea", "yard"),
    )
    data = long(table, features=["pool", "view"])
    model = MNL().fit(data)
    result = what_if(model, data, change={"pool": "Yes", "view": {"a": "SEA"}})
    edited = table.assign(
        pool="yes", view=table["view"].mask(table["item"] == "a", "sea")
    )
    assert_allclose(
        result.table["after"], shares(model, long(edited, features=["pool", "view"]))
    )


def test_a_market_weights_each_kind_of_customer(table, long, tmp_path):
    table = table.assign(
        town=np.where(table["task"] % 4, "north", "south"),
        chosen=table["chosen"].where(table["price"] < 3, 0),
    )
    roles = {"features": ["town", "price", "quality"], "outside": "none"}
    data = long(table, **roles)
    model = MNL(interactions=[("town", "price")]).fit(data)
    products = table[:3][["item", "quality", "price"]]
    exported = products.rename(columns=str.title)
    exported.to_csv(tmp_path / "shelf.csv", sep=";", decimal=",", index=False)
    everyone = table.assign(
        price=np.tile(products["price"], 600),
        quality=np.tile(products["quality"], 600),
    )
    expected = shares(model, long(everyone, **roles))
    for source in (products, tmp_path / "shelf.csv"):
        shelf = market(model, source, data, item="item")
        assert len(shelf) == 2
        assert_allclose(shares(model, shelf), expected)
    for broken, customers, said in [
        (products, None, "lack 'town'"),
        (products.drop(columns="price"), data, "lack 'price'"),
        (products.assign(price=[1, None, 2]), data, r"blank in row 1 \(item 'b'\)"),
        (products.assign(item="a"), data, "twice"),
    ]:
        with pytest.raises(cl.DataError, match=said):
            market(model, broken, customers, item="item")


def brute_force(model, products, sizes, rivals, **roles):
    """The best assortment and its revenue, from one long table of them all."""
    offers = []
    for size in sizes:
        offers += combinations(products.index.drop(rivals), size)
    shelves = [
        products.loc[[*offer, *rivals]].assign(set_id=number)
        for number, offer in enumerate(offers)
    ]
    table = pd.concat(shelves).reset_index(names="product")
    earnings = table["price"].mask(table["product"].isin(rivals), 0)
    takings = predicted(model, table, **roles) * earnings
    revenue = takings.groupby(table["set_id"]).sum()
    return sorted(offers[revenue.idxmax()]), revenue.max()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("at_most", "rivals"), [(False, []), (True, []), (False, [0]), (True, [2, 5])]
)
def test_the_best_assortment_against_brute_force(
    sda, table, long, seed, at_most, rivals
):
    rng = np.random.default_rng(seed)
    sizes = range(1 if at_most else 4, 5)
    bought = table["chosen"].where(table["price"] < 2, 0)
    logit = MNL().fit(long(table.assign(chosen=bought), outside="none"))
    question = {"k": 4, "rivals": rivals, "at_most": at_most}
    for model, scale, roles in ((logit, 1, {"outside": "none"}), (sda, 40, {})):
        level = rng.uniform(1, 5, 9)
        products = pd.DataFrame(
            {"price": scale * level, "quality": level + rng.normal(0, 0.5, 9)}
        )
        items, revenue = brute_force(model, products, sizes, rivals, **roles)

        best = best_assortment(model, products, **question)
        assert best.exact
        assert best.items == items
        assert best.revenue == pytest.approx(revenue, rel=1e-5)

        found = best_assortment(model, products, **question, method="search")
        assert not found.exact
        assert 0.95 * revenue < found.revenue < revenue * (1 + 1e-5)


def test_margins_and_limits(sda, table, long):
    price = np.linspace(60, 260, 60)
    products = pd.DataFrame({"price": price, "quality": price / 40})
    margins = {0: 1, 1: 9, 2: 3, 3: 2, 4: 0}
    assert best_assortment(sda, products[:5], 1, revenue=margins).items == [1]
    assert not best_assortment(sda, products, 8).exact
    assert best_assortment(MNL().fit(long(table)), products, 30).exact
    with pytest.raises(cl.DataError, match="method='search'"):
        best_assortment(sda, products, 30, method="exact")
    with pytest.raises(cl.DataError, match="no number for 1"):
        best_assortment(sda, products[:2], 1, revenue={0: 1})
    with pytest.raises(ValueError, match="number of candidates, 2"):
        best_assortment(sda, products[:2], 3)
