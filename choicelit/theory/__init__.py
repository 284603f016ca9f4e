"""The three works' theory, in a form that can be checked by computation."""

from typing import TYPE_CHECKING

from choicelit.lazy import lazy_exports

if TYPE_CHECKING:
    from choicelit.theory.additivity import (
        Additivity as Additivity,
        is_additive as is_additive,
    )
    from choicelit.theory.approximation import (
        build_aggregator as build_aggregator,
        misranked as misranked,
        range_aggregate as range_aggregate,
    )
    from choicelit.theory.coalitions import (
        count_families as count_families,
        nearest_additive_rules as nearest_additive_rules,
    )
    from choicelit.theory.generalization import (
        class_bound as class_bound,
        generalization_gap as generalization_gap,
        rademacher_complexity as rademacher_complexity,
        representations_bound as representations_bound,
        weights_bound as weights_bound,
    )
    from choicelit.theory.luce import (
        break_into_triplets as break_into_triplets,
        free_parameters as free_parameters,
    )

__getattr__, __dir__, __all__ = lazy_exports(__name__)
