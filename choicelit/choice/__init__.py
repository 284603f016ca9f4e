"""Predicting which item of a set is chosen."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.choice.logit import MNL as MNL
    from choicelit.choice.metrics import evaluate as evaluate
    from choicelit.choice.plots import plot_scores as plot_scores
    from choicelit.choice.sda import SDA as SDA

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit.choice.logit": ["MNL"],
        "choicelit.choice.metrics": ["evaluate"],
        "choicelit.choice.plots": ["plot_scores"],
        "choicelit.choice.sda": ["SDA"],
    },
)
