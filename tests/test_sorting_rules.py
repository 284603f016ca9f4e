"""The rule type: its verdicts, explanations, words, SQL and lincs files."""

import itertools
import math
import re
import sqlite3
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import choicelit as cl
from choicelit.mcda import (
    NCS,
    Criterion,
    MRSort,
    SortingRule,
    Veto,
    read_lincs,
    simulate_cases,
    write_lincs,
)
from choicelit.mcda.capacities import Capacity, building_blocks, mixture

HOTELS = pd.DataFrame(
    [
        [50, 600, 90, 30, 4],
        [300, 100, 130, 35, 4],
        [50, 200, 150, 30, 2],
        [150, 100, 175, 35, 4],
        [150, 300, 50, 15, 3],
    ],
    ["Hilton", "Plaza", "Rambla", "Majestic", "Travelodge"],
    ["beach", "centre", "price", "size", "stars"],
)
CRITERIA = tuple(
    Criterion(name, way)
    for name, way in zip(HOTELS, ["min", "min", "min", "max", "max"], strict=True)
)
KINDS = [
    {},
    {"k": 2},
    {"k": 3},
    {"veto": "binary"},
    {"veto": "coalitional"},
    {"k": 2, "veto": "coalitional"},
    "peak",
]


def test_the_hotels_of_slide_13():
    rule = SortingRule(
        CRITERIA, ("bad", "good"), [[200, 400, 100, 25, 3]], [0.2] * 5, 0.8
    )
    assert_allclose(
        rule.capacity.worth(
            rule.votes(HOTELS[:2].T.to_numpy() * [[-1], [-1], [-1], [1], [1]], 0)[0]
        ),
        [0.8, 0.6],
    )
    assert rule.predict(HOTELS[:2]).tolist() == ["good", "bad"]


def test_the_hotels_of_slides_29_to_31():
    plain = SortingRule(
        CRITERIA, ("bad", "good"), [[300, 400, 100, 25, 3]], [0.2] * 5, 0.6
    )
    limits = [[550, 700, 125, 15, 2]]
    binary, coalitional = (
        replace(plain, veto=veto)
        for veto in (Veto(limits), Veto(limits, [0.2] * 5, 0.4))
    )
    assert plain.predict(HOTELS[2:]).tolist() == ["good"] * 3
    assert binary.predict(HOTELS[2:]).tolist() == ["bad"] * 3
    assert coalitional.predict(HOTELS[2:]).tolist() == ["bad", "good", "good"]
    assert coalitional.explain(HOTELS).loc["Rambla", "vetoed_by"] == "price, stars"


def awkward(kind, seed, n=4):
    """A rule on whole numbers, with a falling criterion and a scale of words, and cases that often tie with it."""
    rule = simulate_cases(n, 3, 1, **{} if kind == "peak" else kind, random_state=seed)[
        2
    ]
    words, sign = tuple("zyxwvuts"), np.array([1, -1, *[1] * (n - 2)])
    criteria = list(rule.criteria)
    criteria[:3] = (
        Criterion("c1", "peak" if kind == "peak" else "max"),
        Criterion("c2", "min"),
        Criterion("c3", scale=words),
    )
    veto = rule.veto and replace(
        rule.veto, thresholds=np.floor(7 * rule.veto.thresholds) * sign
    )
    ceilings = (
        np.where(np.arange(n) == 0, [[7], [6]], np.inf) if kind == "peak" else None
    )
    rule = replace(
        rule,
        criteria=tuple(criteria),
        thresholds=np.ceil(7 * rule.thresholds) * sign,
        veto=veto,
        ceilings=ceilings,
    )
    X = pd.DataFrame(
        np.random.default_rng(seed).integers(8, size=(60, n)) * sign, columns=rule.names
    )
    return rule, X.assign(c3=np.array(words)[X["c3"]])


