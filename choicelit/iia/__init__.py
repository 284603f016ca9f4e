"""Testing the independence of irrelevant alternatives in similarity choices."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.iia.bayes.evidence import BayesFactor as BayesFactor
    from choicelit.iia.bayes.evidence import bayes_factor as bayes_factor
    from choicelit.iia.bayes.inference import Posterior as Posterior
    from choicelit.iia.bayes.inference import posterior as posterior
    from choicelit.iia.bayes.predictive import PredictiveCheck as PredictiveCheck
    from choicelit.iia.bayes.predictive import (
        posterior_predictive_check as posterior_predictive_check,
    )
    from choicelit.iia.checks import goodness_of_fit as goodness_of_fit
    from choicelit.iia.diagnostics.confounds import Robustness as Robustness
    from choicelit.iia.diagnostics.confounds import robustness as robustness
    from choicelit.iia.diagnostics.participants import Homogeneity as Homogeneity
    from choicelit.iia.diagnostics.participants import homogeneity as homogeneity
    from choicelit.iia.models import pymc_model as pymc_model
    from choicelit.iia.planning import Power as Power
    from choicelit.iia.planning import design_survey as design_survey
    from choicelit.iia.planning import power as power
    from choicelit.iia.plots import plot_block as plot_block
    from choicelit.iia.plots import plot_check as plot_check
    from choicelit.iia.plots import plot_model as plot_model
    from choicelit.iia.plots import plot_p_values as plot_p_values
    from choicelit.iia.plots import plot_participants as plot_participants
    from choicelit.iia.plots import plot_posterior as plot_posterior
    from choicelit.iia.reporting import Report as Report
    from choicelit.iia.reporting import report as report
    from choicelit.iia.results import GoodnessOfFit as GoodnessOfFit
    from choicelit.iia.results import SlotBias as SlotBias
    from choicelit.iia.simulate import simulate_answers as simulate_answers
    from choicelit.iia.simulate import simulate_survey as simulate_survey

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit.iia.bayes.inference": ["Posterior", "posterior"],
        "choicelit.iia.checks": ["goodness_of_fit"],
        "choicelit.iia.diagnostics.confounds": ["Robustness", "robustness"],
        "choicelit.iia.bayes.evidence": ["BayesFactor", "bayes_factor"],
        "choicelit.iia.models": ["pymc_model"],
        "choicelit.iia.diagnostics.participants": ["Homogeneity", "homogeneity"],
        "choicelit.iia.planning": ["Power", "design_survey", "power"],
        "choicelit.iia.plots": [
            "plot_block",
            "plot_check",
            "plot_model",
            "plot_p_values",
            "plot_participants",
            "plot_posterior",
        ],
        "choicelit.iia.bayes.predictive": [
            "PredictiveCheck",
            "posterior_predictive_check",
        ],
        "choicelit.iia.reporting": ["Report", "report"],
        "choicelit.iia.results": ["GoodnessOfFit", "SlotBias"],
        "choicelit.iia.simulate": ["simulate_answers", "simulate_survey"],
    },
)
