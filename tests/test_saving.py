import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import choicelit as cl
from choicelit.saving import _KINDS, FORMAT_VERSION

STORED = Path(__file__).parent / "saved_models"
NEWEST = sorted((STORED / f"v{FORMAT_VERSION}").glob("*.json"))


def round_trip(model, tmp_path):
    model.save(tmp_path / "m.json")
    loaded = cl.load(str(tmp_path / "m.json"))
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    return loaded


def test_choice_models_come_back_whole(tmp_path):
    data = cl.datasets.load("modecanada")
    with pytest.warns(cl.DataWarning, match="Unidentified"):
        mnl = cl.choice.MNL().fit(data)
    pd.testing.assert_frame_equal(
        round_trip(mnl, tmp_path).summary(), mnl.summary(), check_exact=True
    )
    for model in (
        mnl,
        cl.choice.SDA(max_epochs=3, device="cpu", random_state=0).fit(data),
    ):
        assert (
            round_trip(model, tmp_path)
            .predict_proba(data)
            .equals(model.predict_proba(data))
        )


@pytest.mark.parametrize(
    "label",
    [
        lambda k: ("x", k),
        lambda k: pd.Timestamp(2026, 1, k + 1),
        np.int64,
        lambda k: k or "0",
    ],
)
def test_labels_keep_their_types(table, long, tmp_path, label):
    data = long(table.assign(item=[label(k % 3) for k in range(1800)]))
    model = cl.choice.MNL(constants=True).fit(data)
    assert round_trip(model, tmp_path).design_ == model.design_


def test_a_sorter_comes_back_whole(firms, tmp_path):
    X, y, settings = firms
    model = cl.mcda.MRSort(**settings).fit(X.assign(junk=1), y)
    loaded = round_trip(model, tmp_path)
    assert (
        repr(loaded.rule_) == repr(model.rule_)
        and (loaded.predict(X.assign(junk=1)) == y).all()
    )


def test_settings_given_as_series_are_read_by_name_and_saved(firms, tmp_path):
    X, y, settings = firms
    directions = pd.Series(settings["directions"])[::-1]
    categories = pd.Series(settings["categories"])
    cl.mcda.MRSort(directions, categories, random_state=0).fit(X, y).save(
        tmp_path / "m.json"
    )
    assert cl.load(tmp_path / "m.json").fit(X, y).directions_ == settings["directions"]


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("v*/*.json")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_every_released_format_still_predicts_the_same(path):
    model = cl.load(path)
    expected = pd.read_csv(path.with_suffix(".csv"))["prediction"]
    if path.stem == "mrsort":
        assert (
            model.predict(cl.datasets.load("auto_mpg").X[:40]).tolist()
            == expected.tolist()
        )
    elif path.stem == "mrsort_yes_no":
        cars = cl.datasets.load("auto_mpg").X[::10]
        assert (
            model.predict(cars.assign(small=cars["cylinders"] <= 4)).tolist()
            == expected.tolist()
        )
        assert "'yes'" in model.rule_.to_sql()
    elif path.stem in ("ncs", "utadis", "choquistic", "uta"):
        cars = cl.datasets.load("auto_mpg").X[::10]
        assert_allclose(
            model.predict(cars)
            if path.stem == "uta"
            else model.predict_proba(cars)[:, 0],
            expected,
        )
    else:
        assert_allclose(
            model.predict_proba(cl.datasets.load("modecanada").take(range(100, 115))),
            expected,
            atol=1e-5,
        )


def test_a_failed_save_leaves_the_old_file(table, long, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (path := tmp_path / "m.json").write_text("old")
    with pytest.raises(NotFittedError):
        cl.choice.MNL().save(path)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cl.choice.MNL().fit(long(table)).save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda d: json.dumps(d)[:200], "cut short"),
        (lambda d: "[1]", "not a choicelit model"),
        (lambda d: json.dumps(d | {"version": 99}), "version 99"),
        (lambda d: json.dumps(d | {"kind": "os.system"}), "'os.system'"),
        (lambda d: json.dumps(d | {"state": {}}), "damaged"),
    ],
)
def test_bad_files_say_what_is_wrong(tmp_path, damage, said):
    (tmp_path / "m.json").write_text(
        damage(json.loads((STORED / "v1" / "mnl.json").read_text()))
    )
    with pytest.raises(cl.DataError, match=said):
        cl.load(tmp_path / "m.json")


