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
    return SDA(random_state=0).fit(
        cl.choice.simulate_choices("compromise", 2000, random_state=0)
    )


def predicted(model, table, **roles):
    return model.predict_proba(
        cl.Choices.from_long(
            table, set_id="set_id", features=["price", "quality"], **roles
        )
    )


def test_what_if_is_a_prediction_on_the_edited_table(sda):
    data = cl.choice.simulate_choices("compromise", 200, items=4, random_state=1)
    table = data.to_frame()
    edited = pd.concat(
        [
            table[table["item"] != 0],
            table[table["item"] == 1].assign(item="twin", quality=9.0),
            table[table["item"] == 1].assign(item="new", price=99.0, quality=2.0),
        ],
        ignore_index=True,
    )
    edited.loc[edited["item"] == 2, "price"] *= 0.8
    additions = {"twin": {"like": 1, "quality": 9}, "new": {"price": 99, "quality": 2}}
    result = what_if(
        sda,
        data,
        change={"price": {2: lambda price: 0.8 * price}},
        remove=0,
        add=additions,
        price="price",
    ).to_frame()
    p = predicted(sda, edited)
    for column, amounts in (("after", p), ("revenue after", p * edited["price"])):
        assert_allclose(
            result[column],
            (amounts.groupby(edited["item"], sort=False).sum() / 200).reindex(
                result.index, fill_value=0
            ),
            atol=1e-5,
        )
    assert_allclose(result["before"][:4], shares(sda, data))
    assert data.to_frame().equals(table)


def test_elasticities_and_diversion_have_the_logits_closed_forms(table, long):
    table = table[(table["chosen"] == 1) | (table.index % 7 != 0)].assign(
        w=table["task"] % 3
    )
    model = MNL().fit(data := long(table, weight="w"))
    p, x = (
        column.groupby([table["task"], table["item"]])
        .sum()
        .unstack(fill_value=0)
        .to_numpy()
        for column in (model.predict_proba(data), table["price"])
    )
    w = np.arange(600) % 3
    slope = model.coef_["price"] * (np.diag(w @ (p * x)) - (p.T * w) @ (p * x))
    assert_allclose(elasticities(model, data), slope / (w @ p)[:, None], rtol=1e-3)
    off = np.where(np.eye(3), np.nan, 1)
    assert_allclose(
        diversion(model, data, "price"), -slope / np.diag(slope) * off, rtol=1e-3
    )
    rivalled = w * (data.sizes > 1)
    assert_allclose(
        diversion(model, data),
        (p.T * rivalled) @ (p / np.maximum(1 - p, 1e-12)) / (rivalled @ p) * off,
        rtol=1e-6,
    )
    assert elasticities(model, data, items="b").equals(elasticities(model, data)[["b"]])
    curve = price_response(model, data, "b", [2, 3], cost=1).loc[3]
    assert_allclose(
        curve,
        what_if(model, data, change={"price": {"b": 3}}).table.loc["b", "after"]
        * np.array([1, 3, 2]),
    )


def test_a_context_model_knows_that_the_dear_item_helps_the_middle_one(sda):
    shelf = market(
        sda,
        pd.DataFrame(
            {"price": [120, 160, 200], "quality": [3, 4, 5]},
            ["plain", "nice", "palace"],
        ),
    )
    assert diversion(sda, shelf).loc["nice", "palace"] < 0


@pytest.mark.filterwarnings("ignore:The λ of nest")
def test_a_copy_keeps_the_constant_and_the_nest():
    data = cl.datasets.load("modecanada").select(["cost", "ivt"])
    model = cl.choice.NestedLogit({"road": ["bus", "car"]}, constants=True)
    model.fit(data)
    with pytest.raises(cl.DataError, match="'van', which the model has not seen"):
        what_if(model, data, add={"van": {"cost": 50, "ivt": 200}})
    full = data.take(data.sizes == 4).take([0])
    before, after = (
        what_if(model, full, remove="bus").table["after"],
        what_if(model, full, remove="bus", add={"van": {"like": "car"}}).table["after"],
    )
    assert after["van"] == pytest.approx(after["car"])
    assert 2 * after["car"] / after["air"] == pytest.approx(
        2 ** model.coef_["lambda[road]"] * before["car"] / before["air"]
    )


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
    model = MNL().fit(data := long(table, features=["pool", "view"]))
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
        chosen=table["chosen"] * (table["price"] < 3),
    )
    data = long(table, features=["town", "price", "quality"], outside="none")
    model, products = (
        MNL(interactions=[("town", "price")]).fit(data),
        table[:3][["item", "quality", "price"]],
    )
    products.rename(columns=str.title).to_csv(
        tmp_path / "shelf.csv", sep=";", decimal=",", index=False
    )
    everyone = table.assign(
        **{name: np.tile(products[name], 600) for name in ("price", "quality")}
    )
    expected = shares(
        model, long(everyone, features=["town", "price", "quality"], outside="none")
    )
    for source in (products, tmp_path / "shelf.csv"):
        assert len(shelf := market(model, source, data, item="item")) == 2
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
    offers = [
        [*offer, *rivals]
        for k in sizes
        for offer in combinations(products.index.drop(rivals), k)
    ]
    table = pd.concat(
        [products.loc[offer].assign(set_id=k) for k, offer in enumerate(offers)]
    ).reset_index()
    revenue = (
        (
            predicted(model, table, **roles)
            * table["price"]
            * ~table["index"].isin(rivals)
        )
        .groupby(table["set_id"])
        .sum()
    )
    return sorted(set(offers[revenue.idxmax()]) - set(rivals)), revenue.max()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("at_most", "rivals"), [(False, []), (True, []), (False, [0]), (True, [2, 5])]
)
def test_the_best_assortment_against_brute_force(
    sda, table, long, seed, at_most, rivals
):
    rng, sizes = np.random.default_rng(seed), range(1 if at_most else 4, 5)
    logit = MNL().fit(
        long(
            table.assign(chosen=table["chosen"] * (table["price"] < 2)), outside="none"
        )
    )
    for model, scale, roles in ((logit, 1, {"outside": "none"}), (sda, 40, {})):
        level = rng.uniform(1, 5, 9)
        products = pd.DataFrame(
            {"price": scale * level, "quality": level + rng.normal(0, 0.5, 9)}
        )
        items, revenue = brute_force(model, products, sizes, rivals, **roles)
        best, found = (
            best_assortment(
                model, products, 4, rivals=rivals, at_most=at_most, method=method
            )
            for method in ("auto", "search")
        )
        assert (
            best.exact
            and best.items == items
            and best.revenue == pytest.approx(revenue, rel=1e-5)
        )
        assert not found.exact and 0.95 * revenue < found.revenue < revenue * (1 + 1e-5)


def test_margins_and_limits(sda, table, long):
    products = pd.DataFrame({"price": np.linspace(60, 260, 60)}).assign(
        quality=lambda t: t["price"] / 40
    )
    assert best_assortment(
        sda, products[:5], 1, revenue={0: 1, 1: 9, 2: 3, 3: 2, 4: 0}
    ).items == [1]
    assert (
        not best_assortment(sda, products, 8).exact
        and best_assortment(MNL().fit(long(table)), products, 30).exact
    )
    with pytest.raises(cl.DataError, match="method='search'"):
        best_assortment(sda, products, 30, method="exact")
    with pytest.raises(cl.DataError, match="no number for 1"):
        best_assortment(sda, products[:2], 1, revenue={0: 1})
    with pytest.raises(ValueError, match="number of candidates, 2"):
        best_assortment(sda, products[:2], 3)
