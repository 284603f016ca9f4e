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
]
SHAPES += [{"marginals": "polynomial", "degree": d} for d in (2, 10)] + [
    {"marginals": "polynomial", "monotone": "everywhere"}
]


def smooth(m, seed, noise=0.0):
    rng = np.random.default_rng(seed)
    X = np.vstack([np.eye(3), rng.random((m - 3, 3))])
    return X, sum(f(x) for f, x in zip(CURVES, X.T, strict=True)) + rng.normal(
        0, noise, m
    )


def marginal_error(model):
    t = np.linspace(0, 1, 101)
    return np.mean(
        [np.abs(model.function_.marginal(j, t) - f(t)) for j, f in enumerate(CURVES)]
    )


@pytest.mark.parametrize(
    ("monotone", "margin"), [("everywhere", 0.20834), ("range", 0.22366)]
)
def test_the_worked_example_of_slides_40_to_44(monotone, margin):
    X, settings = (
        [[10, 7], [6, 8], [7, 5]],
        {"ranges": {0: (0, 10), 1: (0, 10)}, "monotone": monotone},
    )
    settings["best"] = "highest"
    values = (
        UTA("max", marginals="polynomial", degree=3, method="margin", **settings)
        .fit(X, [3, 2, 1])
        .predict(X)
    )
    assert -np.diff(values).max() == pytest.approx(margin, abs=1e-5)


@pytest.mark.parametrize(
    ("degree", "continuity", "pieces"),
    [(1, 0, 3), (2, 1, 3), (3, 2, 3), (4, 2, 2), (5, 4, 1), (10, 9, 1)],
)
def test_the_cone_is_exactly_the_rising_curves(degree, continuity, pieces):
    """Against a linear program that asks for a non-negative slope on a fine grid."""
    basis = Basis(degree, continuity, np.linspace(0, 1, pieces + 1) ** 2)
    slopes = basis.curve(np.eye(basis.size))(np.linspace(0, 1, 4001), 1)
    for seed in range(3):
        aim = np.random.default_rng(seed).normal(size=7) @ basis.design(
            np.linspace(0.1, 0.9, 7)
        )
        steps = cp.Variable(basis.size)
        solve(
            problem := cp.Problem(
                cp.Minimize(aim @ steps), [*rising([basis], steps), cp.sum(steps) == 1]
            )
        )
        grid = optimize.linprog(
            aim, -slopes, np.zeros(4001), np.ones((1, basis.size)), [1], (None, None)
        )
        assert problem.value == pytest.approx(grid.fun, abs=2e-3)


@pytest.mark.parametrize(("degree", "continuity"), [(2, 0), (3, 1), (3, 2), (5, 3)])
def test_a_spline_has_the_continuity_asked_for_and_no_more(degree, continuity):
    f = (
        UTA(marginals="spline", degree=degree, continuity=continuity, knots={0: [0.3]})
        .fit(*smooth(200, 0))
        .function_
    )
    curve, knot = (
        Basis(f.degree, f.continuity, f.breaks[0]).curve(f.steps[0]),
        f.breaks[0][1],
    )
    jumps = [
        abs(np.diff(curve([knot - 1e-12, knot], order))[0])
        for order in range(continuity + 2)
    ]
    assert len(f.breaks[0]) == 3 and max(jumps[:-1]) < 1e-7 < jumps[-1]


