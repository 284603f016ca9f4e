"""Testing the independence of irrelevant alternatives in similarity choices."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.iia.bayes.evidence import (
        BayesFactor as BayesFactor,
        bayes_factor as bayes_factor,
    )
    from choicelit.iia.bayes.inference import (
        Posterior as Posterior,
        posterior as posterior,
    )
    from choicelit.iia.bayes.predictive import (
        PredictiveCheck as PredictiveCheck,
        posterior_predictive_check as posterior_predictive_check,
    )
    from choicelit.iia.checks import goodness_of_fit as goodness_of_fit
    from choicelit.iia.diagnostics.confounds import (
        Robustness as Robustness,
        robustness as robustness,
    )
    from choicelit.iia.diagnostics.participants import (
        Homogeneity as Homogeneity,
        homogeneity as homogeneity,
    )
    from choicelit.iia.models import pymc_model as pymc_model
    from choicelit.iia.planning import design_survey as design_survey
    from choicelit.iia.plots import (
        plot_block as plot_block,
        plot_check as plot_check,
        plot_model as plot_model,
        plot_p_values as plot_p_values,
        plot_participants as plot_participants,
        plot_posterior as plot_posterior,
    )
    from choicelit.iia.reporting import Report as Report, report as report
    from choicelit.iia.results import (
        GoodnessOfFit as GoodnessOfFit,
        SlotBias as SlotBias,
    )
    from choicelit.iia.sample_size import Power as Power, power as power
    from choicelit.iia.simulate import (
        simulate_answers as simulate_answers,
        simulate_survey as simulate_survey,
    )

__getattr__, __dir__, __all__ = lazy_exports(__name__)
