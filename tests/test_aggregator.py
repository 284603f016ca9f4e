"""Each configuration of the aggregator against its formula, written out for one set in NumPy."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp, softmax

import choicelit as cl
from choicelit.choice import SDA, evaluate, simulate_choices
from choicelit.choice.neural.parts import CLASSICS, REFERENCES, VALUES, WEIGHTS
from choicelit.choice.neural.set_operations import Sets
from choicelit.choice.sda import Aggregator

OFFSETS = np.array(
    [0, 1, 3, 9]
)  # the formulas are checked on the last set, and for the second member


def softplus(x):
    return np.logaddexp(0, x)


def built(dimension=3, **parts):
    """An aggregator with random parameters, its inputs, the second member's parameters, and that member's scores."""
    rng = np.random.default_rng(0)
    net = Aggregator(4, 2, dimension, rng, nests=2, **parts).double().eval()
    with torch.no_grad():
        for parameter in net.parameters():
            parameter += torch.tensor(rng.normal(0, 0.4, parameter.shape))
    x = torch.tensor(rng.normal(size=(9, 4)))
    own = {name: value.detach().numpy()[1] for name, value in net.named_parameters()}
    return net, x, own, (x @ net.f).detach().numpy()[3:].reshape(6, 2, -1)[:, 1]


def scores(net, x):
    return net(x, Sets.of(OFFSETS, nests=2))[3:, 1].detach().numpy()


def kinked(t, p):
    return np.where(t < 0, 1 + softplus(p["kink"]), 1) * t


def orhun(z, p):
    reference = (softmax(p["tilt"] * z, axis=0) * z).sum(0)
    return kinked(z - reference, p) @ (1 + p["w_level"] + p["w_slope"] * z.mean(0))


FORMULAS = {
    "mcfadden1973": lambda z, p: z[:, 0],
    "tversky1969": lambda z, p: z @ np.ptp(z, axis=0) ** softplus(p["w_power"]),
    "kaneko1979": lambda z, p: np.log(
        np.prod(z - z.min(0) + softplus(p["offset"]), axis=1)
    ),
    "kalai2002": lambda z, p: z[:, np.ptp(z, axis=0).argmax()],
    "kivetz2004_loss_aversion": lambda z, p: kinked(
        z - (z.max(0) + z.min(0)) / 2, p
    ).sum(1),
    "kivetz2004_concavity": lambda z, p: ((z - z.min(0)) ** expit(p["mu_power"])).sum(
        1
    ),
    "kivetz2004_normalised": lambda z, p: (
        ((z - z.min(0)) / np.ptp(z, axis=0)) ** expit(p["mu_power"]) @ np.ptp(z, axis=0)
    ),
    "orhun2009": orhun,
}


@pytest.mark.parametrize("name", sorted(set(CLASSICS) - {"mcfadden1978"}))
def test_claim_1_models_have_their_closed_forms(name):
    net, x, own, z = built(**CLASSICS[name])
    assert_allclose(scores(net, x), FORMULAS[name](z, own), rtol=1e-9)


def test_the_nested_parts_give_the_nested_logit():
    net, x, own, z = built(**CLASSICS["mcfadden1978"])
    nest, lambdas = np.arange(3, 9) % 2, np.exp(own["log_lambda"])
    inclusive = np.array([logsumexp(z[nest == k] / lambdas[k]) for k in (0, 1)])
    within = np.exp(z[:, 0] / lambdas[nest] - inclusive[nest])
    assert_allclose(
        softmax(scores(net, x)), within * softmax(lambdas * inclusive)[nest]
    )


def test_trained_classics_match_the_logits_that_they_are():
    data, nests = (
        cl.datasets.load("swissmetro").select(["time", "cost", "is_sm", "is_car"]),
        {"old": ["TRAIN", "CAR"]},
    )
    settings = {
        "nests": nests,
        "weight_decay": 0,
        "learning_rate": 0.05,
        "batch_size": 1024,
        "random_state": 0,
    }
    logits = cl.choice.MNL(), cl.choice.NestedLogit(nests)
    exact = [evaluate(logit.fit(data), data)["nll"] for logit in logits]
    trained = [
        evaluate(SDA.classic(f"mcfadden{year}", **settings).fit(data, data), data)[
            "nll"
        ]
        for year in (1973, 1978)
    ]
    assert exact[1] < exact[0] - 0.005
    assert_allclose(trained, exact, atol=1e-3)


def test_the_default_is_the_equation():
    net, x, p, z = built()
    w, shift = np.split(
        np.maximum(z.mean(0) @ p["hidden"], 0) @ p["out"] + p["bias"][0], 2
    )
    assert_allclose(scores(net, x), kinked(np.tanh(z - z.mean(0) - shift), p) @ w)


def published(net, z, member):
    """The published model with no table, in torch. `z` is (items, ℓ, vector)."""
    pooled = []
    for side in (0, 1):
        h = z
        for layer in range(3):
            h = (h.tanh() if layer else h) @ getattr(net, f"weight{layer}")[
                member, side
            ] + getattr(net, f"bias{layer}")[member, side]
        pooled.append(h.mean(0))
    t = (z - pooled[1])[..., 0] if z.shape[2] == 1 else (z * pooled[1]).sum(2)
    return (
        t.tanh()
        * torch.where(t < 0, 1 + torch.nn.functional.softplus(net.kink[member]), 1)
    ) @ pooled[0][:, 0]


@pytest.mark.parametrize(("vector", "tolerance"), [(1, 2e-3), (3, 1e-9)])
def test_the_published_model_and_sda_plus(vector, tolerance):
    net, x, _, z = built(w="pooled", r="pooled", vector=vector)
    assert_allclose(
        scores(net, x),
        published(net, torch.tensor(z).view(6, 3, vector), 1).detach(),
        atol=tolerance,
    )


@pytest.mark.parametrize("stretch", [1, 30, 1e4])
def test_the_table_matches_a_trained_network_and_its_gradient_far_outside_the_data(
    stretch,
):
    data = simulate_choices("compromise", 1500, random_state=0)
    model = SDA.paper(max_epochs=15, device="cpu", random_state=0).fit(data)
    net, x = (
        model.network_.aggregator,
        stretch * next(model._encode(data).batches()).inputs[:300],
    )
    tabulated = net(x, Sets.of(np.arange(0, 301, 3)))[:, 0]
    direct = torch.cat([published(net, z[..., None], 0) for z in (x @ net.f).split(3)])
    assert (tabulated - direct).abs().max() < 1e-3 * direct.abs().max()
    pull = torch.linspace(0, 99, 300).sin()
    ours, theirs = (
        torch.cat(
            [g.flatten() for g in torch.autograd.grad(y @ pull, net.parameters())]
        )
        for y in (tabulated, direct)
    )
    assert (
        stretch > 100 or (ours - theirs).norm() < 0.02 * theirs.norm()
    )  # beyond that, a rounding flips a saturated tanh


ABLATIONS = [
    {part: name}
    for part, table in {"w": WEIGHTS, "r": REFERENCES, "mu": VALUES}.items()
    for name in table
]


@pytest.mark.parametrize("part", ABLATIONS, ids=str)
def test_every_part_ignores_order_and_has_a_finite_gradient_at_ties(part):
    net, x, _, _ = built(**{"w": "pooled", "r": "pooled"} | part)
    order = [0, 1, 2, 7, 6, 3, 8, 5, 4]  # rows keep their parity, which is their nest
    assert_allclose(
        scores(net, x[order]), scores(net, x)[np.array(order[3:]) - 3], atol=1e-12
    )
    net(x[[0] * 9], Sets.of(OFFSETS, nests=2)).sum().backward()
    assert all(p.grad is None or p.grad.isfinite().all() for p in net.parameters())


def test_a_part_of_ones_own_trains_but_is_not_saved(tmp_path):
    def squared(t, scene):
        return t - scene.scalar("bend") * t**2

    train, test = simulate_choices("compromise", 1500, random_state=1).split(
        0.7, 0.3, random_state=0
    )
    model = SDA.paper(
        w="one", r="mean", mu=squared, dimension=2, learning_rate=0.05, random_state=0
    ).fit(train)
    assert (
        evaluate(model, test)["nll"]
        < evaluate(cl.choice.MNL().fit(train), test)["nll"] - 0.05
    )
    with pytest.raises(cl.DataError, match="Cannot save"):
        model.save(tmp_path / "m.json")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"w": "best"}, "'joint', 'pooled'"),
        ({"r": "nested"}, "needs nests"),
        ({"vector": 2}, "SDA.plus"),
        ({"dropout": 1}, "below 1"),
        ({"members": 0}, "at least 1"),
    ],
)
def test_bad_settings_are_named(table, long, settings, said):
    with pytest.raises(ValueError, match=said):
        SDA(**settings).fit(long(table))
