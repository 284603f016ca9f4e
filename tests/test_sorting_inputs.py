"""Row numbers, narrow floats, yes and no in SQL, and grades in a doubtful order."""

import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import KFold, cross_val_predict

import choicelit as cl
from choicelit.mcda import (
    NCS,
    UTA,
    UTADIS,
    Choquistic,
    MRSort,
    SortingRule,
    simulate_cases,
)
from choicelit.mcda.criteria import Criterion
from choicelit.mcda.rules.core import Veto


def in_sql(rule, table):
    """The categories that SQLite gives the cases of `table`, by the rule's SQL."""
    with closing(sqlite3.connect(":memory:")) as db:
        table.to_sql("cases", db, index=False)
        return [row[0] for row in db.execute(f"SELECT {rule.to_sql()} FROM cases")]


@pytest.fixture
def by_grade(firms):
    X, y, settings = firms
    return X.assign(grade=y).sort_values("grade").reset_index(drop=True), settings


@pytest.mark.parametrize("heading", ["No.", "#", "", "firm_id", "Applicant"])
def test_row_numbers_name_the_cases(by_grade, heading, tmp_path):
    sheet, settings = by_grade
    sheet.set_axis(sheet.index + 1).to_csv(tmp_path / "t.csv", index_label=heading)
    with pytest.warns(cl.DataWarning, match="cases' names"):
        sorter = MRSort(**settings).fit(tmp_path / "t.csv", "grade")
    assert repr(sorter.rule_) == repr(MRSort(**settings).fit(sheet, "grade").rule_)
    assert sorter.explain(tmp_path / "t.csv").index.tolist() == list(range(1, 121))


def test_row_numbers_stay_names_in_a_sample_and_can_be_declared_a_criterion(by_grade):
    sheet, settings = by_grade
    sheet = sheet.assign(**{"No.": range(120)})
    with pytest.warns(cl.DataWarning, match="cases' names"):
        sorter = MRSort(**settings).fit(sheet.sample(80, random_state=0), "grade")
    assert "No." not in sorter.rule_.names
    with pytest.raises(cl.DataError, match="'year' rises by 1"):
        MRSort(**settings).fit(sheet.rename(columns={"No.": "year"}), "grade")
    declared = MRSort({"No.": "max"}).fit(sheet[["No.", "debt"]], sheet["No."] >= 40)
    assert declared.rule_.used.tolist() == [True, False]


STORED = {
    "float32": lambda values: np.float32(values),
    "float16": lambda values: np.float16(values),
    "nullable": lambda values: pd.array(values, "Float32"),
    "widened": lambda values: np.float32(values).astype(float),
}


# The categories of cases just below, at and just above the threshold.
AROUND_THRESHOLD = {
    "max": [0, 1, 1],
    "min": [1, 1, 0],
    "peak": [0, 1, 0],
    "veto": [0, 0, 1],
}


def rule_on_gpa(direction, threshold):
    """A rule with one condition, or with one veto and no condition."""
    limits = [[threshold]]
    if direction == "veto":
        criteria = (Criterion("gpa"),)
        return SortingRule(criteria, (0, 1), [[-np.inf]], [1], 1, veto=Veto(limits))
    criteria = (Criterion("gpa", direction),)
    ceilings = limits if direction == "peak" else None
    return SortingRule(criteria, (0, 1), limits, [1], 1, ceilings=ceilings)


@pytest.mark.parametrize("kind", STORED)
@pytest.mark.parametrize("threshold", [3.3, 0.1, 1 / 3, -2.7])
@pytest.mark.parametrize("direction", AROUND_THRESHOLD)
def test_a_threshold_in_its_own_precision_is_the_threshold(kind, threshold, direction):
    rule = rule_on_gpa(direction, threshold)
    expected = AROUND_THRESHOLD[direction]
    values = [threshold - 0.01, threshold, threshold + 0.01]
    cases = pd.DataFrame({"gpa": STORED[kind](values)})
    assert rule.predict(cases).tolist() == expected
    assert MRSort.from_rule(rule).predict_proba(cases)[:, 1].tolist() == expected
    assert rule.explain(cases)["category"].tolist() == expected
    if kind != "float16":
        assert in_sql(rule, cases) == expected


