"""One call into each library that we depend on.

CI also runs this on their lowest and newest versions.
"""

import numpy as np
import pytest

import choicelit as cl


def test_choice_models_fit_save_and_load(tmp_path):
    train, test = (
        cl.datasets.load("modecanada")
        .select(["cost", "ivt", "ovt"])
        .split(0.7, 0.3, random_state=0)
    )
    chance = np.log(test.sizes).mean()
    for model in (
        cl.choice.MNL(constants=True),
        cl.choice.SDA(max_epochs=3, random_state=0),
    ):
        model.fit(train).save(tmp_path / "m.json")
        assert (
            cl.choice.evaluate(cl.load(tmp_path / "m.json"), test)["nll"] < 0.8 * chance
        )
    assert (
        len(
            cl.choice.tune(
                cl.choice.MNL(), train, test, trials=2, random_state=0
            ).trials
        )
        == 2
    )


@pytest.mark.slow
def test_the_two_samplers_agree_and_the_report_saves(tmp_path):
    plan = cl.iia.design_survey(range(40), 8, random_state=0)
    survey = cl.Survey.from_responses(
        cl.iia.simulate_answers(plan, sigma_p=0.6, random_state=0)
    )
    report = cl.iia.report(survey, random_state=0)
    report.save(tmp_path / "report.html")
    assert "IIA is rejected" in (tmp_path / "report.html").read_text("utf-8")
    general = cl.iia.posterior(survey, engine="pymc", draws=500, random_state=0)
    assert general.summary["mean"].tolist() == pytest.approx(
        report.posterior.summary["mean"].tolist(), abs=0.06
    )
    assert (
        0.05 < cl.iia.posterior_predictive_check(general, random_state=0).p_value < 0.95
    )


def test_the_solvers():
    X, y, _ = cl.mcda.simulate_cases(3, 2, 40, noise=0.15, random_state=0)
    exact = cl.mcda.MRSort("max", method="mip", patience=1, random_state=0).fit(X, y)
    assert exact.optimality_gap_ == 0
    assert exact.score(X, y) > 0.8
    curves = cl.mcda.UTADIS("max", marginals="spline", method="slack").fit(X, y)
    assert curves.score(X, y) > 0.7


@pytest.mark.slow
def test_the_stored_results_give_the_same_verdicts():
    assert cl.experiments.ledger()["verdict"].value_counts()["reproduced"] == 44
