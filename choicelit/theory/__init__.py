"""The three works' theory, in a form that can be checked by computation."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.theory.additivity import is_additive as is_additive
    from choicelit.theory.approximation import build_aggregator as build_aggregator
    from choicelit.theory.approximation import misranked as misranked
    from choicelit.theory.approximation import range_aggregate as range_aggregate
    from choicelit.theory.coalitions import count_families as count_families
    from choicelit.theory.coalitions import (
        nearest_additive_rules as nearest_additive_rules,
    )
    from choicelit.theory.generalization import class_bound as class_bound
    from choicelit.theory.generalization import generalization_gap as generalization_gap
    from choicelit.theory.generalization import (
        rademacher_complexity as rademacher_complexity,
    )
    from choicelit.theory.generalization import (
        representations_bound as representations_bound,
    )
    from choicelit.theory.generalization import weights_bound as weights_bound
    from choicelit.theory.luce import break_into_triplets as break_into_triplets
    from choicelit.theory.luce import free_parameters as free_parameters

__getattr__, __dir__, __all__ = lazy_exports(
    __name__,
    {
        "choicelit.theory.additivity": ["is_additive"],
        "choicelit.theory.approximation": [
            "build_aggregator",
            "misranked",
            "range_aggregate",
        ],
        "choicelit.theory.coalitions": ["count_families", "nearest_additive_rules"],
        "choicelit.theory.generalization": [
            "class_bound",
            "generalization_gap",
            "rademacher_complexity",
            "representations_bound",
            "weights_bound",
        ],
        "choicelit.theory.luce": ["break_into_triplets", "free_parameters"],
    },
)
