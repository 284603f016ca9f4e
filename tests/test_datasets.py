import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import spearmanr

import choicelit as cl
from choicelit.data.catalog import downloads

# Sets, responses, cases or rows, as their sources give them.
SIZES = {
    "swissmetro": 10719,
    "modecanada": 4324,
    "electricity": 4308,
    "travelmode": 210,
    "auto_mpg": 392,
    "esl": 488,
}
SIZES |= {
    "flights": 612,
    "expedia": 2000,
    "sfwork": 5029,
    "car": 4654,
    "sfwork_counts": 5029,
    "sfshop_counts": 3157,
}
SIZES |= {
    "dbs": 119,
    "bcc": 278,
    "mmg": 830,
    "asa": 898,
    "cev": 1728,
    "similarity_handcrafted": 206 * 19,
}
KINDS = {
    "choices": "Choices",
    "survey": "Survey",
    "sorting": "GradedCases",
    "table": "DataFrame",
}


@pytest.mark.parametrize("name", cl.datasets.catalog().index)
def test_everything_in_the_catalog_loads(dataset, name):
    data = dataset(name)
    entry = cl.datasets.catalog().loc[name]
    assert type(data).__name__ == KINDS[entry["kind"]] and entry["credit"]
    if name in SIZES:
        assert (
            data.n_responses
            if entry["kind"] == "survey"
            else len(getattr(data, "X", data))
        ) == SIZES[name]
    if (
        entry["kind"] == "sorting"
    ):  # the directions and the order of the categories agree with the data
        grade = data.y.map(data.categories.index)
        for criterion, direction in filter(all, data.directions.items()):
            assert (
                spearmanr(data.X[criterion], grade).statistic
                * (1 if direction == "max" else -1)
                > -0.2
            )


def test_an_unknown_name_lists_the_known():
    with pytest.raises(cl.DataError, match="swissmetro"):
        cl.datasets.load("swiss")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback server whose file `a.csv` is the whole manifest."""
    source = tmp_path / "a.csv"
    source.write_bytes(b"x\n1\n")
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    entry = {
        "url": f"http://127.0.0.1:{server.server_port}/a.csv",
        "sha256": hashlib.sha256(b"x\n1\n").hexdigest(),
    }
    monkeypatch.setattr(downloads, "manifest", lambda: pd.DataFrame(entry, ["a.csv"]))
    monkeypatch.setattr(downloads, "_cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv("CHOICELIT_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield source
    server.shutdown()
    server.server_close()


def test_a_download_is_cached(served):
    assert not downloads.on_disk("a.csv")
    downloads.fetch("a.csv")
    served.unlink()
    assert (
        downloads.on_disk("a.csv")
        and downloads.fetch("a.csv").read_bytes() == b"x\n1\n"
    )


def test_a_download_is_tried_again(served, monkeypatch):
    content = served.read_bytes()
    served.unlink()
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: served.write_bytes(content))
    assert downloads.fetch("a.csv").read_bytes() == content


def test_a_changed_download_is_refused(served, monkeypatch):
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: None)
    served.write_bytes(b"x\n2\n")
    with pytest.raises(OSError, match="under the name a.csv.*CHOICELIT_DATA.*SHA256"):
        downloads.fetch("a.csv")
    assert not downloads.on_disk("a.csv")


def test_a_supplied_folder_is_used_unchecked_and_never_written(
    served, tmp_path, monkeypatch
):
    (folder := tmp_path / "mine").mkdir()
    monkeypatch.setenv("CHOICELIT_DATA", str(folder))
    assert downloads.fetch("a.csv").parent.name == "cache" and not list(
        folder.iterdir()
    )
    (folder / "a.csv").write_text("mine")
    assert downloads.fetch("a.csv").read_text() == "mine"


def test_an_interrupted_download_leaves_the_earlier_file_whole(served, monkeypatch):
    def interrupted(self, url, output_file, *_):
        Path(output_file).write_bytes(b"x\n")
        raise KeyboardInterrupt

    (path := downloads.fetch("a.csv")).write_bytes(b"an earlier edition")
    monkeypatch.setattr("pooch.HTTPDownloader.__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        downloads.fetch("a.csv")
    assert path.read_bytes() == b"an earlier edition" and list(
        path.parent.iterdir()
    ) == [path]
