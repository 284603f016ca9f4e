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
    score_sets,
    simulate_choices,
    true_proba,
    tune,
)
from choicelit.choice.plots import calibration


def redrawn(table, utility, seed=0):
    """Give the table new choices, drawn from a logit with this `utility`."""
    noisy = utility + np.random.default_rng(seed).gumbel(size=len(table))
    return table.assign(chosen=noisy == noisy.groupby(table["task"]).transform("max"))


def ragged(n_sets, seed):
    """Make sets of three to five items, with normal features and no choices."""
    rng = np.random.default_rng(seed)
    task = np.arange(n_sets).repeat(rng.integers(3, 6, n_sets))
    features = rng.normal(size=(len(task), 2))
    return pd.DataFrame(features, columns=["price", "quality"]).assign(task=task)


def test_kappa_by_removing_items_one_at_a_time(long):
    train = simulate_choices("compromise", 1000, items=4, random_state=0)
    model = SDA(random_state=0).fit(train)
    table = ragged(25, seed=0)[2:]
    place_on_line = table["price"]
    table = table.assign(
        item=table.index, price=150 + 40 * place_on_line, quality=place_on_line + 3.75
    )

    def best_of(rows):
        return model.predict(long(rows, chosen=None)).item()

    expected = []
    for _, rows in table.groupby("task"):
        best = best_of(rows)
        flips = [best_of(rows.drop(other)) != best for other in rows.index.drop(best)]
        expected.append(np.mean(flips) if flips else 0)
    assert np.mean(expected) > 0.05
    assert_allclose(cl.choice.violations(model, long(table, chosen=None)), expected)


@pytest.mark.parametrize("effect", ["compromise", "attraction", "similarity"])
def test_simulated_choices_follow_their_probabilities(effect):
    plain = simulate_choices(effect, 20_000, strength=0, random_state=0)
    assert_allclose(MNL().fit(plain).coef_, [-1 / 40, 1], rtol=0.1)

    data = simulate_choices(effect, 20_000, strength=1, random_state=0)
    p = true_proba(effect, data).to_numpy()
    p_plain = true_proba(effect, data, strength=0).to_numpy()
    favoured = p > p_plain
    share = data.to_frame()["chosen"].to_numpy()[favoured].mean()
    assert share == pytest.approx(p[favoured].mean(), abs=0.01)
    assert share > p_plain[favoured].mean() + 0.1

    favoured_by_position = np.bincount(data.item[favoured])
    assert stats.chisquare(favoured_by_position).pvalue > 0.001


def test_the_medoid_is_chosen():
    data = simulate_choices("medoid", 50, random_state=0)
    sets = data.values.reshape(50, 10, 5)
    medoids = [cdist(points, points).sum(axis=1).argmin() for points in sets]
    assert medoids == (data.chosen % 10).tolist()


