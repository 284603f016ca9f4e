"""Predicting which item of a set is chosen."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.choice.evaluation.comparison import compare as compare
    from choicelit.choice.evaluation.comparison import paper_protocol as paper_protocol
    from choicelit.choice.evaluation.context_effects import context_gain as context_gain
    from choicelit.choice.evaluation.hausman import hausman_mcfadden as hausman_mcfadden
    from choicelit.choice.evaluation.metrics import evaluate as evaluate
    from choicelit.choice.evaluation.metrics import score_sets as score_sets
    from choicelit.choice.evaluation.metrics import (
        violation_capacity as violation_capacity,
    )
    from choicelit.choice.evaluation.metrics import violations as violations
    from choicelit.choice.evaluation.tuning import tune as tune
    from choicelit.choice.logit.context import ContextLogit as ContextLogit
    from choicelit.choice.logit.mixed import MixedMNL as MixedMNL
    from choicelit.choice.logit.mnl import MNL as MNL
    from choicelit.choice.logit.nested import NestedLogit as NestedLogit
    from choicelit.choice.markets.assortment import best_assortment as best_assortment
    from choicelit.choice.markets.scenarios import market as market
    from choicelit.choice.markets.whatif import diversion as diversion
    from choicelit.choice.markets.whatif import elasticities as elasticities
    from choicelit.choice.markets.whatif import price_response as price_response
    from choicelit.choice.markets.whatif import shares as shares
    from choicelit.choice.markets.whatif import what_if as what_if
    from choicelit.choice.neural.baselines import DeepSets as DeepSets
    from choicelit.choice.neural.baselines import RankNet as RankNet
    from choicelit.choice.plots import plot_calibration as plot_calibration
    from choicelit.choice.plots import plot_coefficients as plot_coefficients
    from choicelit.choice.plots import plot_comparison as plot_comparison
    from choicelit.choice.plots import plot_mechanism as plot_mechanism
    from choicelit.choice.plots import plot_price_response as plot_price_response
    from choicelit.choice.plots import plot_scores as plot_scores
    from choicelit.choice.rankers import AdaRank as AdaRank
    from choicelit.choice.rankers import PriceQuality as PriceQuality
    from choicelit.choice.rankers import RandomChoice as RandomChoice
    from choicelit.choice.rankers import SVMRank as SVMRank
    from choicelit.choice.sda import SDA as SDA
    from choicelit.choice.simulate import simulate_choices as simulate_choices
    from choicelit.choice.simulate import true_proba as true_proba
    from choicelit.data.catalog.kaggle import read_expedia as read_expedia
    from choicelit.data.catalog.kaggle import read_outbrain as read_outbrain

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit.choice.markets.assortment": ["best_assortment"],
        "choicelit.choice.evaluation.comparison": ["compare", "paper_protocol"],
        "choicelit.choice.evaluation.context_effects": ["context_gain"],
        "choicelit.choice.logit.context": ["ContextLogit"],
        "choicelit.choice.evaluation.hausman": ["hausman_mcfadden"],
        "choicelit.choice.logit.mnl": ["MNL"],
        "choicelit.choice.evaluation.metrics": [
            "evaluate",
            "score_sets",
            "violation_capacity",
            "violations",
        ],
        "choicelit.choice.logit.mixed": ["MixedMNL"],
        "choicelit.choice.logit.nested": ["NestedLogit"],
        "choicelit.choice.neural.baselines": ["DeepSets", "RankNet"],
        "choicelit.choice.plots": [
            "plot_calibration",
            "plot_coefficients",
            "plot_comparison",
            "plot_mechanism",
            "plot_price_response",
            "plot_scores",
        ],
        "choicelit.choice.rankers": [
            "AdaRank",
            "PriceQuality",
            "RandomChoice",
            "SVMRank",
        ],
        "choicelit.choice.markets.scenarios": ["market"],
        "choicelit.choice.sda": ["SDA"],
        "choicelit.choice.simulate": ["simulate_choices", "true_proba"],
        "choicelit.choice.evaluation.tuning": ["tune"],
        "choicelit.choice.markets.whatif": [
            "diversion",
            "elasticities",
            "price_response",
            "shares",
            "what_if",
        ],
        "choicelit.data.catalog.kaggle": ["read_expedia", "read_outbrain"],
    },
)