@pytest.mark.parametrize("method", ["smooth", "uta", "uta*", "acuta"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_curves_rise_on_raw_prices_and_are_clamped(shape, method):
    X, y = smooth(50, 1, noise=0.1)
    X = pd.DataFrame(
        {
            "price": 950_000 - 900_000 * X[:, 0],
            "dose": 1e-6 * X[:, 1],
            "against": -X[:, 2],
        }
    )
    f = (
        UTA({"price": "min", "dose": "max", "against": "max"}, method=method, **shape)
        .fit(X, y)
        .function_
    )
    for c, weight in zip(f.criteria, f.weights, strict=True):
        worst, best = c.span[:: c.sign]
        u = f.marginal(c.name, np.linspace(worst, best, 20_001))
        assert (np.diff(u) >= 0).all() and u[0] == 0 and u[-1] == weight
        assert f.marginal(
            c.name, [worst - c.sign * 1e300, best + c.sign * 1e300]
        ).tolist() == [0, weight]
    assert f.weights.sum() == pytest.approx(1) and (
        method != "smooth" or f.weights["price"] > 0.4
    )


def test_splines_halve_the_error_of_broken_lines():
    errors = [
        [
            marginal_error(UTA(marginals=kind, knots=3).fit(*smooth(100, seed)))
            for kind in ("spline", "linear")
        ]
        for seed in range(6)
    ]
    spline, linear = np.mean(errors, axis=0)
    assert spline < linear / 2


def test_the_default_resists_a_high_degree_and_a_flat_function():
    def mean(**settings):
        fits = [
            UTA("max", marginals="polynomial", **settings).fit(
                *smooth(60, seed, noise=0.12)
            )
            for seed in range(6)
        ]
        return np.mean([marginal_error(fit) for fit in fits])

    assert mean(degree=12) < min(
        1.2 * mean(degree=3), 0.7 * mean(degree=12, method="uta*")
    )
    X, y = smooth(400, 0, noise=0.3)
    X[:3], new = (
        5 * X[:3],
        smooth(400, 1)[0],
    )  # far-off cases, on which least slack can spend all the weight
    spread = [
        UTADIS("max", method=m).fit(X, y > 0.5).function_.value(new).std()
        for m in ("smooth", "slack")
    ]
    assert spread[0] > 0.1 > spread[1]


def test_least_slack_matches_a_linear_program_written_out():
    X, y = smooth(60, 0, noise=0.1)
    grades, side = y > 0.5, np.where(y > 0.5, 1, -1)
    f = (
        UTADIS("max", knots=3, ranges=dict.fromkeys(range(3), (0, 1)), method="slack")
        .fit(X, grades)
        .function_
    )
    ours = (0.005 - side * (f.value(X) - f.thresholds[0])).clip(lower=0).sum()
    ramps = np.hstack([(4 * x[:, None] - np.arange(4)).clip(0, 1) for x in X.T])
    rows = -np.column_stack([side[:, None] * ramps, -side, np.eye(60)])
    best = optimize.linprog(
        np.arange(73) > 12, rows, np.full(60, -0.005), [np.arange(73) < 12], [1]
    )
    assert ours == pytest.approx(best.fun, abs=1e-5)


@pytest.mark.parametrize("method", ["uta", "uta*", "acuta", "margin"])
def test_each_way_of_choosing_among_the_optima(method):
    """With straight marginals, the ranking says that the first weight w is between 1/2 and 4/5."""
    X = [[1, 0], [0.5, 0.5], [0.25, 0], [0, 1]]
    model = UTA("max", knots=0, method=method, margin=1e-6).fit_pairs(
        X, [(0, 1), (3, 2)]
    )
    w = np.linspace(0.5001, 0.7999, 30_000)
    centre = w[
        np.argmax(np.log(w - 0.5) + np.log(1 - 1.25 * w) + np.log(w) + np.log(1 - w))
    ]
    expected = {"uta": 0.65, "uta*": 0.65, "acuta": centre, "margin": 2 / 3}[method]
    assert model.function_.weights[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("method", ["smooth", "uta", "uta*", "acuta", "margin"])
@pytest.mark.parametrize("marginals", ["linear", "spline"])
def test_a_short_ranking_with_a_tie_is_obeyed(marginals, method):
    X = pd.DataFrame(
        {"price": [90, 130, 150, 80, 120], "size": [30, 35, 45, 20, 25]}, list("abcde")
    )
    learner = UTA({"price": "min", "size": "max"}, marginals=marginals, method=method)
    for fit in (
        lambda: learner.fit(X, [4, 2, 3, 3, 1]),
        lambda: learner.fit_pairs(
            X, [("a", "c"), ("c", "b"), ("b", "e")], [("c", "d")]
        ),
    ):
        a, b, c, d, e = fit().predict(X)
        assert a > c > b > e and c == pytest.approx(d, abs=1e-6)


def test_noisy_pairs_give_the_curves_and_the_directions():
    rng, (X, value) = np.random.default_rng(0), smooth(300, 0)
    a, b = np.array([rng.choice(300, 2, replace=False) for _ in range(2000)]).T
    swap = value[a] - value[b] < rng.logistic(0, 0.05, 2000)
    pairs = np.where(swap, [b, a], [a, b]).T
    assert marginal_error(UTA(marginals="spline").fit_pairs(X, pairs)) < 0.015
    assert UTA().fit_pairs(X * [1, -1, 1], pairs).directions_ == {
        0: "max",
        1: "min",
        2: "max",
    }


def test_a_coarse_ranking():
    X, y = smooth(500, 0, noise=0.02)
    assert marginal_error(UTA(marginals="spline").fit(X, pd.qcut(y, 5))) < 0.02


def test_utadis_keeps_up_with_monotone_boosting():
    X, y = smooth(8000, 0, noise=0.08)
    grades = y > 0.5
    trees = HistGradientBoostingClassifier(
        monotonic_cst=[1] * 3, max_leaf_nodes=4, random_state=0
    )
    ours, theirs = (
        m.fit(X[:2000], grades[:2000]).score(X[2000:], grades[2000:])
        for m in (UTADIS(marginals="spline"), trees)
    )
    assert ours > theirs - 0.01


@pytest.mark.parametrize(
    "learner",
    [UTADIS(marginals="spline"), UTADIS(method="slack"), Choquistic(k=3)],
    ids=repr,
)
def test_sorters_share_the_criteria_handling(firms, learner, tmp_path):
    X, y, settings = firms
    X = X.assign(same=1)
    model = learner.set_params(
        directions=settings["directions"], categories=["B", *settings["categories"]]
    ).fit(X, y)
    assert model.score(X, y) > 0.7 and model.function_.weights["same"] < 1e-9
    table = model.explain(X.assign(debt=X["debt"].mask(X.index == "F011")))
    assert_allclose(
        table.filter(like="from ").drop("F011").sum(axis=1), table["value"].drop("F011")
    )
    assert (
        table["category"].drop("F011").tolist()
        == model.predict(X.drop("F011")).tolist()
    )
    ends = model.predict(X.loc[["F011"] * 2].assign(debt=[99, -99]))
    assert table.loc["F011", ["lowest", "highest"]].tolist() == ends.tolist()
    model.save(tmp_path / "m.json")
    assert (
        cl.load(tmp_path / "m.json").predict_proba(X) == model.predict_proba(X)
    ).all()
    assert len(plot_breakdown(model.function_, X[:5]).patches) == 20


def test_a_ranker_is_saved_and_drawn(tmp_path):
    X, y = smooth(40, 0)
    (model := UTA(marginals="polynomial").fit(X, y)).save(tmp_path / "m.json")
    assert (cl.load(tmp_path / "m.json").predict(X) == model.predict(X)).all()
    assert [
        ax.lines[0].get_ydata()[-1] for ax in plot_marginals(model.function_)
    ] == model.function_.weights.tolist()


@given(
    st.integers(0, 10**6),
    st.sampled_from([UTADIS("max", marginals="spline"), Choquistic("max")]),
)
def test_improving_a_case_never_lowers_its_value(seed, learner):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 2, (40, 3)).round(1)
    f = learner.fit(
        X, np.arange(40) % 3 if seed % 2 else X[:, 0] > np.median(X[:, 0])
    ).function_
    assert (f.value(X + rng.exponential(0.3, X.shape)) >= f.value(X)).all()


def test_the_choquet_integral_matches_its_definition():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.permutation(200) for _ in range(4)]) / 199
    model = Choquistic("max", k=3).fit(
        X, np.maximum(X[:, :2].min(1), X[:, 2]) + rng.normal(0, 0.05, 200) > 0.6
    )
    order = np.argsort(X, axis=1)
    rises = np.diff(np.take_along_axis(X, order, 1), axis=1, prepend=0)
    worths = model.function_.capacity.table(range(4))[
        (1 << order)[:, ::-1].cumsum(1)[:, ::-1]
    ]
    assert_allclose(model.function_.value(X), (rises * worths).sum(1))
    assert (
        model.interaction_indices_.loc[0, 1] > 0 > model.interaction_indices_.loc[0, 2]
    )


