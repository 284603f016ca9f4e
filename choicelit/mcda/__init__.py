"""Sorting cases into ordered categories by several criteria."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.mcda.criteria import Criterion as Criterion
    from choicelit.mcda.mrsort import MRSort as MRSort
    from choicelit.mcda.plots import plot_rule as plot_rule
    from choicelit.mcda.rules import SortingRule as SortingRule
    from choicelit.mcda.simulate import simulate_cases as simulate_cases

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit.mcda.criteria": ["Criterion"],
        "choicelit.mcda.mrsort": ["MRSort"],
        "choicelit.mcda.plots": ["plot_rule"],
        "choicelit.mcda.rules": ["SortingRule"],
        "choicelit.mcda.simulate": ["simulate_cases"],
    },
)
