"""The rule type: its verdicts, explanations, words, SQL and lincs files."""

import itertools
import math
import re
import sqlite3
from dataclasses import replace
from types import SimpleNamespace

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
from choicelit.mcda.mrsort import _restore_unused_directions
from choicelit.mcda.rules.thresholds import objects, passes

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
    values = HOTELS[:2].T.to_numpy() * [[-1], [-1], [-1], [1], [1]]
    assert_allclose(rule.capacity.worth(rule.votes(values, 0).passed), [0.8, 0.6])
    assert rule.predict(HOTELS[:2]).tolist() == ["good", "bad"]


def test_the_hotels_of_slides_29_to_31():
    plain = SortingRule(
        CRITERIA, ("bad", "good"), [[300, 400, 100, 25, 3]], [0.2] * 5, 0.6
    )
    limits = [[550, 700, 125, 15, 2]]
    binary = replace(plain, veto=Veto(limits))
    coalitional = replace(plain, veto=Veto(limits, [0.2] * 5, 0.4))
    assert plain.predict(HOTELS[2:]).tolist() == ["good"] * 3
    assert binary.predict(HOTELS[2:]).tolist() == ["bad"] * 3
    assert coalitional.predict(HOTELS[2:]).tolist() == ["bad", "good", "good"]
    assert coalitional.explain(HOTELS).loc["Rambla", "vetoed_by"] == "price, stars"


@pytest.mark.parametrize("threshold", [-np.inf, 0, np.inf])
def test_a_missing_value_neither_passes_nor_objects(threshold):
    assert not passes(np.nan, threshold)
    assert not passes(np.nan, -np.inf, threshold)
    assert not objects(np.nan, threshold)
    veto = Veto([[threshold]])
    rule = SortingRule((Criterion("a"),), (0, 1), [[threshold]], [1], 1, veto=veto)
    assert not np.any(rule.votes(np.array([[np.nan]]), 0))


WORDS = tuple("zyxwvuts")


def awkward(kind, seed):
    """A rule on whole numbers, and cases that often tie with its thresholds.

    It has a falling criterion and a scale of words.
    """
    peaked = kind == "peak"
    settings = {} if peaked else kind
    _, _, rule = simulate_cases(4, 3, 1, **settings, random_state=seed)
    sign = np.array([1, -1, 1, 1])
    criteria = (
        Criterion("c1", "peak" if peaked else "max"),
        Criterion("c2", "min"),
        Criterion("c3", scale=WORDS),
        rule.criteria[3],
    )
    veto = rule.veto
    if veto is not None:
        veto = replace(veto, thresholds=np.floor(7 * veto.thresholds) * sign)
    ceilings = np.where(np.arange(4) == 0, [[7], [6]], np.inf)
    rule = replace(
        rule,
        criteria=criteria,
        thresholds=np.ceil(7 * rule.thresholds) * sign,
        veto=veto,
        ceilings=ceilings if peaked else None,
    )
    levels = np.random.default_rng(seed).integers(8, size=(60, 4))
    X = pd.DataFrame(levels * sign, columns=rule.names)
    return rule, X.assign(c3=np.array(WORDS)[X["c3"]])


def as_number(name, value):
    return WORDS.index(value) if name == "c3" else float(value)


def holds(condition, case):
    """Whether a case meets a condition such as "c1 ≥ 3" or "c1 2 to 6"."""
    name, *test = condition.split()
    value = as_number(name, case[name])
    match test:
        case ["≥", limit]:
            return value >= as_number(name, limit)
        case ["≤", limit]:
            return value <= as_number(name, limit)
    low, _, high = test
    return float(low) <= value <= float(high)


def any_line_holds(text, case):
    for line in re.findall("  - (.*)", text):
        if line == "any case" or all(holds(each, case) for each in line.split(" and ")):
            return True
    return False


def follow(words, case):
    """Sort a case as a reader of `in_words` would."""
    for section in words.split("Otherwise "):
        category = int(section[0])
        if "any of" not in section:
            return category
        wanted, _, barred = section.partition("and none of these")
        if any_line_holds(wanted, case) and not any_line_holds(barred, case):
            return category


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_the_words_and_the_sql_reproduce_predict(kind, seed):
    rule, X = awkward(kind, seed)
    words = rule.in_words()
    read = [follow(words, case) for _, case in X.iterrows()]
    with sqlite3.connect(":memory:") as database:
        X.to_sql("cases", database)
        rows = database.execute(f"SELECT {rule.to_sql('cases')} FROM cases")
        queried = [row[0] for row in rows]
    assert read == queried == rule.predict(X).tolist()


def test_names_and_labels_stay_text_in_sql():
    names = ['a"; DROP TABLE t; --', "select"]
    scale = ("it's poor", "'); --")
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


