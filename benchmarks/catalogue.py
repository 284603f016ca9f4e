"""Every public call, with an input of any size."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import choicelit as cl
from benchmarks.common import logit_table
from choicelit import choice, iia, mcda, theory

Calls = Iterator[tuple[str, Callable[[], Any]]]  # each is sent its own result
SEED = {"random_state": 9}


def drawn(
    plot: Callable[..., Any], *arguments: Any, **options: Any
) -> tuple[str, Callable[[], None]]:
    def call() -> None:
        plot(*arguments, **options)
        plt.gcf().canvas.draw()
        plt.close("all")

    return plot.__name__, call


def named(
    function: Callable[..., Any], *arguments: Any, **options: Any
) -> tuple[str, Callable[[], Any]]:
    return function.__name__, partial(function, *arguments, **options)


def stored(name: str, model: Any, folder: Path) -> Calls:
    yield f"{name}.save", partial(model.save, folder / "model.json")
    yield f"load, {name}", partial(cl.load, folder / "model.json")


def choice_table(rows: int) -> pd.DataFrame:
    """Sets of five, with ten features.

    A pull towards the middle of the first feature gives networks work to do.
    """
    table = logit_table(rows // 5, 5, 10, seed=9, people=rows // 15).round(4)
    x = table.filter(regex="^x").to_numpy().reshape(-1, 5, 10)
    utility = (
        x[..., 1] - x[..., 2] - 2 * np.abs(x[..., 0] - x[..., 0].mean(1, keepdims=True))
    )
    best = (
        (utility + np.random.default_rng(9).gumbel(size=utility.shape))
        .argmax(1)
        .repeat(5)
    )
    return table.assign(
        chosen=1 * (table["item"] == best), price=np.exp(table["x2"]).round(2)
    ).drop(columns="x2")


FEATURES = ["price", "x0", "x1", *(f"x{j}" for j in range(3, 10))]
long = partial(
    cl.Choices.from_long,
    set_id="set_id",
    item="item",
    chosen="chosen",
    features=FEATURES,
    person="person",
)


def reading(rows: int, folder: Path) -> Calls:
    table = choice_table(rows)
    table.to_csv(folder / "long.csv", index=False)
    table.to_csv(folder / "comma.csv", index=False, sep=";", decimal=",")
    table.to_parquet(folder / "long.parquet")
    yield "pandas.read_csv, for scale", partial(pd.read_csv, folder / "long.csv")
    yield "read_table, CSV", partial(cl.read_table, folder / "long.csv")
    yield "read_table, decimal commas", partial(cl.read_table, folder / "comma.csv")
    table[: rows // 50].to_excel(folder / "long.xlsx", index=False)
    yield (
        "read_table, Excel, a fiftieth of the rows",
        partial(cl.read_table, folder / "long.xlsx"),
    )
    for kind, source in {
        "CSV": folder / "long.csv",
        "Parquet": folder / "long.parquet",
        "DataFrame": table,
    }.items():
        data = yield f"Choices.from_long, {kind}", partial(long, source)
    wide = table.pivot(index="set_id", columns="item", values=FEATURES)
    wide = wide.set_axis([f"{x}_{item}" for x, item in wide], axis=1).assign(
        choice=data.item[data.chosen]
    )
    wide.to_csv(folder / "wide.csv", index=False)
    roles = {
        "items": range(5),
        "chosen": "choice",
        "features": {x: x + "_{item}" for x in FEATURES},
    }
    for kind, source in {"CSV": folder / "wide.csv", "DataFrame": wide}.items():
        yield (
            f"Choices.from_wide, {kind}",
            partial(cl.Choices.from_wide, source, **roles),
        )
    yield "Choices.split", partial(data.split, 0.8, 0.2, **SEED)
    yield "Choices.to_frame", data.to_frame

    counts = iia.simulate_survey(rows // 150, **SEED).to_frame()
    shown = counts.groupby(["target", "question"])["item"].transform("|".join)
    answers = counts.assign(options=shown, choice=counts["item"]).loc[
        counts.index.repeat(counts["count"])
    ]
    answers = answers[["target", "options", "choice"]].assign(
        participant=np.arange(len(answers)) % 1000
    )
    for build, source in {
        cl.Survey.from_responses: answers,
        cl.Survey.from_counts: counts,
    }.items():
        source.to_csv(folder / "survey.csv", index=False)
        yield f"Survey.{build.__name__}, CSV", partial(build, folder / "survey.csv")
        yield f"Survey.{build.__name__}, DataFrame", partial(build, source)

    names = {
        "set_id": "srch_id",
        "item": "prop_id",
        "chosen": "click_bool",
        "price": "price_usd",
    }
    table.rename(columns=names).to_csv(folder / "train.csv", index=False)
    yield named(choice.read_expedia, folder / "train.csv")
    pages = np.arange(rows // 10)
    displays = np.arange(rows // 5)
    outbrain = {
        "clicks_train": {
            "display_id": table["set_id"],
            "ad_id": table.index % len(pages),
            "clicked": table["chosen"],
        },
        "events": {
            "display_id": displays,
            "uuid": displays // 3,
            "document_id": displays // 2,
            "timestamp": displays,
        },
        "promoted_content": {"ad_id": pages, "document_id": pages[::-1]},
        "documents_meta": {
            "document_id": pages,
            "source_id": pages % 9,
            "publisher_id": pages % 7,
        },
        "documents_topics": {
            "document_id": pages,
            "topic_id": pages % 30,
            "confidence_level": 0.5,
        },
    }
    for name, columns in outbrain.items():
        more = {"platform": 1, "publish_time": "2016-06-01 00:00:00"}
        pd.DataFrame(columns | more).to_csv(folder / f"{name}.csv", index=False)
    yield named(choice.read_outbrain, folder)


def choices(rows: int, folder: Path) -> Calls:
    table = choice_table(rows)
    cpu = {"device": "cpu"} | SEED
    data = long(table)
    models = {
        "SDA": choice.SDA(**cpu),
        "SDA.paper": choice.SDA.paper(**cpu),
        "SDA.plus": choice.SDA.plus(**cpu),
        "DeepSets": choice.DeepSets(**cpu),
        "RankNet": choice.RankNet(**cpu),
        "MNL": choice.MNL(),
        "NestedLogit": choice.NestedLogit({"pair": [0, 1]}),
        "ContextLogit": choice.ContextLogit(),
        "MixedMNL": choice.MixedMNL(**SEED),
        "SVMRank": choice.SVMRank(),
        "AdaRank": choice.AdaRank(),
        "PriceQuality": choice.PriceQuality(),
        "RandomChoice": choice.RandomChoice(),
    }
    for name, model in models.items():
        yield f"{name}.fit", partial(model.fit, data)
        yield f"{name}.predict_proba", partial(model.predict_proba, data)
        yield (
            f"{name}.predict_proba, one set",
            partial(model.predict_proba, data.take([0])),
        )
        yield from stored(name, model, folder)
    sda = models["SDA"]
    mnl = models["MNL"]
    yield "SDA.predict", partial(sda.predict, data)
    yield "SDA.mechanism", partial(sda.mechanism, data)
    yield "MNL.summary", mnl.summary
    yield "MNL.willingness_to_pay", mnl.willingness_to_pay
    yield "MixedMNL.membership", partial(models["MixedMNL"].membership, data)
    scores = yield named(choice.evaluate, sda, data)
    for call in (
        choice.score_sets,
        choice.violations,
        choice.violation_capacity,
        choice.shares,
    ):
        yield named(call, sda, data)
    yield named(choice.elasticities, sda, data)
    yield named(choice.diversion, sda, data)
    yield named(
        choice.what_if, sda, data, remove=0, add={"new": {"like": 1, "price": 1}}
    )
    yield named(choice.price_response, sda, data, 0, [1, 2, 3])
    yield named(choice.market, sda, table[:5].set_index("item"))
    yield named(choice.best_assortment, sda, table[:20], 5)
    yield named(choice.context_gain, data, choice.SDA(**cpu), **SEED)
    yield named(choice.hausman_mcfadden, choice.MNL(), data, 0, **SEED)
    two = [choice.MNL(), choice.SVMRank()]
    comparison = yield (
        "compare, MNL and SVMRank",
        partial(choice.compare, two, data, **SEED),
    )
    yield (
        "tune, MNL",
        partial(choice.tune, choice.MNL(), *data.split(0.75, 0.25, **SEED), **SEED),
    )
    yield (
        "paper_protocol, MNL, 5 trials",
        partial(choice.paper_protocol, two[:1], data, trials=5, **SEED),
    )
    planted = yield named(choice.simulate_choices, "compromise", rows // 3, **SEED)
    yield named(choice.true_proba, "compromise", planted)
    yield drawn(choice.plot_scores, {"SDA": scores})
    yield drawn(choice.plot_comparison, comparison)
    yield drawn(choice.plot_coefficients, mnl)
    yield drawn(choice.plot_calibration, sda, data)
    yield drawn(choice.plot_price_response, sda, data, 0)
    yield drawn(choice.plot_mechanism, sda, data)


def surveys(blocks: int, folder: Path) -> Calls:
    plan = yield named(iia.design_survey, range(max(blocks, 100)), blocks, **SEED)
    survey = cl.Survey.from_responses(
        (yield named(iia.simulate_answers, plan, sigma_p=0.2, **SEED))
    )
    yield named(iia.simulate_survey, blocks, **SEED)
    test = yield named(iia.goodness_of_fit, survey, **SEED)
    yield (
        "goodness_of_fit, asymptotic",
        partial(iia.goodness_of_fit, survey, "asymptotic"),
    )
    post = yield named(iia.posterior, survey, **SEED)
    yield named(iia.bayes_factor, post, **SEED)
    check = yield named(iia.posterior_predictive_check, post, **SEED)
    people = yield named(iia.homogeneity, survey, **SEED)
    yield named(iia.robustness, survey, people, **SEED)
    report = yield named(iia.report, survey, **SEED)
    yield "Report.save", partial(report.save, folder / "report.html")
    yield "power, 20 surveys", partial(iia.power, 0.2, blocks, 30, runs=20, **SEED)
    yield named(iia.pymc_model, iia.simulate_survey(blocks, **SEED))
    yield named(theory.break_into_triplets, survey)
    for plot, result in [
        (iia.plot_p_values, test),
        (iia.plot_block, test),
        (iia.plot_posterior, post),
    ]:
        yield drawn(plot, result)
    for plot, result in [
        (iia.plot_check, check),
        (iia.plot_participants, people),
        (iia.plot_model, "additive"),
    ]:
        yield drawn(plot, result)


def sorting(cases: int, folder: Path) -> Calls:
    X, y, _ = yield named(mcda.simulate_cases, 8, 3, cases, noise=0.05, **SEED)
    V, value, _ = yield named(mcda.simulate_values, 8, cases, noise=0.02, **SEED)
    grade = pd.qcut(value, 3, labels=False)
    X.assign(grade=y).to_csv(folder / "cases.csv", index=False)
    learners = {
        "MRSort": (mcda.MRSort(**SEED), X, y),
        "NCS": (mcda.NCS(**SEED), X, y),
        "UTADIS": (mcda.UTADIS(marginals="spline"), V, grade),
        "Choquistic": (mcda.Choquistic(), V, grade),
        "UTA": (mcda.UTA(marginals="spline"), V, value),
    }
    for name, (learner, criteria, grades) in learners.items():
        yield f"{name}.fit", partial(learner.fit, criteria, grades)
        yield f"{name}.predict", partial(learner.predict, criteria)
        yield f"{name}.explain", partial(learner.explain, criteria)
        if name != "UTA":
            yield f"{name}.predict_proba", partial(learner.predict_proba, criteria)
            yield (
                f"{name}.predict_proba, one case",
                partial(learner.predict_proba, criteria[:1]),
            )
        yield from stored(name, learner, folder)
    sorter = learners["MRSort"][0]
    ranker = learners["UTA"][0]
    yield (
        "MRSort.fit, CSV",
        partial(mcda.MRSort(**SEED).fit, folder / "cases.csv", "grade"),
    )
    yield "MRSort.predict, CSV", partial(sorter.predict, folder / "cases.csv")
    yield (
        "MRSort.fit, with a veto",
        partial(mcda.MRSort(veto="binary", **SEED).fit, X, y),
    )
    yield (
        "MRSort.fit, metaheuristic",
        partial(mcda.MRSort(method="metaheuristic", **SEED).fit, X, y),
    )
    yield "MRSort.audit", partial(sorter.audit, X, y)
    yield "MRSort.stability, 10 runs", partial(sorter.stability, X, y, runs=10, **SEED)
    pairs = [
        (a, b) if value[a] > value[b] else (b, a)
        for a, b in zip(range(cases), range(1, cases), strict=False)
    ]
    yield "UTA.fit_pairs", partial(mcda.UTA().fit_pairs, V, pairs)
    yield (
        "UTADIS.fit, least slack, half the cases",
        partial(mcda.UTADIS(method="slack").fit, V[::2], grade[::2]),
    )
    few = V[: int(cases**0.5)]
    total = V.sum(axis=1)[: int(cases**0.5)]
    yield (
        "UTA.robust, the root of the cases",
        partial(mcda.UTA("max").fit(few, total).robust, few, total, V[-8:]),
    )
    yield "SortingRule.in_words", sorter.rule_.in_words
    yield "SortingRule.to_sql", sorter.rule_.to_sql
    yield named(
        mcda.write_lincs, sorter.rule_, folder / "problem.yml", folder / "model.yml"
    )
    yield named(mcda.read_lincs, folder / "problem.yml", folder / "model.yml")
    yield drawn(
        mcda.plot_rule, mcda.MRSort(**SEED).fit(X.iloc[:200, :2], y[:200]).rule_, X
    )
    yield drawn(mcda.plot_weights, sorter.rule_)
    yield drawn(mcda.plot_profiles, sorter.rule_, X[:3])
    yield drawn(mcda.plot_marginal, ranker.function_, "c1")
    yield drawn(mcda.plot_marginals, ranker.function_)
    yield drawn(mcda.plot_breakdown, ranker.function_, V[:5])


FAMILIES = {  # each with its unit, and its small, usual and large size
    reading: ("rows", (3000, 100_000, 1_000_000)),
    choices: ("rows", (1000, 15_000, 150_000)),
    surveys: ("blocks", (10, 100, 1000)),
    sorting: ("cases", (100, 2000, 20_000)),
}
