"""`MRSort` as a user meets it: what it learns, prints and refuses."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import choicelit as cl
from choicelit.mcda import MRSort, simulate_cases
from choicelit.mcda.learning.rounding import round_cut


def meets(value, test, scale):
    """Whether a value meets a printed condition, such as "≥ 8" or "always"."""
    if test[0] not in "≥≤":
        return test == "always"
    symbol, limit = test.split()
    if limit in scale:
        difference = scale.index(value) - scale.index(limit)
    else:
        difference = value - float(limit)
    return difference >= 0 if symbol == "≥" else difference <= 0


def by_hand(printed, case, categories, scale=()):
    """Follow a printed rule as a reader would."""
    majority = float(re.search(r"reach (\S+)", printed)[1])
    best = categories[0]
    for column, category in enumerate(categories[1:]):
        total = 0
        for line in printed.splitlines()[5:]:
            row = re.match(r"(\S+) +m\w+(?: \(inferred\))? +(\S+) +(.*)", line)
            name, weight, conditions = row.groups()
            test = re.findall(r"[≥≤] \S+|\w+", conditions)[column]
            if meets(case[name], test, scale):
                total += float(weight)
        if total >= majority:
            best = category
    return best


def test_a_clean_sheet_is_sorted_perfectly(firms):
    X, y, settings = firms
    before = X.copy()
    model = MRSort(**settings).fit(X, y)
    assert model.score(X[X.columns[::-1]].assign(other=1), y) == 1
    assert model.classes_.tolist() == ["A", "AAA", "BB"]
    assert model.categories_ == ["BB", "A", "AAA"]
    np.testing.assert_allclose(
        model.rule_.thresholds, [[8, 4, 1], [15, 2, 2]], rtol=0.1
    )
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("seed", range(4))
def test_the_printed_rule_is_the_rule(firms, seed):
    X, y, settings = firms
    rng = np.random.default_rng(seed)
    X = X.assign(
        margin=X["margin"] * np.pi * 10.0 ** (4 * seed - 6), junk=rng.normal(size=120)
    )
    model = MRSort(**settings).fit(X, y.mask(rng.random(120) < 0.1, "A"))
    new = X.apply(lambda column: rng.permutation(column))
    on_thresholds = np.nan_to_num(model.rule_.thresholds[:, :2])
    new.loc[new.index[:2], ["margin", "debt"]] = on_thresholds
    read = [
        by_hand(repr(model.rule_), case, model.categories_, ("poor", "fair", "good"))
        for _, case in new.iterrows()
    ]
    assert read == model.predict(new).tolist()


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("shape", [(10, 3, 1000), (6, 7, 1000), (15, 4, 10_000)])
def test_a_hidden_rule_is_found_without_its_directions(shape, noise):
    X, y, truth = simulate_cases(*shape, noise=noise, random_state=77)
    turned = X * np.resize([1, -1000], shape[0])
    score = MRSort(random_state=0).fit(turned, y).score(turned, y)
    assert score >= 0.99 * (truth.predict(X) == y).mean()


def test_more_criteria_than_bits_in_a_word():
    X = np.random.default_rng(0).random((400, 70))
    y = (X[:, [0, 64, 69]] > 0.5).sum(1) >= 2
    model = MRSort(random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert set(np.argsort(model.rule_.weights)[-3:]) == {0, 64, 69}


def test_a_misleading_correlation_is_overruled_but_a_declared_direction_is_not():
    rng = np.random.default_rng(0)
    size = rng.random(1000)
    X = pd.DataFrame({"size": size, "price": size + rng.normal(0, 0.15, 1000)})
    y = (X["size"] > 0.6) & (X["price"] < 0.9)
    assert X["price"].corr(y) > 0.2
    model = MRSort(random_state=0).fit(X, y)
    assert model.directions_ == {"size": "max", "price": "min"}
    assert "min (inferred)" in repr(model.rule_)
    with pytest.warns(cl.DataWarning, match="dispute the direction given for 'price':"):
        assert MRSort("max", random_state=0).fit(X, y).directions_["price"] == "max"


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True))
def test_a_rounded_threshold_stays_in_its_gap(ends):
    below, above = sorted(ends)
    assert below < round_cut(below, above) <= above


@given(st.integers(0, 1000))
def test_improving_a_case_never_lowers_its_category(seed):
    X, y, _ = simulate_cases(4, 3, 60, noise=0.3, random_state=seed)
    model = MRSort("max", random_state=seed).fit(X, y)
    improved = X + np.random.default_rng(seed).exponential(0.3, X.shape)
    assert (model.predict(improved) >= model.predict(X)).all()


def test_the_same_seed_gives_the_same_rule_whatever_the_labels():
    X, y, _ = simulate_cases(noise=0.1, random_state=0)
    ordered = pd.Categorical.from_codes(y, ["z", "m", "a"], ordered=True)
    first = MRSort(random_state=5).fit(X, y).rule_
    for labels in (y, y + 1, list(10 * y + 10), ordered):
        rule = MRSort(random_state=5).fit(X, labels).rule_
        assert rule.thresholds.tolist() == first.thresholds.tolist()
        assert rule.weights.tolist() == first.weights.tolist()
        assert rule.majority == first.majority


def test_a_contradiction_costs_one_case_and_is_named(firms, tmp_path):
    X, y, settings = firms
    best = X.index[y == "AAA"][0]
    slip = X.loc[[best]].assign(grade="BB").set_axis(["F120"])
    path = tmp_path / "t.csv"
    pd.concat([X.assign(grade=y), slip]).rename_axis("firm").to_csv(path)
    expected = "contradict each other|cases' names"
    with pytest.warns(cl.DataWarning, match=expected) as said:
        model = MRSort(**settings).fit(path, "grade")
    assert "'F120' and" in str(said[-1].message)
    assert model.score(path, "grade") == 120 / 121
    audit = model.audit(path, "grade")
    assert audit.cases.index[0] == "F120"
    assert set(audit.pairs["better"]) == {"F120"}
    assert best in set(audit.pairs["worse"])


def test_empty_categories_and_useless_criteria():
    X = pd.DataFrame({"x": range(20), "same": 1})
    y = np.where(X["x"] < 10, "b", "d")
    assert MRSort(categories=list("abcde")).fit(X, y).score(X, y) == 1
    assert set(MRSort().fit(X[["same"]], X["x"] > 3).predict(X)) == {True}


def test_from_a_spreadsheet_export(firms, tmp_path):
    X, y, settings = firms
    sheet = X.assign(audit=X["audit"].str.title(), grade=y).rename_axis("firm")
    (tmp_path / "t.csv").write_text(
        "Credit review;;;;\n" + sheet.to_csv(sep=";", decimal=","), "utf-8-sig"
    )
    with pytest.warns(cl.DataWarning, match="title row|cases' names"):
        model = MRSort(**settings).fit(tmp_path / "t.csv", "grade")
    assert repr(model.rule_) == repr(MRSort(**settings).fit(X, y).rule_)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"categories": None}, "order of the categories"),
        ({"categories": {"BB", "A", "AAA"}}, "as a list"),
        ({"categories": ["BB", "A"]}, "holds 'AAA'"),
        ({"directions": None}, "'audit' holds.*order is not known"),
        ({"directions": {"audit": ["poor", "good"]}}, "'audit' holds 'fair'"),
        ({"directions": {"dept": "min"}}, "'dept'"),
        ({"directions": {"margin": "up"}}, "'up'"),
    ],
)
def test_bad_settings(firms, change, said):
    X, y, settings = firms
    with pytest.raises(cl.DataError, match=said):
        MRSort(**settings | change).fit(X, y)


def test_bad_cases(firms):
    X, y, settings = firms
    blank = X.assign(debt=X["debt"].mask(X.index == "F011"))
    for call in (
        lambda: MRSort(**settings).fit(blank, y),
        lambda: MRSort(**settings).fit(X, y).predict(blank),
    ):
        with pytest.raises(cl.DataError, match="'debt' is blank in row 'F011'"):
            call()
    with pytest.raises(cl.DataError, match="one class"):
        MRSort(**settings).fit(X, ["A"] * 120)
    with pytest.raises(cl.DataError, match="one grade for each"):
        MRSort(**settings).fit(X, y[1:])


def test_scikit_learn_tools():
    X, y, _ = simulate_cases(cases=300, random_state=0)
    pipeline = make_pipeline(StandardScaler(), MRSort(random_state=0))
    grid = {"mrsort__patience": [2, 10]}
    for scoring, grades in {"roc_auc_ovr": y, "roc_auc": y > 0}.items():
        search = GridSearchCV(pipeline, grid, cv=3, scoring=scoring)
        assert search.fit(X, grades).best_score_ > 0.95


def test_probabilities_are_calibrated_and_agree_with_the_verdict():
    X, y, _ = simulate_cases(5, 3, 6000, noise=0.15, random_state=0)
    y = y.map({0: "c", 1: "a", 2: "b"})
    model = MRSort(categories=list("cab"), random_state=0).fit(X[:2000], y[:2000])
    p = model.predict_proba(X[2000:])
    assert np.allclose(p.sum(1), 1)
    assert (model.classes_[p.argmax(1)] == model.predict(X[2000:])).all()
    assert p.max(1).mean() == pytest.approx(model.score(X[2000:], y[2000:]), abs=0.03)


def test_a_category_that_training_never_saw_is_scored_as_missed():
    X = np.arange(6.0)[:, None]
    model = MRSort(random_state=0).fit(X[:4], [1, 1, 2, 2])
    assert model.score(X, [1, 1, 2, 2, 2, 3]) == 5 / 6


def test_an_audit_names_cases_by_their_column_of_names(firms):
    X, y, settings = firms
    model = MRSort(**settings).fit(X, y)
    best = X.index[y == "AAA"][0]
    slipped = y.mask(X.index == best, "BB")
    assert model.audit(X.reset_index(names="firm"), slipped).cases.index[0] == best


@pytest.mark.parametrize(
    "learner", [MRSort(veto="binary"), cl.mcda.UTADIS(), cl.mcda.Choquistic()], ids=repr
)
def test_stability_survives_resamples_that_lose_a_category(learner):
    X = np.array([[1.0, 0], [2, 0], [3, 1]])
    y = [0, 0, 1]
    table = learner.fit(X, y).stability(X, y, runs=40, random_state=0)
    assert table["agreement"].between(0.4, 1).all()