@pytest.mark.parametrize(
    ("threshold", "below"),
    [(3.3, np.nextafter(3.3, 0)), (16_777_217, 16_777_216), (0.50000001, 0.5)],
)
def test_double_precision_stays_exact(threshold, below):
    rule = SortingRule((Criterion("x"),), (0, 1), [[threshold]], [1], 1)
    cases = pd.DataFrame({"x": [below, threshold]})
    assert rule.predict(cases).tolist() == in_sql(rule, cases) == [0, 1]


@pytest.mark.parametrize("kind", ["float32", "widened"])
def test_narrow_training_data_give_the_rule_of_their_decimals(firms, kind):
    X, y, settings = firms
    narrow = X.assign(margin=STORED[kind](X["margin"]), debt=STORED[kind](X["debt"]))
    sorter = MRSort(**settings).fit(narrow, y)
    assert repr(sorter.rule_) == repr(MRSort(**settings).fit(X, y).rule_)
    assert sorter.score(narrow, y) == 1


@pytest.mark.parametrize("direction", ["max", "min"])
@pytest.mark.parametrize(
    "words",
    [
        ("no", "yes"),
        (" No", "YES"),
        ("False", "True"),
        (False, True),
        (0, 1),
        (0.0, 1.0),
    ],
)
def test_sql_reads_yes_and_no_as_predict_does(words, direction, tmp_path):
    rng = np.random.default_rng(0)
    flag = rng.integers(2, size=100)
    X = pd.DataFrame(
        {"insured": np.array(["no", "yes"])[flag], "age": rng.integers(18, 80, 100)}
    )
    better_flag = 1 if direction == "max" else 0
    y = ((flag == better_flag) & (X["age"] > 40)).astype(int)
    MRSort(random_state=0).fit(X, y).save(tmp_path / "m.json")
    stored = X.assign(insured=[words[each] for each in flag])
    sorter = cl.load(tmp_path / "m.json")
    assert in_sql(sorter.rule_, stored) == sorter.predict(stored).tolist() == y.tolist()
    assert set(in_sql(sorter.rule_, X.assign(insured="maybe"))) == {None}


@pytest.mark.parametrize("column", ["margin", "audit"])
def test_sql_gives_no_grade_from_a_missing_column_or_from_text(firms, column):
    X, y, settings = firms
    rule = MRSort(**settings).fit(X, y).rule_
    assert set(in_sql(rule, X.drop(columns=column))) == {None}
    assert set(in_sql(rule, X.assign(**{column: "n/a"}))) == {None}


def cross_validated(sorter, X, y):
    probabilities = cross_val_predict(sorter, X, y, method="predict_proba", cv=KFold(3))
    return np.unique(y)[probabilities.argmax(1)]


def voted(sorter, X, y):
    return VotingClassifier([("a", sorter)], voting="soft").fit(X, y).predict(X)


def calibrated(sorter, X, y, **settings):
    return CalibratedClassifierCV(sorter, cv=3, **settings).fit(X, y).predict(X)


WRAPPERS = {
    "cross_val_predict": cross_validated,
    "voting": voted,
    "calibrated": calibrated,
    "calibrated once": partial(calibrated, ensemble=False),
}


