"""What any likelihood gets from the shared search and inference, and the settings."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import choicelit as cl
from choicelit.choice import MNL, ContextLogit, MixedMNL, NestedLogit
from choicelit.choice.design import Design
from choicelit.choice.logit.inference import infer
from choicelit.choice.logit.likelihood import Evaluation, Likelihood, Sample
from choicelit.ragged import log_softmax, sum_by_set


class BareLogit(Likelihood):
    """The multinomial logit, with a value and scores and nothing else."""

    def __init__(self, data):
        design = Design.from_data(data)
        super().__init__(Sample.from_data(data, design), pd.Index(design.names))

    def evaluate(self, coef):
        sample = self.sample
        log_p = log_softmax(sample.X @ coef, sample.data.offsets)
        means = sum_by_set(np.exp(log_p)[:, None] * sample.X, sample.data.offsets)
        scores = sample.weight[:, None] * (sample.X[sample.chosen] - means)
        return Evaluation(sample.weight @ log_p[sample.chosen], scores)


@pytest.mark.parametrize("covariance", ["hessian", "robust", "cluster"])
@pytest.mark.parametrize("positive", [False, True])
def test_scores_alone_give_the_logit(table, long, covariance, positive):
    table["price"] *= 1e4
    table["who"] = table["task"] // 5
    table["w"] = 1 + table["task"] % 3
    data = long(table, person="who", weight="w")
    likelihood = BareLogit(data)
    likelihood.positive[1] = positive
    estimates = infer(likelihood, likelihood.maximise(), covariance)

    model = MNL(covariance=covariance).fit(data)
    assert estimates.log_likelihood == pytest.approx(model.log_likelihood_)
    assert_allclose(estimates.coef, model.coef_, rtol=1e-6)
    assert_allclose(estimates.covariance, model.covariance_, rtol=1e-4)


def test_a_coefficient_that_is_not_free_stays_at_its_start(table, long):
    class HeldQuality(BareLogit):
        def start(self):
            return np.array([0.0, 3.0])

    likelihood = HeldQuality(long(table))
    likelihood.free = np.array([0])
    coef = likelihood.maximise().coef
    price_slope, quality_slope = likelihood.evaluate(coef).gradient
    assert coef[1] == 3
    assert abs(price_slope) < 1e-4
    assert quality_slope < -10


def test_latent_classes_have_a_score_for_each_person(table, long):
    table["who"] = table["task"] % 50
    data = long(table.sample(frac=1, random_state=0), person="who")
    model = MixedMNL(2, starts=1, random_state=0)
    robust = model.set_params(covariance="robust").fit(data).covariance_
    clustered = model.set_params(covariance="cluster").fit(data).covariance_
    assert_allclose(robust, clustered)

    few = long(table.assign(who=table["task"] % 5), person="who")
    with pytest.warns(cl.DataWarning, match="5 people are too few to cluster 5"):
        model.fit(few)


@pytest.mark.parametrize(
    ("kind", "positional"),
    [
        (MNL, {"constants": True}),
        (ContextLogit, {"constants": True}),
        (NestedLogit, {"nests": {"ab": ["a", "b"]}, "constants": True}),
        (MixedMNL, {"classes": 2, "constants": True}),
    ],
)
def test_every_logit_takes_the_shared_settings(kind, positional):
    shared = {"reference": "b", "interactions": ["price"], "covariance": "robust"}
    model = kind(*positional.values(), **shared)
    settings = clone(model).get_params()
    assert settings | positional | shared == settings
    assert set(inspect.signature(kind).parameters) == set(settings)
    assert model != clone(model)
    assert model in {model}
    with pytest.raises(TypeError, match="positional"):
        kind(*positional.values(), "b")
