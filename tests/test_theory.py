from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.optimize import linprog

import choicelit as cl
from choicelit import theory
from choicelit.theory import is_additive
from choicelit.theory.coalitions import _exchanges, all_families


def coalitions(names):
    return [
        set(group)
        for size in range(len(names) + 1)
        for group in combinations(names, size)
    ]


def wins(family, coalition):
    return any(set(group) <= set(coalition) for group in family)


def check_proof(family, names):
    result = is_additive(family, names)
    if result:
        assert all(
            (sum(result.weights[name] for name in c) >= result.threshold)
            == wins(family, c)
            for c in coalitions(names)
        )
    else:
        left, right = result.certificate
        assert len(left) == len(right) > 1 and sorted(sum(left, ())) == sorted(
            sum(right, ())
        )
        assert all(wins(family, c) for c in left) and not any(
            wins(family, c) for c in right
        )
    return result.additive


@given(st.lists(st.sets(st.sampled_from("abcdefg"), max_size=5), max_size=7))
def test_every_answer_comes_with_a_valid_proof(family):
    check_proof(family, "abcdefg")


def test_the_proofs_agree_with_the_census_on_four_criteria():
    names = ["".join("abcd"[j] for j in range(4) if c >> j & 1) for c in range(16)]
    answers = [
        check_proof([names[c] for c in range(16) if int(word) >> c & 1], "abcd")
        for word in all_families(4)
    ]
    assert (
        [sum(answers), len(answers) - sum(answers), 0]
        == theory.count_families(4)["labelled"].tolist()
        == [150, 18, 0]
    )


def test_a_rule_that_no_two_coalitions_refute():
    """Taylor and Zwicker's magic square: rows win, and columns as heavy lose."""
    square = np.array([[4, 3, 8], [9, 5, 1], [2, 7, 6]])
    family = [
        c
        for c in coalitions(range(1, 10))
        if len(c) == 4 or (len(c) == 3 and sum(c) > 15)
    ] + square.tolist()
    assert (
        not check_proof(family, range(1, 10))
        and len(is_additive(family).certificate[0]) == 3
    )


def test_large_families_and_limits():
    weights = np.random.default_rng(0).integers(1, 30, 14)
    family = [c for c in coalitions(range(14)) if weights[list(c)].sum() >= 100]
    result = is_additive(family, range(14))
    assert [
        c
        for c in coalitions(range(14))
        if result.weights.to_numpy()[list(c)].sum() >= result.threshold
    ] == family
    chambers = [
        a + b for a in combinations(range(9), 5) for b in combinations(range(9, 18), 5)
    ]
    left, right = is_additive(chambers).certificate
    assert sorted(sum(left, ())) == sorted(sum(right, ())) and not any(
        wins(chambers, c) for c in right
    )
    assert "<b>" not in is_additive([["<b>"]])._repr_html_()
    for call, said in [
        (lambda: is_additive([range(21)]), "limit is 20"),
        (lambda: is_additive(["ab"], "a"), "'b'"),
        (lambda: theory.count_families(7), "1 to 6"),
        (lambda: is_additive(["price", "size"]), "as a list"),
    ]:
        with pytest.raises(ValueError, match=said):
            call()


@pytest.mark.parametrize("n", range(1, 7))
def test_the_swaps_pass_through_every_renaming(n):
    word, seen = (
        sum(1 << (2**k - 1) for k in range(n)),
        set(),
    )  # the chain {}, {a}, {a, b}, ... has no symmetry
    for mask, shift in zip(*(part.tolist() for part in _exchanges(n)), strict=True):
        seen.add(word)
        differ = (word ^ word >> shift) & mask
        word ^= differ | differ << shift
    assert len(seen | {word}) == len(list(permutations(range(n))))


def test_the_nearest_rule_is_the_optimum_of_the_thesis_program():
    members = np.array([[name in c for name in "abcde"] for c in coalitions("abcde")])
    for rule in theory.nearest_additive_rules(5)[::9].itertuples():
        ours, nearest = (
            np.array([wins(family, c) for c in coalitions("abcde")])
            for family in (rule.family, rule.nearest)
        )
        sign = np.where(ours, -1, 1)[:, None]
        rows = np.hstack([sign * members, -sign, -100 * np.eye(32)])
        best = linprog(
            [0] * 6 + [1] * 32,
            rows,
            -1.0 * ~ours,
            bounds=[(0, 16)] * 6 + [(0, 1)] * 32,
            integrality=[0] * 6 + [1] * 32,
        )
        assert round(best.fun) == rule.missed == (
            ours != nearest
        ).sum() and is_additive(rule.nearest, "abcde")


@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(1, 7))
def test_the_construction_picks_each_regions_best_item(seed, k, levels):
    rng = np.random.default_rng(seed)
    scores = rng.integers(levels, size=(k + 1, 7)) / 3
    gates = rng.integers(-1, 4, (k, 7))
    z = theory.build_aggregator(scores, gates)
    for items in map(list, coalitions(range(7))[1:]):
        f = scores[
            next((i for i in range(k, 0, -1) if gates[i - 1, items].min() > 0), 0),
            items,
        ]
        g = [
            sum(
                row[i] * (max(z[items, i]) - min(z[items, i]))
                for i in range(z.shape[1])
            )
            for row in z[items]
        ]
        assert f[g.index(max(g))] == f.max()


@pytest.mark.parametrize("kind", ["weights", "representations"])
def test_the_complexity_search_finds_what_a_grid_does(kind):
    rng = np.random.default_rng(0)  # the same draws as inside
    x = rng.choice([-1.0, 1.0], (3 * 60, 2)).reshape(60, 3, 2)
    signs = rng.choice([-1.0, 1.0], (60, 16))
    z = (
        x
        @ np.array(
            [
                (a, b)
                for a, b in product(np.linspace(-1, 1, 81), repeat=2)
                if abs(a) + abs(b) < 1.001
            ]
        ).T
    )
    g = (
        np.ptp(z, axis=1) * z[:, 0]
        if kind == "weights"
        else np.tanh(z[:, 0] - z.mean(1))
    )
    best = (signs.T @ g / 60).max(1)
    found = theory.rademacher_complexity(kind, 60, 2, 1, random_state=0)
    assert (found < best + 1e-3).all() and found.mean() > 0.98 * best.mean()


def test_the_bounds_by_hand():
    assert theory.weights_bound(
        m=800, d=4, lipschitz_w=3, c=2, delta=1
    ) == pytest.approx(48 * (np.log(8) / 400) ** 0.5)
    assert theory.representations_bound(
        50, 1, 2, 3, c=0.5, delta=np.exp(-4)
    ) == pytest.approx(16 * (np.log(2) / 25) ** 0.5 + 0.2)


def test_triplets_stay_in_their_blocks():
    table = pd.DataFrame(
        {
            "target": list("xxxxxyy"),
            "question": [1, 1, 1, 2, 2, 1, 1],
            "item": list("abcbaab"),
            "count": [5, 3, 2, 1, 7, 4, 0],
        }
    )
    broken = (
        theory.break_into_triplets(cl.Survey.from_counts(table))
        .to_frame()
        .set_index(["target", "question", "item"])["count"]
        .to_dict()
    )
    assert [broken[target, ("a", "b"), item] for target in "xy" for item in "ab"] == [
        12,
        4,
        4,
        0,
    ] and len(broken) == 8