def test_robust_conclusions_match_enumeration():
    """On a 3 × 3 grid, whole steps up to 6 realise every additive order, with or without ties."""
    grid = np.array(list(itertools.product(range(3), repeat=2)))
    steps = np.array(list(itertools.product(range(7), repeat=4))).reshape(-1, 2, 2)
    curves = np.pad(steps.cumsum(2), ((0, 0), (0, 0), (1, 0)))
    values = curves[:, 0, grid[:, 0]] + curves[:, 1, grid[:, 1]]
    for pairs, ties in [([(3, 2)], []), ([(6, 4), (2, 4)], []), ([(4, 6)], [(1, 3)])]:
        keep = np.all(
            [values[:, a] > values[:, b] for a, b in pairs]
            + [values[:, a] == values[:, b] for a, b in ties],
            0,
        )
        at_least = values[keep][:, :, None] >= values[keep][:, None]
        result = (
            UTA("max").fit_pairs(grid, pairs, ties).robust(grid, pairs=pairs, ties=ties)
        )
        assert (result.necessary == at_least.all(0)).all(axis=None) and (
            result.possible == at_least.any(0)
        ).all(axis=None)
    known, grades = [2, 4, 6, 7], np.array([0, 1, 0, 2])
    cuts = np.array(list(itertools.combinations(np.arange(0.5, 25), 2)))
    ranks = (values[:, None, :, None] >= cuts[:, None]).sum(3).reshape(-1, 9)
    ranks = ranks[(ranks[:, known] == grades).all(1)]
    table = UTADIS("max").fit(grid[known], grades).robust(grid[known], grades, grid)
    assert (
        table["lowest"].tolist() == ranks.min(0).tolist()
        and table["highest"].tolist() == ranks.max(0).tolist()
    )


