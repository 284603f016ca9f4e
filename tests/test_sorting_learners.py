"""The search, the metaheuristic and the integer program, on every kind of rule."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import choicelit as cl
from choicelit.mcda import NCS, UTA, UTADIS, Choquistic, MRSort, simulate_cases
from choicelit.mcda.criteria import read_cases, read_grades
from choicelit.mcda.learning.metaheuristic import improve_profiles
from choicelit.mcda.learning.mip import beat
from choicelit.mcda.learning.model_class import Space
from choicelit.mcda.learning.rounding import round_rule
from choicelit.mcda.learning.search import Search

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(contradict each other|dispute the direction)"
)


def space_of(X, y, directions="max", **settings):
    return Space(
        read_cases(
            X, y, directions, lambda table, name: read_grades(table, name, None)
        ),
        **settings,
    )


@given(st.integers(0, 10**6), st.sampled_from(["max", "peak", None]), st.integers(1, 2))
def test_a_sweep_finds_the_best_thresholds(seed, direction, k):
    rng = np.random.default_rng(seed)
    X, grades = rng.integers(4, size=(30, 2)).astype(float), np.arange(30) % 3
    space = space_of(X, grades, [direction, "max"], k=k)
    space.slots.flip_cost[0] *= 0 if direction is None else 1
    search, (first, second) = Search(space, rng), space.cases.values
    search.rng = type("Turn", (), {"permutation": lambda self, n: np.arange(1)})()
    rule = Search(space, rng).start(0)
    rule.theta[:-1] = [2, 1.5, 1.75] if k == 1 else [2, 1.5, 0.5, 1, 1.75]

    def loss(sign, cuts):
        cuts = np.r_[cuts, np.inf, np.inf][:4, None]
        a, b = (
            (sign * first >= cuts[:2]) & (first < cuts[:1:-1]),
            second >= rule.cuts[:2, 1:],
        )
        p = 0.05 + 0.9 / (
            1 + np.exp(1.75 - 2 * a - 1.5 * b - (k > 1) * (0.5 * (a | b) + (a & b)))
        )
        return -np.log(np.where(grades > [[0], [1]], p, 1 - p)).sum()

    search._sweep(rule, search.votes(rule))
    options = list(
        itertools.combinations_with_replacement(
            range(-3, 5), 4 if direction == "peak" else 2
        )
    )
    best = min(
        loss(sign, cuts)
        for sign in (1, -1)[: 1 + (direction is None)]
        for cuts in options
    )
    assert loss(rule.sign[0], rule.cuts[:, 0]) == pytest.approx(best)


@pytest.mark.parametrize(
    "kind", [{"k": 2}, {"veto": "binary"}, {"veto": "coalitional"}], ids=str
)
def test_the_matching_learner_beats_plain_weights(kind):
    scores = []
    for seed in range(50, 58):
        X, y, _ = simulate_cases(6, 3, 4000, **kind, random_state=seed)
        learners = (
            (NCS if "k" in kind else MRSort)(**kind, random_state=0),
            MRSort(random_state=0),
        )
        scores.append(
            [
                learner.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
                for learner in learners
            ]
        )
    matching, plain = np.mean(scores, axis=0)
    assert matching >= 0.98 and matching > plain


def test_a_veto_that_does_not_help_is_left_out(firms):
    X, y, settings = firms
    assert MRSort(**settings, veto="coalitional").fit(X, y).rule_.veto is None


def test_a_few_coarse_criteria_on_which_the_smooth_loss_misleads(dataset):
    cases = dataset("asa_accept3")
    fits = [
        MRSort(cases.directions, cases.categories, method=m, random_state=0)
        for m in ("search", "mip")
    ]
    search, exact = (
        learner.fit(cases.X, cases.y).score(cases.X, cases.y) for learner in fits
    )
    assert search == exact > 0.92


def test_the_integer_program_gives_small_weights():
    X, y, _ = simulate_cases(4, 2, 40, noise=0.2, random_state=2)
    space = space_of(X, y)
    assert (
        round_rule(
            beat(space, 0, 60)[0], space.cases.values, space.fixed, space.shares
        ).weights.max()
        <= 5
    )


def test_a_single_peaked_criterion():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"pulse": rng.integers(30, 140, 900), "oxygen": rng.integers(85, 101, 900)}
    )
    y = 1 * (X["pulse"].between(50, 110) & (X["oxygen"] >= 90)) + (
        X["pulse"].between(60, 90) & (X["oxygen"] >= 95)
    )
    rule = MRSort({"pulse": "peak"}, random_state=0).fit(X, y).rule_
    assert rule.to_frame().loc["pulse", [1, 2]].tolist() == ["50 to 110", "60 to 90"]


def families(n):
    """Every rule that small whole weights can express, as a table over the coalitions."""
    coalitions = np.arange(1 << n)[:, None] >> np.arange(n) & 1
    worths = [coalitions @ w for w in itertools.product(range(4), repeat=n)]
    return np.unique(
        [worth >= majority for worth in worths for majority in range(3 * n + 2)], axis=0
    )


def most_right(X, y, family, veto=None):
    """By trying every profile with every family of coalitions."""
    X, y, bits, boundaries = (
        np.asarray(X),
        np.asarray(y),
        1 << np.arange(X.shape[1]),
        y.max(),
    )
    levels = list(
        itertools.combinations_with_replacement(range(X.max() + 2), boundaries)
    )
    profiles = np.array(list(itertools.product(levels, repeat=X.shape[1]))).transpose(
        0, 2, 1
    )
    codes = (profiles[:, :, None] <= X) @ bits  # (profiles, boundaries, cases)
    if veto is None:
        return max((table[codes].sum(1) == y).sum(1).max() for table in family)
    allowed, clear = (profiles[:, None] >= profiles).all((2, 3)), veto[:, codes[:, 0]]
    return max(
        ((table[codes[:, 0], None].transpose(0, 2, 1) & c) == y).sum(2)[allowed].max()
        for table in family
        for c in clear
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n", "categories", "kind"),
    [
        (3, 3, None),
        (4, 2, None),
        (4, 2, 2),
        (4, 2, 3),
        (3, 2, "binary"),
        (3, 2, "coalitional"),
    ],
)
def test_the_integer_program_finds_what_enumeration_does(n, categories, kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(24, n))
    y = pd.qcut(X.sum(1) + rng.normal(0, 1.5, 24), categories, labels=False)
    family, veto, settings = (
        families(n),
        None,
        {"veto": kind} if isinstance(kind, str) else {"k": kind or 1},
    )
    if kind in (2, 3):  # on four criteria every monotone family is 2-additive
        halves = families(3)
        family = np.array(
            [np.append(a, b) for a in halves for b in halves if (a <= b).all()]
        )
        assert len(family) == 168
    elif kind:
        veto = np.arange(8)[None] == 7 if kind == "binary" else family[family[:, -1]]
    best, space = most_right(X, y, family, veto), space_of(X, y, **settings)
    rule, most = beat(space, 0, 60)
    assert np.sum(rule.predict(X) == y) == most == best
    model = NCS(
        "max", **{"k": 1} | settings, method="mip", patience=0, random_state=0
    ).fit(X, y)
    assert np.sum(model.predict(X) == y) == best and model.optimality_gap_ == 0


def test_out_of_time_the_program_keeps_the_default_rule_and_says_the_gap(tmp_path):
    X, y, _ = simulate_cases(6, 3, 300, noise=0.2, random_state=0)
    with pytest.warns(cl.DataWarning, match="did not finish"):
        model = MRSort(method="mip", time_limit=0.5, random_state=0).fit(X, y)
    assert (
        MRSort(random_state=0).fit(X, y).score(X, y)
        <= model.score(X, y)
        <= 1 - model.optimality_gap_ + 1e-9
    )
    model.save(tmp_path / "m.json")
    assert cl.load(tmp_path / "m.json").optimality_gap_ == model.optimality_gap_ > 0


@given(st.integers(0, 10**6))
def test_the_profile_heuristic_takes_the_move_with_the_best_index(seed):
    rng = np.random.default_rng(seed)
    x, grades, other = (
        rng.permutation(12.0 * np.arange(12)),
        rng.integers(2, size=12),
        rng.choice([0, 0.3, 0.6], 12),
    )
    before, index = other + 0.4 * (x >= 60) >= 0.5, {}
    for cut in {*x, np.inf} - {60}:
        crossed, after = (x >= cut) != (x >= 60), other + 0.4 * (x >= cut) >= 0.5
        helped = crossed & (grades == (cut < 60))
        V, W = (
            np.sum(helped & (before != grades) & (flag == (after == grades)))
            for flag in (True, False)
        )
        Q, R = (
            np.sum(crossed & (before == grades) & (after != grades)),
            np.sum(crossed & ~helped & (before != grades)),
        )
        index[cut] = (2 * V + W) / max(V + W + 5 * Q + R, 1)
    cuts, limits = (
        np.array([[60.0], [np.inf]]),
        np.multiply.outer([-np.inf, np.inf], np.ones((2, 1))),
    )
    lead = (other + 0.4 * (x >= 60) - 0.5)[None]
    improve_profiles(
        x[None], x.argsort()[None], grades, cuts, limits, np.array([0.4]), lead, 1, rng
    )
    moved = [
        cut for cut in index if np.allclose(lead[0], other + 0.4 * (x >= cut) - 0.5)
    ]
    assert [index[cut] for cut in moved] == [max(index.values())] or (
        not moved and max(index.values()) < 1
    )


def test_the_metaheuristic_learns_and_follows_its_objective():
    X, y, _ = simulate_cases(5, 3, 500, random_state=1)
    assert (
        MRSort("max", method="metaheuristic", random_state=0).fit(X, y).score(X, y)
        > 0.97
    )
    gains = []
    for seed in range(4):
        X, y, _ = simulate_cases(5, 2, 200, noise=0.25, random_state=seed)
        fits = [
            MRSort("max", method="metaheuristic", objective=o, random_state=0).fit(X, y)
            for o in ("accuracy", "auc")
        ]
        gains.append(
            np.diff(
                [
                    (fit.score(X, y), roc_auc_score(y, fit.predict_proba(X)[:, 1]))
                    for fit in fits
                ],
                axis=0,
            )[0]
        )
    accuracy, auc = np.mean(gains, axis=0)
    assert accuracy < 0 < auc


@pytest.mark.parametrize(
    "learner",
    [
        MRSort(),
        MRSort(method="metaheuristic"),
        MRSort(method="mip"),
        MRSort(veto="binary"),
        NCS(),
    ],
    ids=repr,
)
def test_what_is_fixed_stays_fixed(firms, learner):
    X, y, settings = firms
    limits = {
        "thresholds": {"margin": [None, 12.345], "audit": ["fair", "fair"]},
        "weights": {"debt": (0.5, 0.6)},
    }
    rule = learner.set_params(**settings, **limits).fit(X[:40], y[:40]).rule_
    assert rule.thresholds[1, 0] == 12.345 and rule.thresholds[:, 2].tolist() == [1, 1]
    assert (
        0.5 - 1e-6 <= rule.capacity.shapley()[1] <= 0.6 + 1e-6
        and learner.score(X[:40], y[:40]) > 0.75
    )


def test_true_knowledge_costs_nothing():
    X, y, truth = simulate_cases(6, 3, 600, random_state=3)
    weights = {
        name: (0.8 * w, 1.2 * w) for name, w in zip(X, truth.weights, strict=True)
    }
    model = MRSort(
        "max",
        thresholds={"c2": truth.thresholds[:, 1]},
        weights=weights,
        random_state=0,
    ).fit(X, y)
    assert model.score(X, y) >= 0.99 and np.allclose(
        model.rule_.capacity.shapley(), truth.weights, rtol=0.2001
    )
    assert MRSort(weights={"c1": 0}, random_state=0).fit(X, y).rule_.weights[0] == 0


@given(
    st.integers(0, 10**6),
    st.sampled_from([None, "binary", "coalitional"]),
    st.integers(1, 3),
    st.booleans(),
)
def test_rounding_never_changes_how_a_training_case_is_sorted(seed, veto, k, peak):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(8, 80), 4)) * [1, 1e-3, 1e4, 1]
    X[:, 3] = X[:, 3].round()
    space = space_of(
        X,
        np.arange(len(X)) % 4,
        ["peak" if peak else "max", "min", "max", "max"],
        k=k,
        veto=veto,
    )
    search = Search(space, rng)
    found = search.kick(search.kick(search.start(0.2)))
    found.theta[:-2] += rng.exponential(0.1, len(found.theta) - 2) * search.free[:-2]
    rule, values = space.rule(found), space.cases.values
    assert (rule.assign(values) == (search.margins(found) >= 0).sum(0)).all()
    assert (
        round_rule(rule, values, space.fixed, space.shares).assign(values)
        == rule.assign(values)
    ).all()


def test_thresholds_are_the_roundest_that_sort_alike():
    """No decisive case lies between 2.6 and 3.3, although others do."""
    X = pd.DataFrame(
        {"a": [1.1, 2.6, 3.3, 4.7, 2.7, 2.8, 2.9, 3.1, 3.2, 9], "b": [1] * 4 + [0] * 6}
    )
    assert MRSort("max", random_state=0).fit(
        X, [0, 0, 1, 1] + [0] * 6
    ).rule_.thresholds.tolist() == [[3, 1]]


def test_the_audit_finds_every_contradiction():
    X, y, _ = simulate_cases(3, 3, 150, noise=0.2, random_state=0)
    X = X.round(1)
    audit = MRSort("max", random_state=0).fit(X, y).audit(X, y)
    every = np.argwhere(
        (X.to_numpy()[:, None] >= X.to_numpy()).all(2)
        & (y.to_numpy()[:, None] < y.to_numpy())
    )
    assert (
        sorted(audit.pairs[["better", "worse"]].to_numpy().tolist()) == every.tolist()
    )
    assert (
        audit.cases["contradictions"].sum() == 2 * len(every)
        and not audit.directions["disputed"].any()
    )


def test_cases_near_a_threshold_are_the_unstable_ones():
    x = np.linspace(0, 1, 41)[:, None]
    model = MRSort("max", random_state=0).fit(x, x[:, 0] > 0.51)
    table = model.stability(
        x, x[:, 0] > 0.51, [[0.1], [0.502], [0.9]], runs=60, random_state=0
    )
    assert (
        table["agreement"][0] == table["agreement"][2] == 1
        and 0.2 < table["agreement"][1] < 0.9
    )
    assert table.loc[1, ["lowest", "highest"]].tolist() == [False, True]


@pytest.mark.parametrize(
    ("learner", "said"),
    [
        (MRSort(method="anneal"), "method must"),
        (NCS(method="metaheuristic"), "method must"),
        (MRSort(objective="auc"), "objective must"),
        (MRSort(method="metaheuristic", veto="binary"), "no vetoes"),
        (MRSort(veto=True), "veto must"),
        (NCS(k=3), "12 for k=3"),
        (NCS(method="mip"), "limit is 50,000"),
        (MRSort(thresholds={"c1": [1, 2]}), "give its direction"),
        (MRSort("max", thresholds={"c1": [2, 1]}), "at least as demanding"),
        (MRSort("max", thresholds={"c1": 1}), "for each of 1, 2"),
        (MRSort(weights={"c1": 0.6, "c2": (0.5, None)}), "add up to 1"),
        (MRSort(weights={"size": 0.6}), "'size'"),
    ],
)
def test_refusals(learner, said):
    with pytest.raises(ValueError, match=said):
        learner.fit(*simulate_cases(13, 3, 400, random_state=0)[:2])


def excused(estimator):
    return {
        "check_classifiers_classes": "it would have 'one' and 'two' put in order, and we never guess an order of words",
        "check_dtype_object": "a dict in a cell raises DataError, like all bad data, where the check wants TypeError",
    }


@parametrize_with_checks(
    [
        MRSort(random_state=0),
        NCS(random_state=0),
        UTADIS(marginals="spline"),
        Choquistic(),
        UTA(),
    ],
    expected_failed_checks=excused,
)
@pytest.mark.filterwarnings("ignore::choicelit.errors.DataWarning")
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
