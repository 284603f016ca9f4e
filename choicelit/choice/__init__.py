"""Predicting which item of a set is chosen."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.choice.evaluation.comparison import (
        Comparison as Comparison,
        compare as compare,
        paper_protocol as paper_protocol,
    )
    from choicelit.choice.evaluation.context_effects import (
        ContextGain as ContextGain,
        context_gain as context_gain,
    )
    from choicelit.choice.evaluation.hausman import (
        HausmanMcFadden as HausmanMcFadden,
        hausman_mcfadden as hausman_mcfadden,
    )
    from choicelit.choice.evaluation.metrics import (
        evaluate as evaluate,
        score_sets as score_sets,
        violation_capacity as violation_capacity,
        violations as violations,
    )
    from choicelit.choice.evaluation.tuning import Tuning as Tuning, tune as tune
    from choicelit.choice.logit.context import ContextLogit as ContextLogit
    from choicelit.choice.logit.mixed import MixedMNL as MixedMNL
    from choicelit.choice.logit.mnl import MNL as MNL
    from choicelit.choice.logit.nested import NestedLogit as NestedLogit
    from choicelit.choice.markets.assortment import (
        Assortment as Assortment,
        best_assortment as best_assortment,
    )
    from choicelit.choice.markets.scenarios import market as market
    from choicelit.choice.markets.whatif import (
        WhatIf as WhatIf,
        diversion as diversion,
        elasticities as elasticities,
        price_response as price_response,
        shares as shares,
        what_if as what_if,
    )
    from choicelit.choice.neural.baselines import (
        DeepSets as DeepSets,
        RankNet as RankNet,
    )
    from choicelit.choice.plots import (
        plot_calibration as plot_calibration,
        plot_coefficients as plot_coefficients,
        plot_comparison as plot_comparison,
        plot_mechanism as plot_mechanism,
        plot_price_response as plot_price_response,
        plot_scores as plot_scores,
    )
    from choicelit.choice.rankers import (
        AdaRank as AdaRank,
        PriceQuality as PriceQuality,
        RandomChoice as RandomChoice,
        SVMRank as SVMRank,
    )
    from choicelit.choice.sda import SDA as SDA
    from choicelit.choice.simulate import (
        simulate_choices as simulate_choices,
        true_proba as true_proba,
    )
    from choicelit.data.catalog.kaggle import (
        read_expedia as read_expedia,
        read_outbrain as read_outbrain,
    )

__getattr__, __dir__, __all__ = lazy_exports(__name__)
