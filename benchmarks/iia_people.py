"""How often the default test rejects at the 5% level, when people answer often."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special

import choicelit as cl
from benchmarks.iia_level import DESIGNS

RUNS = 1000
FLIPS = 399


def repeated(
    rng, people, repeats, targets=1, fixed_order=False, known=True, **model
) -> cl.Survey:
    """Everybody answers the paper's five questions for each target."""
    plan = cl.iia.design_survey(
        range(99),
        targets,
        people,
        per_participant=10**6,
        repeats=repeats,
        random_state=rng,
    )
    if fixed_order:
        plan["options"] = plan["options"].map(sorted)
    answers = cl.iia.simulate_answers(plan, random_state=rng, **{"sigma": 1} | model)
    return cl.Survey.from_responses(
        answers, participant="participant" if known else None
    )


def with_people(rng, **settings) -> cl.Survey:
    """A survey of counts, dealt out among people.

    Each gives one answer in each block, or ten in a lone block.
    """
    survey = cl.iia.simulate_survey(**settings, random_state=rng)
    answer = rng.permutation(np.repeat(np.arange(len(survey.count)), survey.count))
    who = (
        pd.Series(answer)
        .groupby(survey.block[survey.question[answer]])
        .cumcount()
        .to_numpy()
    )
    if len(survey.blocks) == 1:
        who = who // 10
    people = pd.RangeIndex(who.max() + 1)
    return replace(
        survey,
        answer=answer,
        participant=who,
        participants=people,
        trial=np.arange(len(answer)),
    )


def fixed_forms(rng, people=100, targets=40) -> cl.Survey:
    """Half see abc for every target, and half abd.

    Each has a taste of +1 or -1 for a, and c and d are equally good.
    """
    scores = (
        rng.normal(size=(targets, 3))
        + np.outer(rng.choice([-1, 1], people), [1, 0, 0])[:, None]
    )
    pick = (scores + rng.gumbel(size=scores.shape)).argmax(2)
    options = np.array([list("abc"), list("abd")])[np.arange(people) % 2]
    table = {
        "participant": np.repeat(np.arange(people), targets),
        "target": np.tile(np.arange(targets), people),
        "options": np.repeat(list(map("|".join, options)), targets),
        "choice": np.take_along_axis(options, pick, 1).ravel(),
    }
    return cl.Survey.from_responses(pd.DataFrame(table))


def one_mood(rng, people=30, targets=20) -> cl.Survey:
    """Answers that are tied across blocks, though each has Luce's shares.

    A person's answers share most of one random number.
    """
    plan = cl.iia.design_survey(
        range(99), targets, people, per_participant=10**6, repeats=1, random_state=rng
    )
    scores = rng.normal(size=(99, 99))
    luck = special.ndtr(
        0.8 * rng.normal(size=people + 1)[plan["participant"]]
        + 0.6 * rng.normal(size=len(plan))
    )
    choices = []
    for target, options, u in zip(
        plan["target"], plan["options"].map(sorted), luck, strict=True
    ):
        choices.append(
            options[
                special.softmax(scores[target, options]).cumsum()[:-1].searchsorted(u)
            ]
        )
    return cl.Survey.from_responses(plan.assign(choice=choices))


def rankings(rng, people=30, trials=6) -> cl.Survey:
    """Plackett-Luce rankings of five among eight items."""
    scores = rng.normal(size=8)
    shown = np.array([rng.permutation(8)[:5] for _ in range(people * trials)])
    order = np.take_along_axis(
        shown, np.argsort(-scores[shown] - rng.gumbel(size=shown.shape)), 1
    )
    table = {
        "participant": np.arange(len(shown)) // trials,
        "options": shown.tolist(),
        "order": order.tolist(),
    }
    return cl.Survey.from_responses(pd.DataFrame(table), ranking="order")


def sticky(people, repeats, **more):
    return partial(repeated, people=people, repeats=repeats, stickiness=0.6, **more)


# For each: where IIA holds, and a function that simulates it.
STUDIES = {
    "40 people × 5 questions × 4 repeats, 60% repeating": ("both", sticky(40, 4)),
    "the same, 10 people × 16 repeats": ("both", sticky(10, 16)),
    "the same, 8 people × 4 repeats": ("both", sticky(8, 4)),
    "the same, 15 people × 3 repeats, 30 blocks, σ = 2": (
        "both",
        sticky(15, 3, targets=30, sigma=2),
    ),
    "the same, 8 people × 2 repeats, 30 blocks": ("both", sticky(8, 2, targets=30)),
    "a first-slot bias of 0.4, in random order": (
        "both",
        sticky(40, 4, targets=5, first_slot=0.4),
    ),
    "the same, one order for each question": (
        "both",
        sticky(40, 4, targets=5, first_slot=0.4, fixed_order=True),
    ),
    "the same, independent answers with no participants": (
        "both",
        partial(
            repeated,
            people=30,
            repeats=1,
            targets=20,
            first_slot=0.4,
            fixed_order=True,
            known=False,
        ),
    ),
    "fixed forms, 100 people, 40 targets, a taste of ±1": ("both", fixed_forms),
    "answers tied across 20 blocks, 30 people": ("population", one_mood),
    "rankings of five, 30 people": ("both", rankings),
    **{
        f"{name}, with people": ("both", partial(with_people, **settings))
        for name, (_, settings) in DESIGNS.items()
    },
    "19 pairs of questions, with groups of 200 and 30 people": (
        "both",
        partial(with_people, blocks=19, answers=(200, 30), design=("abc", "abd")),
    ),
    "own tastes, 40 × 5 × 4, 5 blocks": (
        "within",
        partial(repeated, people=40, repeats=4, targets=5, sigma_taste=2),
    ),
    "own tastes, 60% repeating": ("within", sticky(40, 4, targets=5, sigma_taste=2)),
    "own tastes, a slot bias, one order": (
        "within",
        partial(
            repeated,
            people=40,
            repeats=4,
            targets=5,
            sigma_taste=2,
            first_slot=0.4,
            fixed_order=True,
        ),
    ),
    "σp = 0.3, 40 × 5 × 4, σ = 1": (
        "neither",
        partial(repeated, people=40, repeats=4, sigma_p=0.3),
    ),
    "σp = 0.3, 40 × 5 × 4, σ = 2": (
        "neither",
        partial(repeated, people=40, repeats=4, sigma_p=0.3, sigma=2),
    ),
    "σp = 0.2, the paper's, with people": (
        "neither",
        partial(with_people, sigma_p=0.2),
    ),
}


def p_values(simulate, seed: list[int]) -> list[float]:
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=cl.DataWarning):
        test = cl.iia.goodness_of_fit(simulate(rng), draws=FLIPS, random_state=rng)
    return [
        test.p_value,
        test.p_bonferroni,
        np.nan if test.within is None else test.within.p_value,
    ]


def run(runs: int = RUNS, seed: int = 3) -> pd.DataFrame:
    rows = []
    for number, (name, (holds, simulate)) in enumerate(STUDIES.items()):
        p = np.array(
            Parallel(-1)(
                delayed(p_values)(simulate, [seed, number, k]) for k in range(runs)
            )
        )  # not timed
        rates = np.where(np.isnan(p).all(0), np.nan, (p <= 0.05).mean(0))
        rows.append({"study": name, "IIA holds": holds, "surveys": runs})
        rows[-1] |= dict(zip(["population", "any block", "within"], rates, strict=True))
        print(*rows[-1].values(), flush=True)
    return pd.DataFrame(rows)
