"""Tables, choice sets, surveys and data sets."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.data import datasets as datasets
    from choicelit.data.catalog.recipes import GradedCases as GradedCases
    from choicelit.data.choices import Choices as Choices
    from choicelit.data.read.tables import read_table as read_table
    from choicelit.data.survey import Survey as Survey

__getattr__, __dir__, __all__ = lazy_exports(__name__)
