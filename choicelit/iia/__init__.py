"""Testing the independence of irrelevant alternatives in similarity choices."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.iia.checks import goodness_of_fit as goodness_of_fit
    from choicelit.iia.plots import plot_block as plot_block
    from choicelit.iia.plots import plot_p_values as plot_p_values
    from choicelit.iia.results import GoodnessOfFit as GoodnessOfFit
    from choicelit.iia.simulate import simulate_survey as simulate_survey

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit.iia.checks": ["goodness_of_fit"],
        "choicelit.iia.plots": ["plot_block", "plot_p_values"],
        "choicelit.iia.results": ["GoodnessOfFit"],
        "choicelit.iia.simulate": ["simulate_survey"],
    },
)