def after_changes(point, changes):
    """The nearest point in whole numbers that meets changes such as "c1 > 3"."""
    changed = point.copy()
    for change in changes:
        name, symbol, limit = change.split()
        step = {">": 1, "<": -1}.get(symbol, 0)
        changed[int(name[1]) - 1] = as_number(name, limit) + step
    return changed


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_suggested_change_is_the_smallest_that_works(kind):
    rule, X = awkward(kind, 0)
    levels = [np.arange(-1, 9), -np.arange(-1, 9), np.arange(8), np.arange(-1, 9)]
    grid = np.array(list(itertools.product(*levels)))
    ranks = rule.assign(grid.T * np.array([[1], [-1], [1], [1]]))
    for label, said in rule.explain(X).iterrows():
        here = np.array([as_number(name, X.loc[label, name]) for name in X])
        for column, way in (("to_move_up", 1), ("to_move_down", -1)):
            moved = grid[way * (ranks - said["category"]) > 0]
            if not len(moved):
                assert said[column] == ""
                continue
            changes = said[column].split(" and ")
            there = after_changes(here, changes)
            n_changed = (moved != here).sum(axis=1)
            assert (moved == there).all(axis=1).any()
            assert len(changes) == n_changed.min()
            # Elsewhere a strict inequality is nearer than the next whole number.
            if way > 0 and rule.veto is None:
                distances = np.abs(moved - here).sum(axis=1)
                nearest = distances[n_changed == n_changed.min()].min()
                assert np.abs(there - here).sum() == nearest


@pytest.mark.slow
def test_with_many_criteria_a_change_still_has_the_fewest():
    X, _, rule = simulate_cases(30, 2, 200, random_state=0)
    X = X**2  # worse cases, which need many changes
    table = rule.explain(X).query("category == 0")
    for name, said in table["to_move_up"].items():
        missed = X.loc[name].to_numpy() < rule.thresholds[0]
        gains = np.sort(rule.weights[missed])[::-1].cumsum()
        targets = re.findall(r"(\S+) ≥ (\S+)", said)
        changes = {criterion: float(target) for criterion, target in targets}
        shortfall = rule.majority - rule.weights[~missed].sum()
        assert len(changes) == 1 + said.count(" and ") == 1 + np.sum(gains < shortfall)
        assert rule.predict(X.loc[[name]].assign(**changes)) == [1]
    assert table["to_move_up"].str.count(" and ").max() > 3


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_missing_value_gives_the_range_of_categories(kind):
    rule, X = awkward(kind, 1)
    options = {"c1": range(-1, 9), "c2": range(-8, 2), "c3": WORDS}
    for name, values in options.items():
        possible = np.array([rule.predict(X.assign(**{name: x})) for x in values])
        blank_but_first = X.assign(**{name: X[name].where(X.index < 1)})
        table = rule.explain(blank_but_first)[1:]
        assert (table["lowest"] == possible.min(axis=0)[1:]).all()
        assert (table["highest"] == possible.max(axis=0)[1:]).all()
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
    blocks = building_blocks(4, k)
    amounts = np.random.default_rng(k).dirichlet(np.ones(len(blocks)))
    capacity = mixture(4, blocks, amounts)

    def worth(*coalition):
        met = [len(set(group) & set(coalition)) >= needed for group, needed in blocks]
        return amounts[met].sum()

    def gain(j, before):
        return worth(j, *before) - worth(*before)

    gains = []
    for order in itertools.permutations(range(4)):
        gains.append([gain(j, order[: order.index(j)]) for j in range(4)])
    assert_allclose(capacity.shapley(), np.mean(gains, axis=0))
    assert_allclose(capacity.least_gain(), np.min(gains, axis=0))

    index = 0
    for rest in [(), (2,), (3,), (2, 3)]:
        synergy = gain(0, (1, *rest)) - gain(0, rest)
        index += synergy / 3 / math.comb(2, len(rest))
    assert capacity.interaction_indices(range(4)).loc[0, 1] == pytest.approx(index)

    rebuilt = Capacity.from_table(capacity.table(range(4)))
    assert_allclose(rebuilt.shapley(), capacity.shapley())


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
    rule = SortingRule(CRITERIA, (0, 1), [[200, 400, 100, 25, 3]], [1] * 5, 4)
    with pytest.raises(cl.DataError, match=said):
        replace(rule, **change)


PROBLEM = """kind: classification-problem
format_version: 1
criteria:
  - {name: a, value_type: real, preference_direction: increasing,
     min_value: 0, max_value: 1}
  - {name: b, value_type: integer, preference_direction: single-peaked,
     min_value: 0, max_value: 9}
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
            "  - {kind: roots, upset_roots: [[0], [1, 2]]}\n"
            "  - {kind: roots, upset_roots: [[1, 2]]}",
            [1, 0, 1, 2, 1],
        ),
        (
            "  - &w {kind: weights, criterion_weights: [0.99999994, 0.00000004, 0.5]}\n"
            "  - *w",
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
    rule, X = awkward(kind, 2)
    paths = (tmp_path / "problem.yml", tmp_path / "model.yml")
    if rule.veto:
        with pytest.raises(cl.DataError, match="no vetoes"):
            write_lincs(rule, *paths)
    else:
        write_lincs(rule, *paths)
        assert (read_lincs(*paths).predict(X) == rule.predict(X).astype(str)).all()


def test_a_misspelt_direction_is_refused():
    with pytest.raises(cl.DataError, match="'debt'.*'Min'"):
        Criterion("debt", "Min")


def test_an_unused_criterion_gains_no_veto_when_its_direction_is_restored():
    given = (Criterion("a"), Criterion("b"))
    learned = SortingRule(
        criteria=(Criterion("a"), Criterion("b", "min")),
        categories=("bad", "good"),
        thresholds=[[5, 5]],
        weights=[1, 0],
        majority=1,
        veto=Veto([[-np.inf, np.inf]]),
    )
    restored = _restore_unused_directions(learned, SimpleNamespace(criteria=given))
    assert restored.criteria == given
    assert list(restored.predict(pd.DataFrame({"a": [4, 6], "b": 0}))) == [
        "bad",
        "good",
    ]