@pytest.mark.parametrize("version", [1, FORMAT_VERSION])
def test_every_kind_of_model_has_a_stored_file(version):
    paths = STORED.glob(f"v{version}/*.json")
    assert {json.loads(path.read_text())["kind"] for path in paths} == set(_KINDS)


def layout(part):
    """A file's field names, text and whole numbers, without its real numbers."""
    if isinstance(part, dict):
        return {key: layout(value) for key, value in part.items()}
    if isinstance(part, list):
        return [layout(value) for value in part]
    return float if isinstance(part, float) else part


@pytest.mark.parametrize("path", NEWEST, ids=lambda path: path.stem)
def test_the_saved_fields_change_only_with_the_version(path, tmp_path):
    cl.load(path).save(tmp_path / "m.json")
    written = json.loads((tmp_path / "m.json").read_text())
    assert layout(written["state"]) == layout(json.loads(path.read_text())["state"])


@pytest.mark.parametrize(
    "path",
    sorted(STORED.glob("v[12]/*.json")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_an_old_file_is_saved_again_in_the_present_format(path, tmp_path):
    old = cl.load(path)
    old.save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["version"] == FORMAT_VERSION
    again = cl.load(tmp_path / "m.json")
    if hasattr(old, "categories") or path.stem == "uta":
        cars = cl.datasets.load("auto_mpg").X[::10]
        cars = cars.assign(small=cars["cylinders"] <= 4)
        assert again.explain(cars).equals(old.explain(cars))
    else:
        trips = cl.datasets.load("modecanada").take(range(100, 115))
        assert again.predict_proba(trips).equals(old.predict_proba(trips))


def test_loading_a_pickle_runs_nothing(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "m.json").write_bytes(pickle.dumps(Payload()))
    with pytest.raises(cl.DataError, match="not a saved model"):
        cl.load(tmp_path / "m.json")
    assert not (tmp_path / "ran").exists()


def test_a_subclass_does_not_save_as_its_parent(table, long, tmp_path):
    class Mine(cl.choice.MNL):
        pass

    with pytest.raises(cl.DataError, match="Mine.*plain MNL"):
        Mine().fit(long(table)).save(tmp_path / "m.json")


def numbers_in(part):
    """The container and key of each number, but only the first three in a long list."""
    keys = part if isinstance(part, dict) else range(len(part) if len(part) < 30 else 3)
    for key in keys:
        if isinstance(part[key], dict | list):
            yield from numbers_in(part[key])
        elif isinstance(part[key], int | float) and not isinstance(part[key], bool):
            yield part, key


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("damage", [None, 10**9])
@pytest.mark.parametrize(
    "path",
    [*sorted(STORED.glob("v1/*.json")), *NEWEST],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_damaged_number_is_refused_or_harmless(path, damage, tmp_path):
    document = json.loads(path.read_text())
    places = [
        place
        for place in numbers_in(document["state"])
        if damage is None or isinstance(place[0][place[1]], int)
    ]
    sorts = path.stem in ("mrsort", "ncs", "uta", "utadis", "choquistic")
    data = (
        cl.datasets.load("auto_mpg").X[::10]
        if sorts
        else cl.datasets.load("modecanada").take(range(100, 115))
    )
    for part, key in places[:: 1 + len(places) // 80]:
        kept = part[key]
        part[key] = damage
        (tmp_path / "m.json").write_text(json.dumps(document))
        part[key] = kept
        try:
            model = cl.load(tmp_path / "m.json")
        except cl.DataError:
            continue
        assert np.isfinite(getattr(model, "predict_proba", model.predict)(data)).all()


@pytest.mark.parametrize("setting", ["dimension", "hidden", "members", "vector"])
def test_a_huge_saved_size_is_refused_at_once(setting, table, long, tmp_path):
    cl.choice.SDA(max_epochs=1).fit(long(table)).save(tmp_path / "m.json")
    document = json.loads((tmp_path / "m.json").read_text())
    settings = dict(document["state"]["settings"]["dict"]) | {setting: 10**9}
    document["state"]["settings"]["dict"] = list(settings.items())
    (tmp_path / "m.json").write_text(json.dumps(document))
    with pytest.raises(cl.DataError, match="damaged.*do not fit"):
        cl.load(tmp_path / "m.json")
