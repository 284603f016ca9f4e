"""How people choose: choice prediction, tests of IIA and multiple-criteria sorting."""

__version__ = "0.1.0"

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit import (
        choice as choice,
        data as data,
        experiments as experiments,
        iia as iia,
        mcda as mcda,
        theory as theory,
    )
    from choicelit.data import datasets as datasets
    from choicelit.data.choices import Choices as Choices
    from choicelit.data.read.tables import read_table as read_table
    from choicelit.data.survey import Survey as Survey
    from choicelit.errors import (
        ConvergenceError as ConvergenceError,
        DataError as DataError,
        DataWarning as DataWarning,
    )
    from choicelit.saving import load as load

__getattr__, __dir__, __all__ = lazy_exports(__name__)
