"""What the site will show: the stored outputs, and the check of its links."""

import json
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted((ROOT / "nbs").rglob("*.ipynb"))
STRAY = (
    r"Warning:|%\||\b(it|task|batch)/s|"
    r"(?<![\w.])/(home|Users|tmp|root|work)/|site-packages| at 0x"
)


def cells(path):
    return json.loads(path.read_text("utf-8"))["cells"]


def test_no_prose_shares_a_cell_with_a_title():
    """The site would drop it."""
    for path in NOTEBOOKS:
        assert all(
            line.startswith(("# ", "> ", "\n")) for line in cells(path)[0]["source"]
        ), path.name


@pytest.mark.parametrize(
    "path", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_outputs_hold_no_errors_warnings_progress_bars_or_paths(path):
    for output in (
        output for cell in cells(path) for output in cell.get("outputs", [])
    ):
        assert output["output_type"] != "error" and output.get("name") != "stderr"
        assert not re.search(
            STRAY, "".join(output.get("text") or output["data"].get("text/plain", []))
        )
        assert "<th>...</th>" not in "".join(
            output.get("data", {}).get("text/html", [])
        ), "a table is cut short"


def test_the_link_check_finds_what_is_broken(tmp_path):
    links = [
        "b.html",
        "b.html#here",
        "#",
        "https://example.org/x",
        "b.html#gone",
        "c.html",
        "b.ipynb",
    ]
    (tmp_path / "a.html").write_text(
        "".join(f'<a href="{link}">x</a>' for link in links) + '<img src="no.png">'
    )
    (tmp_path / "b.html").write_text('<p id="here">x</p>')
    (tmp_path / "search.json").write_text(
        '[{"href": "b.html#here"}, {"href": "d.html"}]'
    )
    found = runpy.run_path(str(ROOT / ".ci" / "check_links.py"))["broken"](tmp_path)
    assert [fault.split()[1] for fault in found] == [
        "b.html#gone",
        "b.ipynb",
        "c.html",
        "no.png",
        "d.html",
    ]