def test_a_narrower_family_settles_more():
    X, y = smooth(15, 0)
    model, new = (
        UTA("max", marginals="polynomial", degree=3).fit(X, y),
        smooth(12, 1)[0],
    )
    wide, narrow = (
        model.robust(X, y, new, same_shape=same).necessary.to_numpy()
        for same in (False, True)
    )
    assert (wide <= narrow).all() and wide.sum() < narrow.sum()
    with pytest.raises(cl.DataError, match="No additive value function"):
        model.robust(X, -y)


def test_a_solver_failure_is_never_a_model(monkeypatch):
    (settings := clarabel.DefaultSettings()).max_iter = 2
    monkeypatch.setattr(clarabel, "DefaultSettings", lambda: settings)
    model = UTA(marginals="spline", method="uta")
    with pytest.raises(cl.ConvergenceError, match="solver"):
        model.fit(*smooth(30, 0))
    assert not hasattr(model, "function_")


@pytest.mark.parametrize(
    ("settings", "said"),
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
def test_refusals(settings, said):
    with pytest.raises(ValueError, match=said):
        UTA(**settings).fit(*smooth(20, 0))


@pytest.mark.parametrize(
    ("pairs", "said"),
    [
        ([(0, 9)], "no case 9"),
        ([(1, 1)], "itself"),
        ([], "at least one"),
        ([(0, 1), (1, 0)], "circle"),
    ],
)
def test_bad_pairs(pairs, said):
    with pytest.raises(cl.DataError, match=said):
        UTA("max", method="uta").fit_pairs(np.eye(3), pairs)
