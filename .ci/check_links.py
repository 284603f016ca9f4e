"""Check that every link, image, script and search entry of a built site leads somewhere. Other sites are not tried."""

import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup


def broken(site: Path) -> list[str]:
    """Each link that leads to no file, or to no such place in its page."""
    site = site.resolve()
    pages = {
        path: BeautifulSoup(path.read_text("utf-8"), "html.parser")
        for path in site.rglob("*.html")
    }
    places = {
        path: {tag["id"] for tag in page.select("[id]")} | {""}
        for path, page in pages.items()
    }
    links = [
        (path, tag.get("href", tag.get("src")))
        for path in pages
        for tag in pages[path].select("[href], [src]")
    ]
    links += [
        (site / "search.json", entry["href"])
        for entry in json.loads((site / "search.json").read_text("utf-8"))
    ]
    found = []
    for path, link in links:
        if (url := urlsplit(link)).scheme or url.netloc:
            continue
        target = (
            (site if url.path.startswith("/") else path.parent)
            / unquote(url.path).lstrip("/")
            if url.path
            else path
        )
        target = (target / "index.html" if target.is_dir() else target).resolve()
        if (
            not target.is_file()
            or target.suffix == ".ipynb"
            or unquote(url.fragment) not in places.get(target, {""})
        ):
            found.append(f"{path.relative_to(site)}: {link}")
    return sorted(set(found))


if __name__ == "__main__":
    sys.exit(
        "\n".join(["Broken links:", *faults])
        if (faults := broken(Path(sys.argv[1])))
        else 0
    )
