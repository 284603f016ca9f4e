"""The three works' experiments, and a verdict on each of their claims."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.experiments.claims import ledger as ledger
    from choicelit.experiments.figures.gallery import figure as figure
    from choicelit.experiments.records import (
        provenance as provenance,
        reported as reported,
        results as results,
    )
    from choicelit.experiments.reproduction import reproduce as reproduce
    from choicelit.experiments.tables import table as table

__getattr__, __dir__, __all__ = lazy_exports(__name__)
