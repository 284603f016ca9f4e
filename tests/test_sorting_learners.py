"""The search, the metaheuristic and the integer program, on every kind of rule."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import choicelit as cl
from choicelit.mcda import NCS, UTA, UTADIS, Choquistic, MRSort, simulate_cases
from choicelit.mcda.learning.layout import VETO_SIDE, VOTE_SIDE, SortedCases
from choicelit.mcda.learning.metaheuristic import improve_profiles
from choicelit.mcda.learning.mip import solve_mip
from choicelit.mcda.learning.model_class import ModelClass
from choicelit.mcda.learning.rounding import round_rule
from choicelit.mcda.learning.search import move_thresholds
from choicelit.mcda.learning.threshold_step import cast_votes
from choicelit.mcda.learning.training_set import TrainingSet, kick, starting_rule
from choicelit.mcda.read.cases import read_cases
from choicelit.mcda.read.grades import read_grades
from choicelit.mcda.rules.thresholds import just_under, passes

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(contradict each other|dispute the direction)"
)


def model_class_of(X, y, directions="max", **settings):
    def grade(table, name):
        return read_grades(table, name, None)

    return ModelClass(read_cases(X, y, directions, grade), **settings)


def rounded(rule, model_class):
    values = model_class.cases.values
    return round_rule(rule, values, model_class.fixed_cuts, model_class.shares)


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_the_compiled_votes_are_those_of_passes(sign):
    values = np.array([-2, -1, -0.0, 0, just_under(1), 1, 2, np.nan])
    values = np.tile(values, 9)  # long enough for the vectorised loop, and its tail
    ends = [-np.inf, -1, 0, 1, np.inf]
    cuts = np.array(list(itertools.combinations_with_replacement(ends, 2))).T.copy()
    least, too_high = cuts[:, :, None]
    criterion = np.zeros(len(least), int)
    signs = np.full(len(least), sign)
    compiled = cast_votes(values[None], criterion, signs, cuts)[:, 0]
    assert_array_equal(compiled, passes(sign * values, least, just_under(too_high)))


@given(st.integers(0, 10**6), st.sampled_from(["max", "peak", None]), st.integers(1, 2))
def test_a_threshold_step_finds_the_best_thresholds(seed, direction, k):
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(30, 2)).astype(float)
    grades = np.arange(30) % 3
    model_class = model_class_of(X, grades, [direction, "max"], k=k)
    if direction is None:
        model_class.conditions.reversal_cost[0] = 0
    first, second = model_class.cases.values
    training = TrainingSet(model_class, rng)
    rule = starting_rule(training, rng)
    rule.parameters[:-1] = [2, 1.5, 1.75] if k == 1 else [2, 1.5, 0.5, 1, 1.75]

    def loss(sign, cuts):
        cuts = np.r_[cuts, np.inf, np.inf][:4, None]
        a = passes(sign * first, cuts[:2], just_under(cuts[:1:-1]))
        b = passes(second, rule.cuts[:2, 1:])
        support = 2 * a + 1.5 * b
        if k == 2:
            support += 0.5 * (a | b) + (a & b)
        p_above = 0.05 + 0.9 * expit(support - 1.75)
        return -np.log(np.where(grades > [[0], [1]], p_above, 1 - p_above)).sum()

    move_thresholds(training, rule, training.votes(rule), turns=np.arange(1))
    n_cuts = 4 if direction == "peak" else 2
    all_cuts = itertools.combinations_with_replacement(range(-3, 5), n_cuts)
    signs = (1, -1) if direction is None else (1,)
    best = min(loss(sign, cuts) for sign, cuts in itertools.product(signs, all_cuts))
    assert loss(rule.sign[0], rule.cuts[:, 0]) == pytest.approx(best)


@pytest.mark.parametrize("veto", [None, "binary", "coalitional"])
def test_the_two_steps_agree_on_the_margins(veto):
    """Each counts the terms by a loop of its own."""
    rng = np.random.default_rng(0)
    X, y, _ = simulate_cases(4, 3, 200, noise=0.1, random_state=0)
    model_class = model_class_of(X, y, k=3, veto=veto)
    training = TrainingSet(model_class, rng)
    rule = kick(training, starting_rule(training, rng), rng)
    rule.parameters += rng.random(len(rule.parameters))
    design, below, above = training.coalitions(training.votes(rule))

    def margins_on(side):
        return np.where(model_class.terms.side == side, rule.parameters, 0) @ design

    by_coalition = margins_on(VOTE_SIDE)
    if veto:
        by_coalition = np.minimum(by_coalition, margins_on(VETO_SIDE))
    margins = training.margins(rule)
    is_above = y.to_numpy() > [[0], [1]]
    for counts, decisions in ((below, ~is_above), (above, is_above)):
        counted = np.repeat(by_coalition, counts.astype(int))
        assert_allclose(np.sort(counted), np.sort(margins[decisions]), atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", [{"k": 2}, {"veto": "binary"}, {"veto": "coalitional"}], ids=str
)
def test_the_matching_learner_beats_plain_weights(kind):
    def held_out_score(learner, seed):
        X, y, _ = simulate_cases(6, 3, 4000, **kind, random_state=seed)
        return learner.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])

    def mean_score(learner):
        return np.mean([held_out_score(learner, seed) for seed in range(50, 58)])

    learner_type = NCS if "k" in kind else MRSort
    matching = mean_score(learner_type(**kind, random_state=0))
    assert matching >= 0.98
    assert matching > mean_score(MRSort(random_state=0))


def test_a_veto_that_does_not_help_is_left_out(firms):
    X, y, settings = firms
    assert MRSort(**settings, veto="coalitional").fit(X, y).rule_.veto is None


def test_a_few_coarse_criteria_on_which_the_smooth_loss_misleads(dataset):
    cases = dataset("asa_accept3")

    def score(method):
        model = MRSort(
            cases.directions, cases.categories, method=method, random_state=0
        )
        return model.fit(cases.X, cases.y).score(cases.X, cases.y)

    assert score("search") == score("mip") > 0.92


@pytest.mark.slow
def test_the_integer_program_gives_small_weights():
    X, y, _ = simulate_cases(4, 2, 40, noise=0.2, random_state=2)
    model_class = model_class_of(X, y)
    rule = solve_mip(model_class, to_beat=0, time_limit=60).rule
    assert rounded(rule, model_class).weights.max() <= 5


def test_a_single_peaked_criterion():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"pulse": rng.integers(30, 140, 900), "oxygen": rng.integers(85, 101, 900)}
    )
    fair = X["pulse"].between(50, 110) & (X["oxygen"] >= 90)
    good = X["pulse"].between(60, 90) & (X["oxygen"] >= 95)
    y = fair.astype(int) + good
    rule = MRSort({"pulse": "peak"}, random_state=0).fit(X, y).rule_
    assert rule.to_frame().loc["pulse", [1, 2]].tolist() == ["50 to 110", "60 to 90"]


def weighted_families(n):
    """Every rule that small whole weights express, as a table over the coalitions."""
    coalitions = (np.arange(1 << n)[:, None] >> np.arange(n)) & 1
    tables = []
    for weights in itertools.product(range(4), repeat=n):
        worths = coalitions @ weights
        tables += [worths >= majority for majority in range(3 * n + 2)]
    return np.unique(tables, axis=0)


def monotone_families_of_four():
    """A family without the fourth criterion, and then a wider one with it."""
    pairs = itertools.product(weighted_families(3), repeat=2)
    families = np.array([np.append(a, b) for a, b in pairs if (a <= b).all()])
    assert len(families) == 168
    return families


def most_right(X, y, families, veto_families=None):
    """By trying every profile with every family of coalitions."""
    n = X.shape[1]
    levels = itertools.combinations_with_replacement(range(X.max() + 2), y.max())
    profiles = np.array(list(itertools.product(levels, repeat=n))).transpose(0, 2, 1)
    bits = 1 << np.arange(n)
    coalitions = (profiles[:, :, None] <= X) @ bits  # (profiles, boundaries, cases)
    if veto_families is None:
        verdicts = (family[coalitions].sum(axis=1) for family in families)
        return max((verdict == y).sum(axis=1).max() for verdict in verdicts)

    # There is one boundary. The axes are the profile, the veto's profile and the case.
    coalitions = coalitions[:, 0]
    veto_is_lower = (profiles[:, None] >= profiles).all(axis=(2, 3))
    best = 0
    for family, veto_family in itertools.product(families, veto_families):
        verdicts = family[coalitions][:, None] & veto_family[coalitions]
        best = max(best, (verdicts == y).sum(axis=2)[veto_is_lower].max())
    return best


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("n", "categories", "k", "veto"),
    [
        (3, 3, 1, None),
        (4, 2, 1, None),
        (4, 2, 2, None),
        (4, 2, 3, None),
        (3, 2, 1, "binary"),
        (3, 2, 1, "coalitional"),
    ],
)
def test_the_integer_program_finds_what_enumeration_does(n, categories, k, veto, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(24, n))
    y = pd.qcut(X.sum(axis=1) + rng.normal(0, 1.5, 24), categories, labels=False)
    # On four criteria every monotone family is 2-additive.
    families = weighted_families(n) if k == 1 else monotone_families_of_four()
    veto_families = None
    if veto == "binary":
        veto_families = [np.arange(8) == 7]
    elif veto == "coalitional":
        veto_families = families[families[:, -1]]
    best = most_right(X, y, families, veto_families)

    model_class = model_class_of(X, y, k=k, veto=veto)
    found = solve_mip(model_class, to_beat=0, time_limit=60)
    assert np.sum(found.rule.predict(X) == y) == found.most_right == best
    model = NCS("max", k=k, veto=veto, method="mip", patience=0, random_state=0)
    assert np.sum(model.fit(X, y).predict(X) == y) == best
    assert model.optimality_gap_ == 0


def test_out_of_time_the_program_keeps_the_default_rule_and_says_the_gap(tmp_path):
    X, y, _ = simulate_cases(6, 3, 300, noise=0.2, random_state=0)
    with pytest.warns(cl.DataWarning, match="did not finish"):
        model = MRSort(method="mip", time_limit=0.5, random_state=0).fit(X, y)
    by_search = MRSort(random_state=0).fit(X, y).score(X, y)
    assert by_search <= model.score(X, y) <= 1 - model.optimality_gap_ + 1e-9
    model.save(tmp_path / "m.json")
    assert cl.load(tmp_path / "m.json").optimality_gap_ == model.optimality_gap_ > 0


@given(st.integers(0, 10**6))
def test_the_profile_heuristic_takes_the_move_with_the_best_index(seed):
    rng = np.random.default_rng(seed)
    x = rng.permutation(12.0 * np.arange(12))
    grades = rng.integers(2, size=12)
    other_support = rng.choice([0, 0.3, 0.6], 12)

    def margin_at(cut):
        return other_support + 0.4 * passes(x, cut) - 0.5

    right_before = (margin_at(60) >= 0) == grades
    index = {}
    for cut in {*x, np.inf} - {60}:
        right_after = (margin_at(cut) >= 0) == grades
        crossed = passes(x, cut) != passes(x, 60)
        helped = crossed & (grades == (cut < 60))
        V = np.sum(helped & ~right_before & right_after)
        W = np.sum(helped & ~right_before & ~right_after)
        Q = np.sum(crossed & right_before & ~right_after)
        R = np.sum(crossed & ~helped & ~right_before)
        index[cut] = (2 * V + W) / max(V + W + 5 * Q + R, 1)

    cases = SortedCases(x[None], x.argsort()[None], grades)
    cuts = np.array([[60.0], [np.inf]])
    high = np.full_like(cuts, np.inf)
    margins = margin_at(60)[None]
    improve_profiles(cases, -high, high, np.array([0.4]), 1, rng, margins, cuts)
    taken = [index[cut] for cut in index if np.allclose(margins[0], margin_at(cut))]
    if taken:
        assert taken == [max(index.values())]
    else:
        assert max(index.values()) < 1
        assert_allclose(margins[0], margin_at(60))


def test_the_metaheuristic_learns_and_follows_its_objective():
    X, y, _ = simulate_cases(5, 3, 500, random_state=1)
    model = MRSort("max", method="metaheuristic", random_state=0)
    assert model.fit(X, y).score(X, y) > 0.97

    def accuracy_and_auc(objective, seed):
        X, y, _ = simulate_cases(5, 2, 200, noise=0.25, random_state=seed)
        model.set_params(objective=objective).fit(X, y)
        auc = roc_auc_score(y, model.predict_proba(X)[:, 1])
        return np.array([model.score(X, y), auc])

    gains = [
        accuracy_and_auc("auc", seed) - accuracy_and_auc("accuracy", seed)
        for seed in range(4)
    ]
    accuracy_gain, auc_gain = np.mean(gains, axis=0)
    assert accuracy_gain < 0 < auc_gain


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
    assert rule.thresholds[1, 0] == 12.345
    assert rule.thresholds[:, 2].tolist() == [1, 1]
    assert 0.5 - 1e-6 <= rule.capacity.shapley()[1] <= 0.6 + 1e-6
    assert learner.score(X[:40], y[:40]) > 0.75


def test_true_knowledge_costs_nothing():
    X, y, truth = simulate_cases(6, 3, 600, random_state=3)
    weights = {
        name: (0.8 * w, 1.2 * w) for name, w in zip(X, truth.weights, strict=True)
    }
    thresholds = {"c2": truth.thresholds[:, 1]}
    model = MRSort("max", thresholds=thresholds, weights=weights, random_state=0)
    assert model.fit(X, y).score(X, y) >= 0.99
    assert np.allclose(model.rule_.capacity.shapley(), truth.weights, rtol=0.2001)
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
    directions = ["peak" if peak else "max", "min", "max", "max"]
    model_class = model_class_of(X, np.arange(len(X)) % 4, directions, k=k, veto=veto)
    training = TrainingSet(model_class, rng)
    found = starting_rule(training, rng, jitter=0.2)
    found = kick(training, kick(training, found, rng), rng)
    weights = found.parameters[:-2]
    free = model_class.terms.free[:-2]
    weights += np.where(free, rng.exponential(0.1, len(weights)), 0)

    rule = model_class.to_rule(found)
    values = model_class.cases.values
    ranks = rule.assign(values)
    assert_array_equal(ranks, (training.margins(found) >= 0).sum(axis=0))
    assert_array_equal(ranks, rounded(rule, model_class).assign(values))


def test_thresholds_are_the_roundest_that_sort_alike():
    """No decisive case lies between 2.6 and 3.3, although others do."""
    X = pd.DataFrame(
        {"a": [1.1, 2.6, 3.3, 4.7, 2.7, 2.8, 2.9, 3.1, 3.2, 9], "b": [1] * 4 + [0] * 6}
    )
    model = MRSort("max", random_state=0).fit(X, [0, 0, 1, 1] + [0] * 6)
    assert model.rule_.thresholds.tolist() == [[3, 1]]


def test_the_audit_finds_every_contradiction():
    X, y, _ = simulate_cases(3, 3, 150, noise=0.2, random_state=0)
    X = X.round(1)
    audit = MRSort("max", random_state=0).fit(X, y).audit(X, y)
    dominates = (X.to_numpy()[:, None] >= X.to_numpy()).all(axis=2)
    graded_lower = y.to_numpy()[:, None] < y.to_numpy()
    every = np.argwhere(dominates & graded_lower)
    found = audit.pairs[["better", "worse"]].to_numpy()
    assert sorted(found.tolist()) == every.tolist()
    assert audit.cases["contradictions"].sum() == 2 * len(every)
    assert not audit.directions["disputed"].any()


def test_cases_near_a_threshold_are_the_unstable_ones():
    x = np.linspace(0, 1, 41)[:, None]
    model = MRSort("max", random_state=0).fit(x, x[:, 0] > 0.51)
    table = model.stability(
        x, x[:, 0] > 0.51, [[0.1], [0.502], [0.9]], runs=60, random_state=0
    )
    assert table["agreement"][0] == table["agreement"][2] == 1
    assert 0.2 < table["agreement"][1] < 0.9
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
        "check_classifiers_classes": (
            "it would have 'one' and 'two' put in order, and we never guess an order "
            "of words"
        ),
        "check_dtype_object": (
            "a dict in a cell raises DataError, like all bad data, where the check "
            "wants TypeError"
        ),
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