def holds(rule, case, condition):
    name, symbol, limit, *rest = re.sub(
        r"(\S+) (\S+) to (\S+)", r"\1 ≥ \2 \3", condition
    ).split()
    scale = rule.criteria[rule.names.index(name)].scale
    value, limit = (scale.index(x) if scale else float(x) for x in (case[name], limit))
    return (value >= limit if symbol == "≥" else value <= limit) and (
        not rest or value <= float(rest[0])
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_words_and_the_sql_reproduce_predict(kind, seed):
    rule, X = awkward(kind, seed)

    def read(case):
        def any_of(text):
            lines = re.findall("  - (.*)", text)
            return any(
                x == "any case" or all(holds(rule, case, c) for c in x.split(" and "))
                for x in lines
            )

        for section in rule.in_words().split("Otherwise "):
            wanted, _, barred = section.partition("and none of these")
            if "any of" not in section or (any_of(wanted) and not any_of(barred)):
                return int(section[0])

    with sqlite3.connect(":memory:") as database:
        X.to_sql("cases", database)
        queried = [
            row[0]
            for row in database.execute(f"SELECT {rule.to_sql('cases')} FROM cases")
        ]
    assert (
        [read(case) for _, case in X.iterrows()] == queried == rule.predict(X).tolist()
    )


def test_names_and_labels_stay_text_in_sql():
    names, scale = ['a"; DROP TABLE t; --', "select"], ("it's poor", "'); --")
    labels = ("x' OR '1'='1", 'good "A"')
    rule = SortingRule(
        (Criterion(names[0]), Criterion(names[1], scale=scale)),
        labels,
        [[0.1 + 0.2, 1]],
        [1, 1],
        2,
    )
    rows = [
        (0.1 + 0.2, scale[1]),
        (0.3, scale[1]),
        (1, scale[0]),
        (None, scale[1]),
        (1, "other"),
    ]
    with sqlite3.connect(":memory:") as database:
        database.execute('CREATE TABLE t ("a""; DROP TABLE t; --", "select")')
        database.executemany("INSERT INTO t VALUES (?, ?)", rows)
        queried = [row[0] for row in database.execute(f"SELECT {rule.to_sql()} FROM t")]
    assert queried == [labels[1], labels[0], labels[0], None, None]


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_suggested_change_is_the_smallest_that_works(kind):
    rule, X = awkward(kind, 0)
    levels = [np.arange(-1, 9), -np.arange(-1, 9), np.arange(8), np.arange(-1, 9)]
    grid = np.array(list(itertools.product(*levels)))
    ranks = rule.assign(grid.T * np.array([[1], [-1], [1], [1]]))
    for (_, case), (_, said) in zip(
        X.iterrows(), rule.explain(X).iterrows(), strict=True
    ):
        here = np.array(
            [case["c1"], case["c2"], "zyxwvuts".index(case["c3"]), case["c4"]]
        )
        for column, way in (("to_move_up", 1), ("to_move_down", -1)):
            moved = grid[way * (ranks - said["category"]) > 0]
            if not len(moved):
                assert said[column] == ""
                continue
            there, changes = (
                here.copy(),
                [change.split() for change in said[column].split(" and ")],
            )
            for name, symbol, limit in changes:
                limit = "zyxwvuts".index(limit) if name == "c3" else float(limit)
                there[int(name[1]) - 1] = limit + (symbol == ">") - (symbol == "<")
            fewest = (moved != here).sum(1).min()
            assert (moved == there).all(1).any() and len(changes) == fewest
            if (
                way > 0 and rule.veto is None
            ):  # elsewhere a strict inequality is nearer than the next whole number
                assert (
                    np.abs(there - here).sum()
                    == np.abs(moved - here)[(moved != here).sum(1) == fewest]
                    .sum(1)
                    .min()
                )


def test_with_many_criteria_a_change_still_has_the_fewest():
    X, _, rule = simulate_cases(30, 2, 200, random_state=0)
    X = X**2  # worse cases, which need many changes
    table = rule.explain(X).query("category == 0")
    for name, said in table["to_move_up"].items():
        missed = X.loc[name].to_numpy() < rule.thresholds[0]
        gains = np.sort(rule.weights[missed])[::-1].cumsum()
        changes = {c.split()[0]: float(c.split()[2]) for c in said.split(" and ")}
        assert len(changes) == 1 + np.sum(
            gains < rule.majority - rule.weights[~missed].sum()
        )
        assert rule.predict(X.loc[[name]].assign(**changes)) == [1]
    assert table["to_move_up"].str.count(" and ").max() > 3


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_missing_value_gives_the_range_of_categories(kind):
    rule, X = awkward(kind, 1)
    for name, options in {
        "c1": range(-1, 9),
        "c2": range(-8, 2),
        "c3": "zyxwvuts",
    }.items():
        possible = np.array(
            [rule.predict(X.assign(**{name: value})) for value in options]
        )
        table = rule.explain(X.assign(**{name: X[name].where(X.index < 1)}))[1:]
        assert (table["lowest"] == possible.min(0)[1:]).all() and (
            table["highest"] == possible.max(0)[1:]
        ).all()
        assert (table["category"].isna() == (table["lowest"] != table["highest"])).all()


def test_a_sheet_with_blanks_is_explained_by_name(firms, tmp_path):
    X, y, settings = firms
    (tmp_path / "new.csv").write_text(
        "firm;margin;debt;audit\nN1;20,5;;poor\nN2;1;n/a;poor\nN3;20;1;\n"
    )
    table = MRSort(**settings).fit(X, y).explain(tmp_path / "new.csv")
    assert table[["lowest", "highest"]].T.to_dict("list") == {
        "N1": ["BB", "AAA"],
        "N2": ["BB"] * 2,
        "N3": ["AAA"] * 2,
    }


@pytest.mark.parametrize("k", [2, 3, 4])
def test_shapley_values_and_interactions_match_their_definitions(k):
    rng, blocks = np.random.default_rng(k), building_blocks(4, k)
    capacity = mixture(4, blocks, amounts := rng.dirichlet(np.ones(len(blocks))))

    def worth(coalition):
        return sum(
            x
            for (group, need), x in zip(blocks, amounts, strict=True)
            if len({*group} & {*coalition}) >= need
        )

    orders = list(itertools.permutations(range(4)))
    gains = [
        [
            worth(order[: order.index(j) + 1]) - worth(order[: order.index(j)])
            for j in range(4)
        ]
        for order in orders
    ]
    assert_allclose(capacity.shapley(), np.mean(gains, axis=0))
    assert_allclose(capacity.least_gain(), np.min(gains, axis=0))
    index = sum(
        (worth((0, 1, *rest)) - worth((0, *rest)) - worth((1, *rest)) + worth(rest))
        / 3
        / math.comb(2, len(rest))
        for rest in [(), (2,), (3,), (2, 3)]
    )
    assert capacity.interaction_indices(range(4)).loc[0, 1] == pytest.approx(index)
    assert_allclose(
        Capacity.from_table(capacity.table(range(4))).shapley(), capacity.shapley()
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"interactions": {("beach", "price"): -2}}, "count against"),
        ({"interactions": {("beach", "pool"): 1}}, "two or more of the criteria"),
        ({"thresholds": [[1, 2]]}, "shape"),
        ({"veto": Veto([[1, 2]])}, "shape"),
    ],
)
def test_bad_rules(change, said):
    with pytest.raises(cl.DataError, match=said):
        replace(
            SortingRule(CRITERIA, (0, 1), [[200, 400, 100, 25, 3]], [1] * 5, 4),
            **change,
        )