@pytest.mark.filterwarnings("ignore:Cases .* contradict")
@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    "learner", [MRSort(random_state=0), UTADIS()], ids=["MRSort", "UTADIS"]
)
@pytest.mark.parametrize(
    "words", [["low", "medium", "high"], ["C", "B", "A"], [3, 2, 1]], ids=str
)
def test_scikit_learn_may_recode_the_grades(wrapper, learner, words):
    X, grades, _ = simulate_cases(4, 3, 400, random_state=1)
    y = grades.map(dict(enumerate(words)))
    predict = WRAPPERS[wrapper]
    plain = predict(learner.set_params(directions="max", categories=None), X, grades)
    recoded = predict(learner.set_params(categories=words), X, y)
    assert np.mean(recoded == y) == pytest.approx(np.mean(plain == grades), abs=0.03)
    assert np.mean(recoded == y) > 0.75


@pytest.mark.parametrize("wrapper", ["cross_val_predict", "voting", "calibrated once"])
@pytest.mark.parametrize("declared", [True, False])
def test_an_order_that_scikit_learn_loses_is_asked_for(wrapper, declared):
    cars = cl.datasets.load("auto_mpg")
    y = cars.y.astype(pd.CategoricalDtype(cars.categories, ordered=True))
    with pytest.raises(cl.DataError, match="categories="):
        WRAPPERS[wrapper](MRSort(cars.directions if declared else None), cars.X, y)


def test_codes_that_mean_something_else_are_refused():
    cars = cl.datasets.load("auto_mpg")
    sorter = MRSort(categories=cars.categories)
    with pytest.raises(cl.DataError, match="order"):
        sorter.fit(cars.X, cars.y.map(cars.categories.index))
    with pytest.raises(cl.DataError, match="cannot be matched"):
        sorter.fit(cars.X, (cars.y == "low").astype(int))


@pytest.mark.parametrize("learner", [MRSort, NCS, UTADIS, Choquistic])
@pytest.mark.parametrize("cases", [12, 120])
def test_grades_listed_best_first_are_asked_about(firms, learner, cases):
    X, y, settings = firms
    with pytest.raises(cl.DataError, match="from best to worst.*categories="):
        learner(settings["directions"], ["AAA", "A", "BB"]).fit(X[:cases], y[:cases])
    numbered = y.map({"AAA": 1, "A": 2, "BB": 3})
    with pytest.raises(cl.DataError, match="from best to worst"):
        learner(settings["directions"]).fit(X[:cases], numbered[:cases])


def test_grades_in_their_true_order_are_not_refused(monkeypatch):
    """On real data and on noisy simulations, whole and in small samples."""

    class Accepted(Exception):
        pass

    def stop(*_):
        raise Accepted

    monkeypatch.setattr(MRSort, "_learn", stop)
    catalog = cl.datasets.catalog().query("kind == 'sorting' and on_disk")
    problems = []
    for name in catalog.index:
        data = cl.datasets.load(name)
        problems.append((data.X, data.y.map(data.categories.index), data.directions))
    for seed in range(12):
        X, y, _ = simulate_cases(2 + seed, 4, 300, noise=0.2, random_state=seed)
        problems.append((X, y, "max"))
    rng = np.random.default_rng(0)
    for X, y, directions in problems:
        for size in (30, 60, 200, len(X)):
            rows = rng.permutation(len(X))[:size]
            if y.iloc[rows].nunique() > 1:
                with pytest.raises(Accepted):
                    MRSort(directions).fit(X.iloc[rows], y.iloc[rows])


@pytest.mark.parametrize("ties", ["first", "min", "average"])
@pytest.mark.parametrize("directions", [None, "max"])
def test_uta_asks_which_rank_is_best(ties, directions):
    X = pd.DataFrame(np.random.default_rng(0).random((40, 3)))
    score = X.sum(axis=1).round(1)
    rank = score.rank(method=ties, ascending=False)
    with pytest.raises(cl.DataError, match="best='lowest'"):
        UTA(directions).fit(X, rank)
    model = UTA(directions, best="lowest").fit(X, rank)
    assert model.score(X, rank) > 0.9
    assert np.corrcoef(model.predict(X), score)[0, 1] > 0.95
    assert UTA("max").fit(X, score.rank()).score(X, score) > 0.9
