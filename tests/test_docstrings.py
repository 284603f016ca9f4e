"""Every public name is documented in full, and every example in a docstring runs."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import choicelit as cl

ROOT = Path(__file__).parent.parent
PACKAGES = [
    cl,
    cl.data,
    cl.datasets,
    cl.choice,
    cl.iia,
    cl.mcda,
    cl.theory,
    cl.experiments,
]
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*?)(?: : .*)?\n {4}\S", re.MULTILINE)


def public_objects():
    for package in PACKAGES:
        for name in package.__all__:
            value = getattr(package, name)
            if callable(value):
                yield f"{package.__name__}.{name}", value


def module_names():
    for path in sorted((ROOT / "choicelit").rglob("*.py")):
        if ">>> " in path.read_text("utf-8"):
            yield ".".join(path.relative_to(ROOT).with_suffix("").parts)


PUBLIC = dict(public_objects())


def sections(docstring):
    """The text under each numpydoc heading."""
    _, *pieces = HEADING.split(docstring)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def described(docstring):
    """The names that have an entry, with a description, as parameters or attributes."""
    found = sections(docstring)
    text = found.get("Parameters", "") + found.get("Attributes", "")
    entries = ", ".join(ENTRY.findall(text))
    return set(re.findall(r"\w+", entries))


def parameters(function):
    names = set(inspect.signature(function).parameters) - {"self"}
    return {name for name in names if not name.startswith("_")}


def function_faults(function, class_example=""):
    docstring = inspect.getdoc(function) or ""
    found = sections(docstring)
    for name in sorted(parameters(function) - described(docstring)):
        yield f"{function.__name__} does not describe {name}"
    returns = inspect.signature(function).return_annotation
    if returns not in (None, "None") and not {"Returns", "Yields"} & set(found):
        yield f"{function.__name__} does not say what it returns"
    shown_by_class = f".{function.__name__}(" in class_example
    if ">>> " not in found.get("Examples", "") and not shown_by_class:
        yield f"{function.__name__} has no example"


def own_members(kind):
    """The public methods and properties that a class has from this package."""
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        generated = name.endswith("_request")  # by scikit-learn
        if name.startswith("_") or generated:
            continue
        if owner.__module__.startswith("choicelit"):
            yield name, getattr(kind, name)


def class_faults(kind):
    docstring = inspect.cleandoc(vars(kind)["__doc__"] or "")
    found = sections(docstring)
    if hasattr(kind, "fit") or dataclasses.is_dataclass(kind):
        for name in sorted(parameters(kind) - described(docstring)):
            yield f"{name} is not described"
    if hasattr(kind, "fit") and "Attributes" not in found:
        yield "the fitted attributes are not listed"
    example = found.get("Examples", "")
    if ">>> " not in example:
        yield "the class has no example"
    for name, member in own_members(kind):
        if inspect.isroutine(member) and not isinstance(member, cached_property):
            yield from function_faults(member, example)
        elif isinstance(member, property | cached_property) and not member.__doc__:
            yield f"{name} has no docstring"


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_is_documented_in_full(name):
    value = PUBLIC[name]
    faults = class_faults(value) if inspect.isclass(value) else function_faults(value)
    assert list(faults) == []


def test_the_check_finds_what_a_docstring_lacks():
    def halve(number, exact) -> float:
        """Halve a `number`, which may be `exact`.

        Parameters
        ----------
        number : float
            What to halve.
        exact : bool
        """

    assert list(function_faults(halve)) == [
        "halve does not describe exact",
        "halve does not say what it returns",
        "halve has no example",
    ]


def is_public(example):
    """Whether a docstring belongs to a public name or to one of its methods."""
    for value in PUBLIC.values():
        for owner in getattr(value, "__mro__", [value]):
            name = f"{owner.__module__}.{owner.__qualname__}"
            if name in (example.name, example.name.rpartition(".")[0]):
                return True
    return False


@pytest.mark.parametrize("module", list(module_names()))
def test_the_examples_run(module, tmp_path, monkeypatch):
    """A public example must run as it stands, with nothing imported for it."""
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(
        verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    )
    for example in doctest.DocTestFinder().find(import_module(module)):
        if is_public(example):
            example.globs = {}
        runner.run(example)
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0
