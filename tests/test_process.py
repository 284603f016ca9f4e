"""The caller's process: its warnings, torch's settings, forks and streams."""

import io
import multiprocessing
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import choicelit as cl
from choicelit.choice import SDA, DeepSets, RankNet
from choicelit.choice.neural.parts import CLASSICS
from choicelit.display import printable, progress
from choicelit.errors import ignoring

QUICK = {"max_epochs": 2, "random_state": 0}


def test_the_package_never_swaps_the_warning_filters():
    for path in Path(cl.__file__).parent.rglob("*.py"):
        for line in path.read_text("utf-8").splitlines():
            is_example = line.lstrip().startswith(">>>")
            assert is_example or "catch_warnings" not in line, path


def test_work_in_many_threads_leaves_the_warning_filters_alone(table, long):
    data = long(table)
    model = SDA(**QUICK).fit(data)
    expected = model.predict_proba(data)

    def predict(_):
        with ignoring("something else"):
            return model.predict_proba(data)

    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(predict, range(200)):
            assert_allclose(found, expected, atol=1e-6)
    assert warnings.filters == before


@pytest.mark.parametrize(
    "model",
    [
        SDA(),
        SDA.paper(),
        SDA.plus(),
        DeepSets(),
        RankNet(),
        *(SDA.classic(c, nests={"n": ["a", "b"]}) for c in CLASSICS),
    ],
)
def test_the_default_dtype_of_torch_changes_nothing(model, table, long, tmp_path):
    data = long(table)
    expected = model.set_params(**QUICK).fit(data).predict_proba(data)
    model.save(tmp_path / "m.json")
    torch.set_default_dtype(torch.float64)
    try:
        assert_array_equal(model.fit(data).predict_proba(data), expected)
        assert_array_equal(cl.load(tmp_path / "m.json").predict_proba(data), expected)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_device_without_double_precision_is_refused(table, long):
    with pytest.raises(ValueError, match="'cpu' or a CUDA GPU, not 'mps'"):
        SDA(device="mps").fit(long(table))


@pytest.mark.slow
@pytest.mark.skipif(
    "fork" not in multiprocessing.get_all_start_methods(), reason="needs fork"
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_predict():
    data = cl.datasets.load("swissmetro")
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        model = SDA(**QUICK).fit(data)
        expected = model.predict_proba(data)
        child = multiprocessing.get_context("fork").Process(
            target=lambda: assert_allclose(
                model.predict_proba(data), expected, atol=1e-6
            ),
            daemon=True,
        )
        child.start()
        child.join(60)
        child.kill()
        assert child.exitcode == 0
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_results_print_on_a_narrow_stream(encoding, firms, monkeypatch):
    X, y, settings = firms
    sorter = cl.mcda.MRSort(**settings).fit(X, y)
    survey = cl.iia.simulate_survey(20, sigma_p=2, random_state=0)
    results = [
        sorter.rule_,
        cl.iia.goodness_of_fit(survey, random_state=0),
        cl.iia.posterior(survey, random_state=0),
    ]
    assert "margin" in "".join(map(str, results)).encode("cp1252").decode("cp1252")
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    monkeypatch.setattr(sys, "stdout", stream)
    print(
        *results,
        results,
        sorter.rule_.in_words(),
        sorter.explain(X[:3]).to_string(),
        flush=True,
    )
    print(*(result.describe() for result in results), flush=True)
    printed = stream.buffer.getvalue().decode(encoding)
    assert all(part in printed for part in ("margin >= 8", "p <= ", "sigma_p = "))


def test_a_greek_label_is_not_taken_for_symbols():
    assert printable("κόστος σ ≤ 4, σπίτι", "cp1252") == "κόστος sigma <= 4, σπίτι"


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_bars_need_a_terminal(terminal, monkeypatch):
    class Stream(io.StringIO):
        def isatty(self):
            return terminal

    monkeypatch.setattr(sys, "stderr", Stream())
    with progress("Working", 3) as bar:
        bar.refresh()
    assert ("Working" in sys.stderr.getvalue()) == terminal
