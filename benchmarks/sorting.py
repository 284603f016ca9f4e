"""Default MRSort against lincs.

Accuracy on the training cases is given as a share of the true rule's.
"""

import math

import pandas as pd
from lincs import classification as lincs

import choicelit as cl
from benchmarks.common import timed

SEEDS = range(1000, 1005)  # the learner's defaults were chosen on other seeds
LINCS_SECONDS = 40
PROBLEMS = [  # criteria, categories, cases, noise, and whether lincs runs too
    (10, 3, 1000, 0.0, True),
    (10, 3, 1000, 0.1, True),
    (15, 4, 10_000, 0.1, False),
    (22, 3, 2000, 0.1, False),
    (50, 3, 2000, 0.0, False),
    (10, 3, 1_000_000, 0.1, False),
]


def lincs_cases(
    X: pd.DataFrame, y: pd.Series
) -> tuple[lincs.Problem, lincs.Alternatives]:
    """Graded cases on rising criteria from 0 to 1, as lincs wants them."""
    scale = lincs.Criterion.RealValues(
        lincs.Criterion.PreferenceDirection.increasing, 0, 1
    )
    problem = lincs.Problem(
        [lincs.Criterion(name, scale) for name in X],
        [lincs.Category(str(k)) for k in range(y.max() + 1)],
    )
    cases = [
        lincs.Alternative(
            str(k),
            [lincs.Performance(lincs.Performance.Real(value)) for value in row],
            grade,
        )
        for k, (row, grade) in enumerate(zip(X.to_numpy().tolist(), y, strict=True))
    ]
    return problem, lincs.Alternatives(problem, cases)


def lincs_fit(
    X: pd.DataFrame, y: pd.Series, target: int, seed: int
) -> tuple[int, float]:
    """The number of cases that lincs gets right, and its CPU seconds.

    It stops at `target`, or on its time limit.
    """
    problem, alternatives = lincs_cases(X, y)
    data = lincs.PreprocessedLearningSet(problem, alternatives)
    models = lincs.LearnMrsortByWeightsProfilesBreed.ModelsBeingLearned(data, 9, seed)
    start = (
        lincs.InitializeProfilesForProbabilisticMaximalDiscriminationPowerPerCriterion(
            data, models
        )
    )
    weights = lincs.OptimizeWeightsUsingGlop(data, models)
    profiles = lincs.ImproveProfilesWithAccuracyHeuristicOnCpu(data, models)
    breed = lincs.ReinitializeLeastAccurate(models, start, weights, 4)
    stops = [
        lincs.TerminateAtAccuracy(models, target),
        lincs.TerminateAfterSeconds(LINCS_SECONDS),
    ]
    stop = lincs.TerminateWhenAny(stops)
    seconds = timed(
        lincs.LearnMrsortByWeightsProfilesBreed(
            data, models, start, weights, profiles, breed, stop
        ).perform
    )[1]
    return models.get_best_accuracy(), seconds


def run() -> pd.DataFrame:
    for method in ("search", "metaheuristic"):  # to compile
        cl.mcda.MRSort(method=method).fit(
            *cl.mcda.simulate_cases(noise=0.1, random_state=0)[:2]
        )
    rows = []
    for criteria, categories, cases, noise, with_lincs in PROBLEMS:
        for seed in SEEDS:
            X, y, truth = cl.mcda.simulate_cases(
                criteria, categories, cases + 5000, noise=noise, random_state=seed
            )
            new = X[cases:]
            X = X[:cases]
            y = y[:cases]
            attainable = (truth.predict(X) == y).sum()
            model, seconds = timed(cl.mcda.MRSort(random_state=seed).fit, X, y)
            row = {
                "criteria": criteria,
                "categories": categories,
                "cases": cases,
                "noise": noise,
                "seed": seed,
            }
            row |= {
                "MRSort share": model.score(X, y) * cases / attainable,
                "MRSort s": seconds,
            }
            row["MRSort held-out"] = model.score(new, truth.predict(new))
            if with_lincs:
                own, row["metaheuristic s"] = timed(
                    cl.mcda.MRSort(
                        "max", method="metaheuristic", random_state=seed
                    ).fit,
                    X,
                    y,
                )
                row["metaheuristic share"] = own.score(X, y) * cases / attainable
                right, seconds = lincs_fit(X, y, math.ceil(0.97 * attainable), seed)
                row |= {"lincs share": right / attainable, "lincs s": seconds}
            rows.append(row)
    return pd.DataFrame(rows)
