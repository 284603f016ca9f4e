"""How people choose: neural choice prediction, tests of IIA and multiple-criteria sorting."""

__version__ = "0.1.0"

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit import choice as choice
    from choicelit import data as data
    from choicelit import experiments as experiments
    from choicelit import iia as iia
    from choicelit import mcda as mcda
    from choicelit import theory as theory
    from choicelit.data import datasets as datasets
    from choicelit.data.choices import Choices as Choices
    from choicelit.data.read.tables import read_table as read_table
    from choicelit.data.survey import Survey as Survey
    from choicelit.errors import ConvergenceError as ConvergenceError
    from choicelit.errors import DataError as DataError
    from choicelit.errors import DataWarning as DataWarning
    from choicelit.saving import load as load

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit": ["choice", "data", "experiments", "iia", "mcda", "theory"],
        "choicelit.data": ["datasets"],
        "choicelit.data.choices": ["Choices"],
        "choicelit.data.survey": ["Survey"],
        "choicelit.data.read.tables": ["read_table"],
        "choicelit.errors": ["ConvergenceError", "DataError", "DataWarning"],
        "choicelit.saving": ["load"],
    },
)
