"""Effective draws of σp for each CPU second, beside nutpie on three formulations.

Compiling is left out.
"""

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

import choicelit as cl
from benchmarks.common import real_data, timed
from choicelit.iia.bayes.arrays import PRIORS, Layout


def formulation(survey: cl.Survey, centred: bool) -> pm.Model:
    """The leanest additive model.

    It has a flat likelihood, one logarithm a question, and nothing else to store.
    """
    cells = Layout.build(survey, True, PRIORS)
    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", PRIORS[0])
        sigma_p = pm.HalfNormal("sigma_p", PRIORS[1])
        raw = pm.Normal("raw", 0, sigma if centred else 1, shape=len(cells.offered))
        score = (raw if centred else sigma * raw)[cells.item] + sigma_p * pm.Normal(
            "z", shape=len(cells.count)
        )
        total = pt.zeros(len(cells.answers))[cells.question].inc(pt.exp(score))
        pm.Potential(
            "likelihood",
            (cells.count * score).sum() - (cells.answers * pt.log(total)).sum(),
        )
    return model


def run() -> pd.DataFrame:
    triplets = [
        np.random.default_rng(k).choice(60, 3, replace=False).tolist()
        for k in range(400)
    ]
    ragged = {
        "design": ("abcdef", "ab", "bcd", "cdef", "ace"),
        "answers": (80, 8, 15, 40, 25),
    }
    surveys = real_data(["similarity_handcrafted", "similarity_randomized"]) | {
        name: cl.iia.simulate_survey(**settings, perturb_first=True, random_state=11)
        for name, settings in {
            "the paper's, σp = 0.2": {"sigma_p": 0.2},
            "the paper's, σp = 0": {},
            "ragged, σp = 0.3": {"blocks": 60, "sigma_p": 0.3, **ragged},
            "one block of 60 items, σp = 0.3": {
                "blocks": 1,
                "sigma_p": 0.3,
                "design": triplets,
            },
        }.items()
    }
    cl.iia.posterior(surveys["the paper's, σp = 0"], random_state=0)
    rows = []
    for name, survey in surveys.items():
        post, seconds = timed(cl.iia.posterior, survey, random_state=1)
        row = {
            "survey": name,
            "seconds": seconds,
            "σp": post.summary.loc["sigma_p", "mean"],
        }
        row["ESS/s"] = az.ess(post.idata.posterior["sigma_p"].to_numpy()) / seconds
        peers = []
        for model in (
            formulation(survey, True),
            formulation(survey, False),
            cl.iia.pymc_model(survey),
        ):
            compiled = nutpie.compile_pymc_model(model, var_names=["sigma_p"])
            data, seconds = timed(
                nutpie.sample,
                compiled,
                chains=4,
                cores=1,
                seed=1,
                progress_bar=False,
                save_warmup=False,
            )
            draws = data.posterior["sigma_p"].to_numpy()
            peers.append((az.ess(draws) / seconds, draws.mean()))
        rows.append(
            row | dict(zip(["nutpie ESS/s", "nutpie σp"], max(peers), strict=True))
        )
    return pd.DataFrame(rows)
