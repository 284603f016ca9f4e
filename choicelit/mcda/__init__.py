"""Learning multiple-criteria models from graded or ranked cases."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.mcda.audits import Audit as Audit
    from choicelit.mcda.criteria import Criterion as Criterion
    from choicelit.mcda.learning.ncs import NCS as NCS
    from choicelit.mcda.mrsort import MRSort as MRSort
    from choicelit.mcda.plots import (
        plot_breakdown as plot_breakdown,
        plot_marginal as plot_marginal,
        plot_marginals as plot_marginals,
        plot_profiles as plot_profiles,
        plot_rule as plot_rule,
        plot_weights as plot_weights,
    )
    from choicelit.mcda.rules.core import Veto as Veto
    from choicelit.mcda.rules.lincs_files import (
        read_lincs as read_lincs,
        write_lincs as write_lincs,
    )
    from choicelit.mcda.rules.rule import SortingRule as SortingRule
    from choicelit.mcda.simulate import (
        simulate_cases as simulate_cases,
        simulate_values as simulate_values,
    )
    from choicelit.mcda.value.choquistic import Choquistic as Choquistic
    from choicelit.mcda.value.functions import (
        ChoquetIntegral as ChoquetIntegral,
        ValueFunction as ValueFunction,
    )
    from choicelit.mcda.value.robust import Preferences as Preferences
    from choicelit.mcda.value.uta import UTA as UTA, UTADIS as UTADIS

__getattr__, __dir__, __all__ = lazy_exports(__name__)