def test_the_interval_is_a_paired_t_test_on_people(table, long):
    data = long(table.assign(who=table["task"] // 5), person="who")
    train, test = data.split(0.5, 0.5, random_state=0)
    models = {"logit": MNL(), "price": cl.choice.PriceQuality()}
    result = compare(models, [(train, test)])
    assert not hasattr(models["logit"], "coef_")

    logit = score_sets(models["logit"].fit(train), test).groupby(test.person).mean()
    price = score_sets(models["price"].fit(train), test).groupby(test.person).mean()
    for measure in ("nll", "mrr"):
        interval = result.differences(measure).loc["price", ["low", "high"]]
        t_test = stats.ttest_rel(price[measure], logit[measure])
        assert_allclose(interval, t_test.confidence_interval())
    assert_allclose(result.to_frame().loc["logit"][:4], evaluate(models["logit"], test))

    # Repeating a split buys no certainty.
    repeated = compare(models, [(train, test)] * 3)
    pd.testing.assert_frame_equal(repeated.to_frame(), result.to_frame())


def test_every_set_is_tested_once_and_never_on_its_own_person(table, long):
    trained_on = []

    class Spy(RandomChoice):
        def fit(self, data, validation=None):
            trained_on.append(set(data.person))
            return super().fit(data)

    table["who"] = table["task"] // 5
    table["w"] = 1 + table["task"] % 2
    data = long(table, person="who", weight="w")

    def run():
        models = [Spy(), MNL(), SDA.paper(max_epochs=1)]
        return compare(models, data, splits=3, random_state=0)

    result = run()
    assert sorted(result.scores.index.get_level_values("set")) == list(range(600))
    for split, task in result.scores.index:
        assert task // 5 not in trained_on[split]
    assert_allclose(result.by_split()["Spy"], np.log(3))
    assert result.scores.equals(run().scores)
    assert "<b>" not in compare({"<b>": MNL()}, data)._repr_html_()


def test_tuning_rescues_a_bad_setting_and_is_repeatable(table, long):
    train, valid = long(table).split(0.5, 0.5, random_state=0)
    tuned = tune(MNL(ridge=50), train, valid, trials=10, random_state=0)
    again = tune(MNL(ridge=50), train, valid, trials=10, random_state=0)
    assert tuned.trials.equals(again.trials)
    assert tuned.trials["ridge"][0] == 50
    losses = tuned.trials["nll"]
    assert evaluate(tuned.model, valid)["nll"] == losses.min()
    assert losses.min() < losses[0] - 0.2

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
    table = ragged(1500, seed=0)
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


@pytest.mark.slow
@pytest.mark.parametrize("effect", ["compromise", "attraction"])
def test_context_gain_finds_a_planted_effect(effect):
    data = simulate_choices(effect, 1500, people=150, random_state=3)
    log_ratio = np.log(true_proba(effect, data) / true_proba(effect, data, strength=0))
    true_gain = log_ratio.iloc[data.chosen].mean()
    result = context_gain(data, random_state=0)
    assert result.found
    assert 0.6 * true_gain < result.gain < 1.2 * true_gain


def test_context_gain_finds_a_decoy_that_is_always_listed_last(long):
    shops = simulate_choices("attraction", 1500, random_state=4).to_frame()
    worth = shops["quality"] - shops["price"] / 40
    table = pd.DataFrame(
        {
            "task": shops["set_id"],
            "item": ["rival", "target", "decoy"] * 1500,
            "price": [80, 120, 130] * 1500,
            "quality": worth + [2, 3, 2] * 1500,
        }
    )
    table["has_decoy"] = table["task"] % 2 == 0
    table = table[(table["item"] != "decoy") | table["has_decoy"]]
    bonus = np.where((table["item"] == "target") & table["has_decoy"], 1, 0)
    utility = table["quality"] - table["price"] / 40 + bonus
    assert context_gain(long(redrawn(table, utility)), random_state=0).found


@pytest.mark.slow
def test_context_gain_finds_nothing_in_a_curved_iia_model(long):
    table = ragged(2000, seed=5)
    utility = np.sin(2 * table["price"]) + table["price"] * table["quality"]
    data = long(redrawn(table, utility), item=None)
    result = context_gain(data, random_state=0)
    assert not result.found
    assert result.nll_with_context < evaluate(MNL().fit(data), data)["nll"] - 0.2


@pytest.mark.slow
def test_context_gain_is_not_fooled_by_position(long):
    table = ragged(2000, seed=6).sort_values(["task", "price"])
    is_top = table.groupby("task").cumcount() == 0
    utility = table["quality"] + np.where(is_top, 2, 0)
    data = long(redrawn(table, utility), item=None)
    result = context_gain(data, random_state=0)
    assert not result.found
    assert "put down to position" in repr(result)

    uncontrolled = context_gain(data, position=False, random_state=0)
    assert uncontrolled.found


def test_context_gain_refuses_rows_sorted_by_the_outcome(table, long):
    with pytest.raises(cl.DataError, match="position=False"):
        context_gain(long(table.sort_values("chosen")))


@pytest.mark.parametrize("reference", ["car", "air"])
def test_hausman_mcfadden_on_travelmode(reference):
    data = cl.datasets.load("travelmode").select(["gc", "ttme", "hinc"])
    model = MNL(constants=True, reference=reference, interactions=[("hinc", "air")])
    result = hausman_mcfadden(model, data, "air", method="asymptotic")
    assert result.statistic == pytest.approx(33.33665, abs=1e-4)
    assert result.df == 4
    assert result.p_value == pytest.approx(stats.chi2.sf(33.33665, 4), rel=1e-3)
    assert "p ≤ 0.0005" in repr(hausman_mcfadden(model, data, "air", random_state=0))


@pytest.mark.slow
@pytest.mark.parametrize("roles", [{}, {"person": "who"}, {"weight": "w"}])
def test_hausman_mcfadden_keeps_its_size_and_hides_no_negative_statistic(
    table, long, roles
):
    table["who"] = table["task"] // 3
    table["w"] = 1 + table["task"] % 4
    table = table[:450]
    utility = table["quality"] - table["price"] / 2
    model = MNL(constants=True)

    p_values = []
    n_negative = 0
    for seed in range(300):
        data = long(redrawn(table, utility, seed), **roles)
        result = hausman_mcfadden(model, data, "a", draws=99, random_state=seed + 300)
        p_values.append(result.p_value)
        assert not result.statistic < 0
        if "negative" in result.problem:
            n_negative += 1
            assert np.isnan(result.statistic)
            textbook = hausman_mcfadden(model, data, "a", method="asymptotic")
            assert np.isnan(textbook.p_value)
    assert n_negative > 0

    p = np.array(p_values)
    n_rejected = int((p <= 0.05).sum())
    assert stats.binomtest(n_rejected, 300, 0.05).pvalue > 0.01
    assert stats.kstest(p - 0.005, "uniform").pvalue > 0.01


def test_hausman_mcfadden_says_when_there_is_nothing_to_test(table, long):
    with pytest.raises(cl.DataError, match="Nothing to test"):
        hausman_mcfadden(MNL(), long(table), ["a", "b"])
    with pytest.raises(cl.DataError, match="Nothing to test"):
        hausman_mcfadden(MNL(constants=True), long(table, features=[]), "a")


def test_calibration_tells_a_true_model_from_a_timid_one():
    data = simulate_choices("compromise", 20_000, strength=0, random_state=0)

    def calibrated_bins(model):
        table = calibration(model.fit(data), data)
        return table["predicted"].between(table["low"], table["high"]).sum()

    assert calibrated_bins(MNL()) >= 8
    assert calibrated_bins(MNL(ridge=0.01)) < 8


def test_plots_show_the_models_numbers_and_keep_labels_as_text(table, long):
    table = table.rename(columns={"quality": "$a_$"}).assign(z=1)
    data = long(table, features=["price", "$a_$", "z"])
    with pytest.warns(cl.DataWarning, match="Unidentified"):
        model = MNL().fit(data)
    ax = cl.choice.plot_coefficients(model)
    assert_allclose(ax.lines[1].get_xdata(), model.coef_)

    ax = cl.choice.plot_price_response(model, data, "a", [1, 2], measure="revenue")
    response = cl.choice.price_response(model, data, "a", [1, 2])
    assert_allclose(ax.lines[0].get_ydata(), response["revenue"])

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
    data = long(table)
    model = SDA.paper(max_epochs=2, random_state=0).fit(data)
    parts = model.mechanism(data)
    score = (parts["w"] * parts["mu"]).groupby("row").sum().to_numpy()
    normaliser = (score - model.row_log_proba(data)).reshape(-1, 3)
    assert np.ptp(normaliser, axis=1).max() < 1e-5


@pytest.mark.slow
def test_context_gain_allows_for_named_items_that_keep_one_order(table, long):
    """In such data the item is also the position, which is not to be used."""
    result = context_gain(long(table), position=False, splits=2, random_state=0)
    assert list(result.controls) == ["item"]
