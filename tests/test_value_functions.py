"""UTA, UTADIS and Choquistic."""

import itertools

import clarabel
import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose
from scipy import optimize
from sklearn.ensemble import HistGradientBoostingClassifier

import choicelit as cl
from choicelit.mcda import UTA, UTADIS, Choquistic, plot_breakdown, plot_marginals
from choicelit.mcda.value.marginals import Basis, rising
from choicelit.mcda.value.programs import solve

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(contradict each other|dispute the direction)"
)
CURVES = [
    lambda t: 0.4 * np.expm1(-3 * t) / np.expm1(-3),
    lambda t: 0.35 * t**2 * (3 - 2 * t),
    lambda t: 0.25 * t**2.5,
]
SHAPES = [
    {},
    {"marginals": "spline"},
    {"marginals": "spline", "degree": 4, "continuity": 1, "knots": 2},
    {"marginals": "polynomial", "degree": 2},
    {"marginals": "polynomial", "degree": 10},
    {"marginals": "polynomial", "monotone": "everywhere"},
]


def smooth(n_cases, seed, noise=0.0):
    """Cases that span [0, 1] on three criteria, and their values under `CURVES`."""
    rng = np.random.default_rng(seed)
    X = np.vstack([np.eye(3), rng.random((n_cases - 3, 3))])
    values = sum(curve(column) for curve, column in zip(CURVES, X.T, strict=True))
    return X, values + rng.normal(0, noise, n_cases)


def marginal_error(model):
    """The mean distance of a model's curves from `CURVES`."""
    t = np.linspace(0, 1, 101)
    learned = np.array([model.function_.marginal(j, t) for j in range(3)])
    true = np.array([curve(t) for curve in CURVES])
    return np.abs(learned - true).mean()


def mean_marginal_error(learner, n_cases, noise=0.0):
    """The `marginal_error` over six samples."""
    samples = [smooth(n_cases, seed, noise) for seed in range(6)]
    return np.mean([marginal_error(learner.fit(X, y)) for X, y in samples])


@pytest.mark.parametrize(
    ("monotone", "margin"), [("everywhere", 0.20834), ("range", 0.22366)]
)
def test_the_worked_example_of_slides_40_to_44(monotone, margin):
    X = [[10, 7], [6, 8], [7, 5]]
    ranker = UTA(
        "max",
        marginals="polynomial",
        degree=3,
        monotone=monotone,
        ranges={0: (0, 10), 1: (0, 10)},
        method="margin",
        best="highest",
    )
    values = ranker.fit(X, [3, 2, 1]).predict(X)
    assert -np.diff(values).max() == pytest.approx(margin, abs=1e-5)


@pytest.mark.parametrize(
    ("degree", "continuity", "pieces"),
    [(1, 0, 3), (2, 1, 3), (3, 2, 3), (4, 2, 2), (5, 4, 1), (10, 9, 1)],
)
def test_the_cone_is_exactly_the_rising_curves(degree, continuity, pieces):
    """Against a linear program that asks for a non-negative slope on a fine grid."""
    basis = Basis(degree, continuity, np.linspace(0, 1, pieces + 1) ** 2)
    slopes = basis.design(np.linspace(0, 1, 4001), derivative=1)
    at_seven_points = basis.design(np.linspace(0.1, 0.9, 7))
    for seed in range(3):
        aim = np.random.default_rng(seed).normal(size=7) @ at_seven_points
        steps = cp.Variable(basis.size)
        constraints = [*rising([basis], steps), cp.sum(steps) == 1]
        problem = cp.Problem(cp.Minimize(aim @ steps), constraints)
        solve(problem)
        on_grid = optimize.linprog(
            aim,
            A_ub=-slopes,
            b_ub=np.zeros(4001),
            A_eq=np.ones((1, basis.size)),
            b_eq=[1],
            bounds=(None, None),
        )
        assert problem.value == pytest.approx(on_grid.fun, abs=2e-3)


@pytest.mark.parametrize(("degree", "continuity"), [(2, 0), (3, 1), (3, 2), (5, 3)])
def test_a_spline_has_the_continuity_asked_for_and_no_more(degree, continuity):
    knots = {0: [0.3]}
    ranker = UTA(marginals="spline", degree=degree, continuity=continuity, knots=knots)
    function = ranker.fit(*smooth(200, 0)).function_
    breaks = function.breaks[0]
    assert len(breaks) == 3
    curve = Basis(function.degree, function.continuity, breaks).curve(function.steps[0])
    knot = breaks[1]
    orders = range(continuity + 2)
    jumps = [abs(curve(knot, order) - curve(knot - 1e-12, order)) for order in orders]
    assert max(jumps[:-1]) < 1e-7 < jumps[-1]


