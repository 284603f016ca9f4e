"""κ, the simulators, comparisons, tuning, the two tests of IIA, and the plots."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist

import choicelit as cl
from choicelit.choice import (
    MNL,
    SDA,
    RandomChoice,
    compare,
    context_gain,
    evaluate,
    hausman_mcfadden,
    simulate_choices,
    true_proba,
    tune,
)
from choicelit.choice.plots import calibration


def redrawn(table, utility, seed=0):
    luck = utility + np.random.default_rng(seed).gumbel(size=len(table))
    return table.assign(chosen=luck == luck.groupby(table["task"]).transform("max"))


def ragged(sets, seed):
    rng = np.random.default_rng(seed)
    task = np.arange(sets).repeat(rng.integers(3, 6, sets))
    return pd.DataFrame(
        rng.normal(size=(len(task), 2)), columns=["price", "quality"]
    ).assign(task=task)


def test_kappa_by_removing_items_one_at_a_time(long):
    model, table = (
        SDA(random_state=0).fit(
            simulate_choices("compromise", 1000, items=4, random_state=0)
        ),
        ragged(25, 0)[2:],
    )
    table = table.assign(
        item=table.index, price=150 + 40 * table["price"], quality=table["price"] + 3.75
    )
    expected = []
    for _, rows in table.groupby("task"):
        best = model.predict(long(rows, chosen=None)).item()
        flips = [
            model.predict(long(rows.drop(x), chosen=None)).item() != best
            for x in rows.index
            if x != best
        ]
        expected.append(np.mean(flips or [0]))
    assert np.mean(expected) > 0.05
    assert_allclose(cl.choice.violations(model, long(table, chosen=None)), expected)


@pytest.mark.parametrize("effect", ["compromise", "attraction", "similarity"])
def test_simulated_choices_follow_their_probabilities(effect):
    data, plain = (
        simulate_choices(effect, 20_000, strength=strength, random_state=0)
        for strength in (1, 0)
    )
    assert_allclose(MNL().fit(plain).coef_, [-1 / 40, 1], rtol=0.1)
    p, base = (
        true_proba(effect, data).to_numpy(),
        true_proba(effect, data, strength=0).to_numpy(),
    )
    favoured, chosen = p > base, data.to_frame()["chosen"].to_numpy()
    assert chosen[favoured].mean() == pytest.approx(p[favoured].mean(), abs=0.01)
    assert chosen[favoured].mean() > base[favoured].mean() + 0.1
    assert (
        stats.chisquare(np.bincount(data.item[favoured])).pvalue > 0.001
    )  # position says nothing


def test_the_medoid_is_chosen():
    data = simulate_choices("medoid", 50, random_state=0)
    assert [cdist(x, x).sum(1).argmin() for x in data.values.reshape(50, 10, 5)] == (
        data.chosen % 10
    ).tolist()


def test_the_interval_is_a_paired_t_test_on_people(table, long):
    train, test = long(table.assign(who=table["task"] // 5), person="who").split(
        0.5, 0.5, random_state=0
    )
    models = {"logit": MNL(), "price": cl.choice.PriceQuality()}
    result = compare(models, [(train, test)])
    assert not hasattr(models["logit"], "coef_")
    logit, price = (
        cl.choice.score_sets(model.fit(train), test).groupby(test.person).mean()
        for model in models.values()
    )
    for measure in ("nll", "mrr"):
        assert_allclose(
            result.differences(measure).loc["price", ["low", "high"]],
            stats.ttest_rel(price[measure], logit[measure]).confidence_interval(),
        )
    assert_allclose(result.to_frame().loc["logit"][:4], evaluate(models["logit"], test))
    pd.testing.assert_frame_equal(
        compare(models, [(train, test)] * 3).to_frame(), result.to_frame()
    )  # repeats buy nothing


def test_every_set_is_tested_once_and_never_on_its_own_person(table, long):
    seen = []

    class Spy(RandomChoice):
        def fit(self, data, validation=None):
            seen.append(set(data.person))
            return super().fit(data)

    data = long(
        table.assign(who=table["task"] // 5, w=1 + table["task"] % 2),
        person="who",
        weight="w",
    )
    result = compare(
        [Spy(), MNL(), SDA.paper(max_epochs=1)], data, splits=3, random_state=0
    )
    tested = result.scores.index.to_frame(index=False)
    assert sorted(tested["set"]) == list(range(600)) and not any(
        task // 5 in seen[split] for split, task in tested.to_numpy()
    )
    assert_allclose(result.by_split()["Spy"], np.log(3))
    assert result.scores.equals(
        compare(
            [Spy(), MNL(), SDA.paper(max_epochs=1)], data, splits=3, random_state=0
        ).scores
    )
    assert "<b>" not in compare({"<b>": MNL()}, data)._repr_html_()


def test_tuning_rescues_a_bad_setting_and_is_repeatable(table, long):
    train, valid = long(table).split(0.5, 0.5, random_state=0)
    tuned, again = (
        tune(MNL(ridge=50), train, valid, trials=10, random_state=0) for _ in range(2)
    )
    assert tuned.trials.equals(again.trials) and tuned.trials["ridge"][0] == 50
    assert (
        evaluate(tuned.model, valid)["nll"]
        == tuned.trials["nll"].min()
        < tuned.trials["nll"][0] - 0.2
    )
    ranked = tune(
        cl.choice.AdaRank(1),
        train,
        valid,
        trials=4,
        measure="mrr",
        ranges={"rounds": (2, 9)},
        random_state=0,
    )
    assert evaluate(ranked.model, valid)["mrr"] == ranked.trials["mrr"].max()
    assert len(tune(RandomChoice(), train, valid).trials) == 1


def test_the_papers_protocol_samples_filters_and_tunes(long):
    table = ragged(1500, 0)
    data = long(redrawn(table, -table["price"]), item=None)
    result = cl.choice.paper_protocol(
        [RandomChoice(), MNL(ridge=50)],
        data,
        splits=2,
        sample=400,
        max_items=3,
        trials=4,
        random_state=0,
    )
    assert result.scores.groupby("split").size().tolist() == [100, 100]
    assert_allclose(result.by_split()["RandomChoice"], np.log(3))
    assert result.differences().loc["MNL", "high"] < -0.05


@pytest.mark.parametrize("effect", ["compromise", "attraction"])
def test_context_gain_finds_a_planted_effect(effect):
    data = simulate_choices(effect, 1500, people=150, random_state=3)
    truth = (
        np.log(true_proba(effect, data) / true_proba(effect, data, 0))
        .iloc[data.chosen]
        .mean()
    )
    result = context_gain(data, random_state=0)
    assert result.found and 0.6 * truth < result.gain < 1.2 * truth


def test_context_gain_finds_a_decoy_that_is_always_listed_last(long):
    table = (
        simulate_choices("attraction", 1500, random_state=4)
        .to_frame()
        .rename(columns={"set_id": "task"})
    )
    worth = table["quality"] - table["price"] / 40
    table = pd.DataFrame(
        {
            "task": table["task"],
            "item": ["rival", "target", "decoy"] * 1500,
            "price": [80, 120, 130] * 1500,
            "quality": worth + [2, 3, 2] * 1500,
        }
    )
    table = table[(table["item"] != "decoy") | (table["task"] % 2 == 0)]
    table = redrawn(
        table,
        table["quality"]
        - table["price"] / 40
        + (table["item"] == "target") * (table["task"] % 2 == 0),
    )
    assert context_gain(long(table), random_state=0).found


def test_context_gain_finds_nothing_in_a_curved_iia_model(long):
    table = ragged(2000, 5)
    data = long(
        redrawn(table, np.sin(2 * table["price"]) + table["price"] * table["quality"]),
        item=None,
    )
    result = context_gain(data, random_state=0)
    assert (
        not result.found
        and result.nll_with_context < evaluate(MNL().fit(data), data)["nll"] - 0.2
    )


def test_context_gain_is_not_fooled_by_position(long):
    table = ragged(2000, 6).sort_values(["task", "price"])
    data = long(
        redrawn(table, table["quality"] + 2 * (table.groupby("task").cumcount() == 0)),
        item=None,
    )
    result = context_gain(data, random_state=0)
    assert not result.found and "put down to position" in repr(result)
    assert context_gain(
        data, position=False, random_state=0
    ).found  # without the control, it would be


def test_context_gain_refuses_rows_sorted_by_the_outcome(table, long):
    with pytest.raises(cl.DataError, match="position=False"):
        context_gain(long(table.sort_values("chosen")))


@pytest.mark.parametrize("reference", ["car", "air"])
def test_hausman_mcfadden_on_travelmode(reference):
    data = cl.datasets.load("travelmode").select(["gc", "ttme", "hinc"])
    model = MNL(constants=True, reference=reference, interactions=[("hinc", "air")])
    result = hausman_mcfadden(model, data, "air", method="asymptotic")
    assert result.statistic == pytest.approx(33.33665, abs=1e-4) and result.df == 4
    assert result.p_value == pytest.approx(stats.chi2.sf(33.33665, 4), rel=1e-3)
    assert "p ≤ 0.0005" in repr(hausman_mcfadden(model, data, "air", random_state=0))


@pytest.mark.parametrize("roles", [{}, {"person": "who"}, {"weight": "w"}])
def test_hausman_mcfadden_keeps_its_size_and_hides_no_negative_statistic(
    table, long, roles
):
    table, results = (
        table[:450].assign(who=table["task"] // 3, w=1 + table["task"] % 4),
        [],
    )
    for seed in range(300):
        data = long(
            redrawn(table, table["quality"] - table["price"] / 2, seed), **roles
        )
        results.append(
            hausman_mcfadden(
                MNL(constants=True), data, "a", draws=99, random_state=seed + 300
            )
        )
        if "negative" in results[-1].problem:
            assert np.isnan(results[-1].statistic) and np.isnan(
                hausman_mcfadden(
                    MNL(constants=True), data, "a", method="asymptotic"
                ).p_value
            )
    p = np.array([result.p_value for result in results])
    assert (
        stats.binomtest(int((p <= 0.05).sum()), 300, 0.05).pvalue > 0.01
        and stats.kstest(p - 0.005, "uniform").pvalue > 0.01
    )
    assert any("negative" in result.problem for result in results) and not any(
        result.statistic < 0 for result in results
    )


def test_hausman_mcfadden_says_when_there_is_nothing_to_test(table, long):
    with pytest.raises(cl.DataError, match="Nothing to test"):
        hausman_mcfadden(MNL(), long(table), ["a", "b"])
    with pytest.raises(cl.DataError, match="Nothing to test"):
        hausman_mcfadden(MNL(constants=True), long(table, features=[]), "a")


def test_calibration_tells_a_true_model_from_a_timid_one():
    data = simulate_choices("compromise", 20_000, strength=0, random_state=0)
    for model, honest in ((MNL(), True), (MNL(ridge=0.01), False)):
        table = calibration(model.fit(data), data)
        assert (
            table["predicted"].between(table["low"], table["high"]).sum() >= 8
        ) == honest


def test_plots_show_the_models_numbers_and_keep_labels_as_text(table, long):
    data = long(
        table.rename(columns={"quality": "$a_$"}).assign(z=1),
        features=["price", "$a_$", "z"],
    )
    with pytest.warns(cl.DataWarning, match="Unidentified"):
        model = MNL().fit(data)
    ax = cl.choice.plot_coefficients(model)
    assert_allclose(ax.lines[1].get_xdata(), model.coef_)
    curve = (
        cl.choice.plot_price_response(model, data, "a", [1, 2], measure="revenue")
        .lines[0]
        .get_ydata()
    )
    assert_allclose(
        curve, cl.choice.price_response(model, data, "a", [1, 2])["revenue"]
    )
    cl.choice.plot_coefficients(model.willingness_to_pay())
    cl.choice.plot_calibration(model, data)
    for sda in (
        SDA(max_epochs=1),
        SDA.plus(max_epochs=1),
        SDA.classic("mcfadden1973", max_epochs=1),
    ):
        assert len(cl.choice.plot_mechanism(sda.fit(data), data)) == 3
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def test_the_mechanism_adds_up_to_the_prediction(table, long):
    model = SDA.paper(max_epochs=2, random_state=0).fit(data := long(table))
    parts = model.mechanism(data)
    odds = (parts["w"] * parts["mu"]).groupby(
        "row"
    ).sum().to_numpy() - model.row_log_proba(data)
    assert np.ptp(odds.reshape(-1, 3), axis=1).max() < 1e-5
