"""Check that each link, image, script and search entry of a site leads somewhere.

Links to other sites are not tried.
"""

import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


def target_of(link_path: str, page: Path, site: Path) -> Path:
    """Find the file that the path of a link on `page` leads to."""
    if not link_path:
        return page
    start = site if link_path.startswith("/") else page.parent
    target = start / unquote(link_path).lstrip("/")
    if target.is_dir():
        target /= "index.html"
    return target.resolve()


def broken(site: Path) -> list[str]:
    """List each link that leads to no file, or to no such place in its page."""
    site = site.resolve()
    anchors = {}
    links = []
    for page in site.rglob("*.html"):
        document = BeautifulSoup(page.read_text("utf-8"), "html.parser")
        anchors[page] = {tag["id"] for tag in document.select("[id]")}
        for tag in document.select("[href], [src]"):
            links.append((page, tag.get("href", tag.get("src"))))
    search = site / "search.json"
    for entry in json.loads(search.read_text("utf-8")):
        links.append((search, entry["href"]))

    faults = set()
    for page, link in links:
        url = urlsplit(link)
        if url.scheme or url.netloc:
            continue
        target = target_of(url.path, page, site)
        has_file = target.is_file() and target.suffix != ".ipynb"
        anchor = unquote(url.fragment)
        has_anchor = not anchor or anchor in anchors.get(target, ())
        if not (has_file and has_anchor):
            faults.add(f"{page.relative_to(site)}: {link}")
    return sorted(faults)


if __name__ == "__main__":
    found = broken(Path(sys.argv[1]))
    if found:
        sys.exit("\n".join(["Broken links:", *found]))