@pytest.mark.parametrize("method", ["smooth", "uta", "uta*", "acuta"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_curves_rise_on_raw_prices_and_are_clamped(shape, method):
    unit, y = smooth(50, 1, noise=0.1)
    X = pd.DataFrame(
        {
            "price": 950_000 - 900_000 * unit[:, 0],
            "dose": 1e-6 * unit[:, 1],
            "against": -unit[:, 2],
        }
    )
    directions = {"price": "min", "dose": "max", "against": "max"}
    function = UTA(directions, method=method, **shape).fit(X, y).function_
    for criterion, weight in zip(function.criteria, function.weights, strict=True):
        worst, best = criterion.span[:: criterion.sign]
        curve = function.marginal(criterion.name, np.linspace(worst, best, 20_001))
        assert (np.diff(curve) >= 0).all()
        assert curve[0] == 0
        assert curve[-1] == weight
        far = criterion.sign * 1e300
        beyond = function.marginal(criterion.name, [worst - far, best + far])
        assert beyond.tolist() == [0, weight]
    assert function.weights.sum() == pytest.approx(1)
    if method == "smooth":
        assert function.weights["price"] > 0.4


@pytest.mark.parametrize("degree", [2, 4])
def test_an_even_degree_that_must_rise_everywhere_is_lowered(degree):
    X, y = smooth(30, 0)
    settings = {"marginals": "polynomial", "monotone": "everywhere"}
    even = UTA(degree=degree, **settings).fit(X, y)
    odd = UTA(degree=degree - 1, **settings).fit(X, y)
    assert even.function_.degree == degree - 1
    assert (even.predict(X) == odd.predict(X)).all()


def test_splines_halve_the_error_of_broken_lines():
    spline = mean_marginal_error(UTA(marginals="spline", knots=3), 100)
    linear = mean_marginal_error(UTA(marginals="linear", knots=3), 100)
    assert spline < linear / 2


def test_the_default_resists_a_high_degree():
    def error(**settings):
        ranker = UTA("max", marginals="polynomial", **settings)
        return mean_marginal_error(ranker, 60, noise=0.12)

    high_degree = error(degree=12)
    assert high_degree < 1.2 * error(degree=3)
    assert high_degree < 0.7 * error(degree=12, method="uta*")


def test_the_default_resists_a_flat_function():
    X, y = smooth(400, 0, noise=0.3)
    X[:3] *= 5  # far-off cases, on which least slack can spend all the weight
    new, _ = smooth(400, 1)

    def spread(method):
        sorter = UTADIS("max", method=method).fit(X, y > 0.5)
        return sorter.function_.value(new).std()

    assert spread("smooth") > 0.1 > spread("slack")


def test_least_slack_matches_a_linear_program_written_out():
    X, y = smooth(60, 0, noise=0.1)
    good = y > 0.5
    side = np.where(good, 1, -1)
    ranges = dict.fromkeys(range(3), (0, 1))
    sorter = UTADIS("max", knots=3, ranges=ranges, method="slack")
    function = sorter.fit(X, good).function_
    leads = side * (function.value(X) - function.thresholds[0])
    total_slack = (0.005 - leads).clip(lower=0).sum()

    # The unknowns are 12 steps, the threshold, and 60 errors.
    is_step = np.arange(73) < 12
    is_error = np.arange(73) > 12
    ramps = np.hstack([(4 * x[:, None] - np.arange(4)).clip(0, 1) for x in X.T])
    rows = -np.column_stack([side[:, None] * ramps, -side, np.eye(60)])
    best = optimize.linprog(is_error, rows, np.full(60, -0.005), [is_step], [1])
    assert total_slack == pytest.approx(best.fun, abs=1e-5)


@pytest.mark.parametrize("method", ["uta", "uta*", "acuta", "margin"])
def test_each_way_of_choosing_among_the_optima(method):
    """With straight marginals, the pairs put the first weight between 1/2 and 4/5."""
    X = [[1, 0], [0.5, 0.5], [0.25, 0], [0, 1]]
    ranker = UTA("max", knots=0, method=method, margin=1e-6)
    ranker.fit_pairs(X, [(0, 1), (3, 2)])
    w = np.linspace(0.5001, 0.7999, 30_000)
    logs = np.log(w - 0.5) + np.log(1 - 1.25 * w) + np.log(w) + np.log(1 - w)
    expected = {"uta": 0.65, "uta*": 0.65, "acuta": w[logs.argmax()], "margin": 2 / 3}
    assert ranker.function_.weights[0] == pytest.approx(expected[method], abs=1e-3)


@pytest.mark.parametrize("method", ["smooth", "uta", "uta*", "acuta", "margin"])
@pytest.mark.parametrize("marginals", ["linear", "spline"])
def test_a_short_ranking_with_a_tie_is_obeyed(marginals, method):
    X = pd.DataFrame(
        {"price": [90, 130, 150, 80, 120], "size": [30, 35, 45, 20, 25]}, list("abcde")
    )
    ranker = UTA({"price": "min", "size": "max"}, marginals=marginals, method=method)
    from_ranking = ranker.fit(X, [4, 2, 3, 3, 1]).predict(X)
    pairs = [("a", "c"), ("c", "b"), ("b", "e")]
    from_pairs = ranker.fit_pairs(X, pairs, ties=[("c", "d")]).predict(X)
    for a, b, c, d, e in (from_ranking, from_pairs):
        assert a > c > b > e
        assert c == pytest.approx(d, abs=1e-6)


def test_noisy_pairs_give_the_curves_and_the_directions():
    rng = np.random.default_rng(0)
    X, value = smooth(300, 0)
    a, b = np.array([rng.choice(300, 2, replace=False) for _ in range(2000)]).T
    b_wins = value[a] - value[b] < rng.logistic(0, 0.05, 2000)
    pairs = np.where(b_wins, [b, a], [a, b]).T
    assert marginal_error(UTA(marginals="spline").fit_pairs(X, pairs)) < 0.015
    mirrored = UTA().fit_pairs(X * [1, -1, 1], pairs)
    assert mirrored.directions_ == {0: "max", 1: "min", 2: "max"}


def test_a_coarse_ranking():
    X, y = smooth(500, 0, noise=0.02)
    assert marginal_error(UTA(marginals="spline").fit(X, pd.qcut(y, 5))) < 0.02


def test_utadis_keeps_up_with_monotone_boosting():
    X, y = smooth(8000, 0, noise=0.08)
    good = y > 0.5

    def accuracy(model):
        return model.fit(X[:2000], good[:2000]).score(X[2000:], good[2000:])

    trees = HistGradientBoostingClassifier(
        monotonic_cst=[1] * 3, max_leaf_nodes=4, random_state=0
    )
    assert accuracy(UTADIS(marginals="spline")) > accuracy(trees) - 0.01


@pytest.mark.parametrize(
    "sorter",
    [UTADIS(marginals="spline"), UTADIS(method="slack"), Choquistic(k=3)],
    ids=repr,
)
def test_sorters_share_the_criteria_handling(firms, sorter, tmp_path):
    X, y, settings = firms
    X = X.assign(same=1)
    categories = ["B", *settings["categories"]]
    sorter.set_params(directions=settings["directions"], categories=categories)
    sorter.fit(X, y)
    assert sorter.score(X, y) > 0.7
    assert sorter.function_.weights["same"] < 1e-9

    table = sorter.explain(X.assign(debt=X["debt"].mask(X.index == "F011")))
    complete = table.drop("F011")
    assert_allclose(complete.filter(like="from ").sum(axis=1), complete["value"])
    assert complete["category"].tolist() == sorter.predict(X.drop("F011")).tolist()
    extremes = sorter.predict(X.loc[["F011"] * 2].assign(debt=[99, -99]))
    assert table.loc["F011", ["lowest", "highest"]].tolist() == extremes.tolist()

    sorter.save(tmp_path / "m.json")
    loaded = cl.load(tmp_path / "m.json")
    assert (loaded.predict_proba(X) == sorter.predict_proba(X)).all()
    assert len(plot_breakdown(sorter.function_, X[:5]).patches) == 20


def test_a_ranker_is_saved_and_drawn(tmp_path):
    X, y = smooth(40, 0)
    ranker = UTA(marginals="polynomial").fit(X, y)
    ranker.save(tmp_path / "m.json")
    assert (cl.load(tmp_path / "m.json").predict(X) == ranker.predict(X)).all()
    tops = [ax.lines[0].get_ydata()[-1] for ax in plot_marginals(ranker.function_)]
    assert tops == ranker.function_.weights.tolist()


@given(
    st.integers(0, 10**6),
    st.sampled_from([UTADIS("max", marginals="spline"), Choquistic("max")]),
)
def test_improving_a_case_never_lowers_its_value(seed, sorter):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 2, (40, 3)).round(1)
    unrelated = np.arange(40) % 3
    by_first_criterion = X[:, 0] > np.median(X[:, 0])
    function = sorter.fit(X, unrelated if seed % 2 else by_first_criterion).function_
    improved = X + rng.exponential(0.3, X.shape)
    assert (function.value(improved) >= function.value(X)).all()


def test_the_choquet_integral_matches_its_definition():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(200) for _ in range(4)]) / 199
    merit = np.maximum(X[:, :2].min(1), X[:, 2]) + rng.normal(0, 0.05, 200)
    sorter = Choquistic("max", k=3).fit(X, merit > 0.6)

    # Each rise from one criterion to the next counts for the coalition that reaches it.
    order = np.argsort(X, axis=1)
    rises = np.diff(np.take_along_axis(X, order, 1), axis=1, prepend=0)
    bits = 1 << order
    coalitions = bits[:, ::-1].cumsum(1)[:, ::-1]
    worths = sorter.function_.capacity.table(range(4))[coalitions]
    assert_allclose(sorter.function_.value(X), (rises * worths).sum(1))
    indices = sorter.interaction_indices_
    assert indices.loc[0, 1] > 0 > indices.loc[0, 2]


