"""lincs itself must sort cases as we do. It is in the `bench` extra."""

import io

import pandas as pd
import pytest

from choicelit.mcda import NCS, MRSort, read_lincs, write_lincs

package = pytest.importorskip("lincs", reason="needs lincs, from the bench extra")
lincs = package.classification
WAYS = lincs.Criterion.PreferenceDirection
TYPES = lincs.Criterion.ValueType


def table_of(problem, alternatives):
    text = io.StringIO()
    alternatives.dump(problem, text)
    text.seek(0)
    return pd.read_csv(text, index_col="name", keep_default_na=False)


def generated(seed):
    settings = {
        "normalized_min_max": False,
        "allowed_value_types": [TYPES.real, TYPES.integer, TYPES.enumerated],
    }
    ways = [WAYS.increasing, WAYS.decreasing, WAYS.single_peaked]
    problem = lincs.generate_problem(
        5, 3, seed, allowed_preference_directions=ways, **settings
    )
    model = lincs.generate_mrsort_model(problem, seed)
    return problem, model, lincs.generate_alternatives(problem, model, 300, seed)


def ours(tmp_path, problem, model):
    with (
        open(tmp_path / "p.yml", "w") as first,
        open(tmp_path / "m.yml", "w") as second,
    ):
        problem.dump(first)
        model.dump(problem, second)
    return read_lincs(tmp_path / "p.yml", tmp_path / "m.yml")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("learned", [False, True])
def test_we_sort_as_lincs_does(tmp_path, seed, learned):
    problem, model, cases = generated(seed)
    if learned:
        model = lincs.LearnUcncsBySatByCoalitionsUsingMinisat(problem, cases).perform()
        lincs.classify_alternatives(problem, model, cases)
    table = table_of(problem, cases)
    assert (ours(tmp_path, problem, model).predict(table) == table["category"]).all()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("learner", [MRSort, NCS])
@pytest.mark.filterwarnings("ignore::choicelit.errors.DataWarning")
def test_lincs_sorts_as_we_do(tmp_path, seed, learner):
    problem, model, cases = generated(seed)
    table = table_of(problem, cases)
    known = learner.from_rule(ours(tmp_path, problem, model))
    every_tenth = table.reset_index().index % 10 == 0
    grades = table["category"].mask(every_tenth, known.categories_[1])
    X = table.drop(columns="category")
    fitted = known.set_params(random_state=0).fit(X, grades)
    write_lincs(fitted.rule_, tmp_path / "p.yml", tmp_path / "m.yml")
    with open(tmp_path / "p.yml") as first, open(tmp_path / "m.yml") as second:
        problem = lincs.Problem.load(first)
        model = lincs.Model.load(problem, second)
    cases = lincs.Alternatives.load(problem, io.StringIO(table.to_csv()))
    lincs.classify_alternatives(problem, model, cases)
    assert (table_of(problem, cases)["category"] == fitted.predict(table)).all()
