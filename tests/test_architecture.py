"""The package's shape: imports run one way, and folders stay small."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import choicelit as cl

PACKAGE = Path(__file__).parent.parent / "choicelit"
MOST_MODULES_IN_A_FOLDER = 12

# A package may import only from lower layers. What is not listed is shared plumbing.
LAYERS = {
    "data": 1,
    "choice": 2,
    "iia": 2,
    "mcda": 2,
    "theory": 3,
    "experiments": 4,
    "demo": 4,
    "cli": 5,
    "__main__": 6,
}


def imported_names(source, package):
    """Everything that `source` imports, inside functions and for typing too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def import_graph(folder):
    """The modules that each module imports. A public name counts as its module."""
    paths = {}
    homes = {}
    for path in folder.rglob("*.py"):
        parts = path.relative_to(folder.parent).with_suffix("").parts
        package = ".".join(parts[:-1])
        if path.stem == "__init__":
            for name in imported_names(path.read_text("utf-8"), package):
                home, _, public = name.rpartition(".")
                homes[f"{package}.{public}"] = home
        else:
            paths[".".join(parts)] = path
    graph = {}
    for module, path in paths.items():
        names = set(imported_names(path.read_text("utf-8"), module.rpartition(".")[0]))
        names |= {homes[name] for name in names - paths.keys() if name in homes}
        graph[module] = names & paths.keys()
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


GRAPH = import_graph(PACKAGE)


def test_no_modules_import_each_other():
    assert "choicelit.mcda.rules.words" in GRAPH["choicelit.mcda.rules.rule"]
    assert cycle_in(GRAPH) == []


def test_no_subfolders_import_each_other():
    folders = {}
    for module, imported in GRAPH.items():
        folder = module.rpartition(".")[0]
        others = {other.rpartition(".")[0] for other in imported} - {folder}
        if folder.count(".") == 2:
            folders.setdefault(folder, set()).update(others)
    assert "choicelit.mcda.rules" in folders["choicelit.mcda.learning"]
    assert cycle_in(folders) == []


@pytest.mark.parametrize(
    "way_back",
    [
        "import shop.a",
        "def late():\n    from . import a",
        "if TYPE_CHECKING:\n    from .a import thing",
        "from shop import thing",
    ],
)
def test_a_cycle_is_found_however_it_is_hidden(way_back, tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    (folder / "__init__.py").write_text("from shop.a import thing")
    (folder / "a.py").write_text("from .b import other")
    (folder / "b.py").write_text(way_back)
    assert set(cycle_in(import_graph(folder))) == {"shop.a", "shop.b"}


def test_imports_run_down_the_layers():
    for module, imported in GRAPH.items():
        own = module.split(".")[1]
        for other in {name.split(".")[1] for name in imported} - {own}:
            both_plumbing = own not in LAYERS and other not in LAYERS
            lower = LAYERS.get(other, 0) < LAYERS.get(own, 0)
            assert both_plumbing or lower, f"{module} imports {other}"


def test_no_module_shares_a_public_functions_name():
    for package in (cl.choice, cl.iia, cl.mcda, cl.theory, cl.experiments):
        inside = [name for name in GRAPH if name.startswith(f"{package.__name__}.")]
        names = {part for name in inside for part in name.split(".")[2:]}
        assert names.isdisjoint(package.__all__)


def test_folders_stay_small_and_modules_say_what_they_do():
    for init in PACKAGE.rglob("__init__.py"):
        modules = list(init.parent.glob("[a-z]*.py"))
        assert len(modules) <= MOST_MODULES_IN_A_FOLDER, init.parent
        for path in [init, *modules]:
            assert ast.get_docstring(ast.parse(path.read_text("utf-8"))), path