GRID = np.array(list(itertools.product(range(3), repeat=2)))


def every_function_on_the_grid():
    """The (functions, cases) values for whole steps up to 6.

    Those realise every additive order of the 3 × 3 grid, with or without ties.
    """
    steps = np.array(list(itertools.product(range(7), repeat=4))).reshape(-1, 2, 2)
    curves = np.pad(steps.cumsum(2), ((0, 0), (0, 0), (1, 0)))
    return curves[:, 0, GRID[:, 0]] + curves[:, 1, GRID[:, 1]]


@pytest.mark.parametrize(
    ("pairs", "ties"), [([(3, 2)], []), ([(6, 4), (2, 4)], []), ([(4, 6)], [(1, 3)])]
)
def test_robust_preferences_match_enumeration(pairs, ties):
    values = every_function_on_the_grid()
    for a, b in pairs:
        values = values[values[:, a] > values[:, b]]
    for a, b in ties:
        values = values[values[:, a] == values[:, b]]
    at_least = values[:, :, None] >= values[:, None]
    ranker = UTA("max").fit_pairs(GRID, pairs, ties)
    result = ranker.robust(GRID, pairs=pairs, ties=ties)
    assert (result.necessary == at_least.all(0)).all(axis=None)
    assert (result.possible == at_least.any(0)).all(axis=None)


