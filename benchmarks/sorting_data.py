"""Test error on the thesis's nine data sets, in its encodings with every direction "max", training on half."""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import choicelit as cl
from benchmarks.common import real_data, timed

SEEDS = range(5000, 5100)  # the learners' defaults were chosen on other splits
SLIDES = {  # the percentages of slide 18, for META, UTADIS and CR
    "dbs": (16.23, 14.80, 15.72),
    "cpu": (6.75, 2.30, 4.64),
    "bcc": (27.50, np.nan, 26.87),
    "mpg": (17.81, np.nan, 5.77),
    "esl_binary": (10.04, 7.83, 6.01),
    "mmg": (17.32, np.nan, 16.67),
    "era_binary": (20.56, 23.42, 28.44),
    "lev_binary": (15.92, 15.56, 13.72),
    "cev_thesis": (9.36, np.nan, 3.76),
}


def boosted(criteria: int) -> LGBMClassifier:
    """Monotone LightGBM, with small trees."""
    settings = {"num_leaves": 4, "n_estimators": 200, "min_child_samples": 5, "n_jobs": 1, "verbose": -1}
    return LGBMClassifier(monotone_constraints=[1] * criteria, **settings)


def run() -> pd.DataFrame:
    rows = []
    for name, data in real_data(SLIDES).items():
        X, y = data.X, data.y.map(data.categories.index)
        row = {"data": name} | dict(zip(["slides META", "slides UTADIS", "slides CR"], SLIDES[name], strict=True))
        learners = {
            "MRSort": cl.mcda.MRSort("max", random_state=0),
            "UTADIS": cl.mcda.UTADIS("max", marginals="spline"),
            "Choquistic": cl.mcda.Choquistic("max"),
            "LightGBM": boosted(X.shape[1]),
        }
        for label, learner in learners.items():
            learner.fit(X, y)  # to compile
            runs = []
            for seed in SEEDS:
                train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) // 2])
                seconds = timed(learner.fit, X.iloc[train], y.iloc[train])[1]
                runs.append((100 * (1 - learner.score(X.iloc[test], y.iloc[test])), seconds))
            errors, seconds = np.transpose(runs)
            row |= {label: errors.mean(), f"{label} ±": errors.std() / 10, f"{label} s": seconds.mean()}
        rows.append(row)
    return pd.DataFrame(rows)