PROBLEM = """kind: classification-problem
format_version: 1
criteria:
  - {name: a, value_type: real, preference_direction: increasing, min_value: 0, max_value: 1}
  - {name: b, value_type: integer, preference_direction: single-peaked, min_value: 0, max_value: 9}
  - {name: c, value_type: enumerated, ordered_values: [no, 01, yes]}
ordered_categories: [{name: low}, {name: mid}, {name: high}]
"""
MODEL = """kind: ncs-classification-model
format_version: 1
accepted_values:
  - {kind: thresholds, thresholds: [0.7, null]}
  - {kind: intervals, intervals: [[2, 7], [4, 5]]}
  - {kind: thresholds, thresholds: [01, yes]}
sufficient_coalitions:
"""


def written(tmp_path, problem, model):
    for name, text in {"problem.yml": problem, "model.yml": model}.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "problem.yml", tmp_path / "model.yml"


@pytest.mark.parametrize(
    ("coalitions", "expected"),
    [
        (
            "  - {kind: roots, upset_roots: [[0], [1, 2]]}\n  - {kind: roots, upset_roots: [[1, 2]]}",
            [1, 0, 1, 2, 1],
        ),
        (
            "  - &w {kind: weights, criterion_weights: [0.99999994, 0.00000004, 0.5]}\n  - *w",
            [0, 0, 0, 0, 1],
        ),
    ],
    ids=["families that differ", "weights that reach 1 only in single precision"],
)
def test_reading_lincs_files(tmp_path, coalitions, expected):
    rule = read_lincs(*written(tmp_path, PROBLEM, MODEL + coalitions))
    seven = float(np.float32(0.7))  # just under 0.7
    X = pd.DataFrame(
        {
            "a": [seven, 0, 0, 0, 1],
            "b": [0, 8, 7, 5, 3],
            "c": ["no", "yes", "01", "yes", "no"],
        }
    )
    assert rule.predict(X).tolist() == [rule.categories[k] for k in expected]
    NCS.from_rule(rule).save(tmp_path / "m.json")
    assert (cl.load(tmp_path / "m.json").predict(X) == rule.predict(X)).all()


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (PROBLEM, "not a lincs file"),
        ("a: [", "not YAML"),
        (MODEL + "  - {kind: weights, criterion_weights: [1]}", "damaged"),
    ],
)
def test_bad_lincs_files(tmp_path, model, said):
    with pytest.raises(cl.DataError, match=said):
        read_lincs(*written(tmp_path, PROBLEM, model))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_rule_survives_lincs_files(tmp_path, kind):
    (rule, X), paths = (
        awkward(kind, 2),
        (tmp_path / "problem.yml", tmp_path / "model.yml"),
    )
    if rule.veto:
        with pytest.raises(cl.DataError, match="no vetoes"):
            write_lincs(rule, *paths)
    else:
        write_lincs(rule, *paths)
        assert (read_lincs(*paths).predict(X) == rule.predict(X).astype(str)).all()