def test_robust_categories_match_enumeration():
    known = [2, 4, 6, 7]
    grades = np.array([0, 1, 0, 2])
    values = every_function_on_the_grid()
    thresholds = np.array(list(itertools.combinations(np.arange(0.5, 25), 2)))
    assigned = (values[:, None, :, None] >= thresholds[:, None]).sum(3).reshape(-1, 9)
    compatible = assigned[(assigned[:, known] == grades).all(1)]
    sorter = UTADIS("max").fit(GRID[known], grades)
    table = sorter.robust(GRID[known], grades, GRID)
    assert table["lowest"].tolist() == compatible.min(0).tolist()
    assert table["highest"].tolist() == compatible.max(0).tolist()


def test_a_narrower_family_settles_more():
    X, y = smooth(15, 0)
    new, _ = smooth(12, 1)
    ranker = UTA("max", marginals="polynomial", degree=3).fit(X, y)
    wide = ranker.robust(X, y, new).necessary.to_numpy()
    narrow = ranker.robust(X, y, new, same_shape=True).necessary.to_numpy()
    assert (wide <= narrow).all()
    assert wide.sum() < narrow.sum()
    with pytest.raises(cl.DataError, match="No additive value function"):
        ranker.robust(X, -y)


def test_a_solver_failure_is_never_a_model(monkeypatch):
    settings = clarabel.DefaultSettings()
    settings.max_iter = 2
    monkeypatch.setattr(clarabel, "DefaultSettings", lambda: settings)
    ranker = UTA(marginals="spline", method="uta")
    with pytest.raises(cl.ConvergenceError, match="solver"):
        ranker.fit(*smooth(30, 0))
    assert not hasattr(ranker, "function_")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"marginals": "cubic"}, "marginals must"),
        ({"degree": 3}, "Linear marginals"),
        ({"marginals": "polynomial", "degree": 30}, "from 1 to 15"),
        ({"marginals": "polynomial", "knots": 2}, "no knots"),
        ({"marginals": "spline", "continuity": 3}, "continuity must"),
        ({"marginals": "spline", "monotone": "everywhere"}, "Only a polynomial"),
        ({"knots": 500}, "limit is 1,000"),
        ({"ranges": {0: (1, 0)}}, "low, high"),
        ({"directions": "peak"}, "single-peaked"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        UTA(**settings).fit(*smooth(20, 0))


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([(0, 9)], "no case 9"),
        ([(1, 1)], "itself"),
        ([], "at least one"),
        ([(0, 1), (1, 0)], "circle"),
    ],
)
def test_bad_pairs(pairs, message):
    with pytest.raises(cl.DataError, match=message):
        UTA("max", method="uta").fit_pairs(np.eye(3), pairs)
