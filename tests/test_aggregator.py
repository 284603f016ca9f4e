"""Each configuration of the aggregator, against its formula for one set in NumPy."""

import json
from typing import NamedTuple

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from scipy.special import expit, logsumexp, softmax

import choicelit as cl
from choicelit.choice import SDA, evaluate, simulate_choices
from choicelit.choice.neural import migrations
from choicelit.choice.neural.parts import CLASSICS, REFERENCES, VALUES, WEIGHTS
from choicelit.choice.neural.set_operations import Sets
from choicelit.choice.sda import Aggregator

# The formulas are checked on the last of three sets, and for the second of two members.
SETS = Sets.of(np.array([0, 1, 3, 9]), nests=2)
LAST_SET = slice(3, 9)
MEMBER = 1


class Case(NamedTuple):
    """An aggregator and its inputs; and the checked member's parameters and scores."""

    net: Aggregator
    x: torch.Tensor
    parameters: dict[str, np.ndarray]
    z: np.ndarray


def random_case(dimension=3, **parts):
    rng = np.random.default_rng(0)
    net = Aggregator(4, 2, dimension, rng, nests=2, **parts).double().eval()
    with torch.no_grad():
        for parameter in net.parameters():
            parameter += torch.tensor(rng.normal(0, 0.4, parameter.shape))
    x = torch.tensor(rng.normal(size=(9, 4)))
    parameters = {
        name: value.detach().numpy()[MEMBER] for name, value in net.named_parameters()
    }
    z = (x @ net.f).detach().numpy()[LAST_SET]
    return Case(net, x, parameters, z.reshape(6, 2, -1)[:, MEMBER])


def scores(net, x):
    return net(x, SETS)[LAST_SET, MEMBER].detach().numpy()


def softplus(x):
    return np.logaddexp(0, x)


def kinked(t, p):
    return np.where(t < 0, 1 + softplus(p["kink"]), 1) * t


def logit(z, p):
    return z[:, 0]


def tversky(z, p):
    return z @ np.ptp(z, axis=0) ** softplus(p["w_power"])


def kaneko(z, p):
    gains = z - z.min(0) + softplus(p["offset"])
    return np.log(np.prod(gains, axis=1))


def kalai(z, p):
    return z[:, np.ptp(z, axis=0).argmax()]


def loss_aversion(z, p):
    midrange = (z.max(0) + z.min(0)) / 2
    return kinked(z - midrange, p).sum(1)


def concavity(z, p):
    return np.sum((z - z.min(0)) ** expit(p["mu_power"]), axis=1)


def normalised_concavity(z, p):
    span = np.ptp(z, axis=0)
    position = (z - z.min(0)) / span
    return position ** expit(p["mu_power"]) @ span


def orhun(z, p):
    reference = (softmax(p["tilt"] * z, axis=0) * z).sum(0)
    weight = 1 + p["w_level"] + p["w_slope"] * z.mean(0)
    return kinked(z - reference, p) @ weight


FORMULAS = {
    "mcfadden1973": logit,
    "tversky1969": tversky,
    "kaneko1979": kaneko,
    "kalai2002": kalai,
    "kivetz2004_loss_aversion": loss_aversion,
    "kivetz2004_concavity": concavity,
    "kivetz2004_normalised": normalised_concavity,
    "orhun2009": orhun,
}


@pytest.mark.parametrize("name", sorted(set(CLASSICS) - {"mcfadden1978"}))
def test_claim_1_models_have_their_closed_forms(name):
    net, x, parameters, z = random_case(**CLASSICS[name])
    assert_allclose(scores(net, x), FORMULAS[name](z, parameters), rtol=1e-9)


def test_the_nested_parts_give_the_nested_logit():
    net, x, parameters, z = random_case(**CLASSICS["mcfadden1978"])
    nest = np.arange(3, 9) % 2
    lambdas = np.exp(parameters["log_lambda"])
    inclusive = np.array([logsumexp(z[nest == k] / lambdas[k]) for k in (0, 1)])
    within_nest = np.exp(z[:, 0] / lambdas[nest] - inclusive[nest])
    of_nest = softmax(lambdas * inclusive)[nest]
    assert_allclose(softmax(scores(net, x)), within_nest * of_nest)


@pytest.mark.slow
def test_trained_classics_match_the_logits_that_they_are():
    data = cl.datasets.load("swissmetro").select(["time", "cost", "is_sm", "is_car"])
    nests = {"old": ["TRAIN", "CAR"]}
    settings = {
        "nests": nests,
        "weight_decay": 0,
        "learning_rate": 0.05,
        "batch_size": 1024,
        "random_state": 0,
    }

    def loss(model):
        return evaluate(model.fit(data, data), data)["nll"]

    plain = loss(cl.choice.MNL())
    nested = loss(cl.choice.NestedLogit(nests))
    assert nested < plain - 0.005
    assert_allclose(loss(SDA.classic("mcfadden1973", **settings)), plain, atol=1e-3)
    assert_allclose(loss(SDA.classic("mcfadden1978", **settings)), nested, atol=1e-3)


def test_the_default_is_the_equation():
    net, x, p, z = random_case()
    summary = np.maximum(z.mean(0) @ p["joint_hidden"], 0)
    w, shift = np.split(summary @ p["joint_output"] + p["joint_bias"][0], 2)
    assert_allclose(scores(net, x), kinked(np.tanh(z - z.mean(0) - shift), p) @ w)


def pooled_network(net, z, member, side):
    """The set's mean of φ_w, if `side` is 0, or of φ_r."""
    units = z
    for layer in range(3):
        if layer > 0:
            units = units.tanh()
        weight = net.get_parameter(f"pooled_weight_{layer}")[member, side]
        bias = net.get_parameter(f"pooled_bias_{layer}")[member, side]
        units = units @ weight + bias
    return units.mean(0)


def published(net, z, member):
    """The published model with no table, in torch. `z` is (items, ℓ, vector)."""
    w = pooled_network(net, z, member, side=0)[:, 0]
    r = pooled_network(net, z, member, side=1)
    t = (z - r)[..., 0] if z.shape[2] == 1 else (z * r).sum(2)
    loss_slope = 1 + torch.nn.functional.softplus(net.kink[member])
    return (t.tanh() * torch.where(t < 0, loss_slope, 1)) @ w


@pytest.mark.parametrize(("vector", "tolerance"), [(1, 2e-3), (3, 1e-9)])
def test_the_published_model_and_sda_plus(vector, tolerance):
    net, x, _, z = random_case(w="pooled", r="pooled", vector=vector)
    expected = published(net, torch.tensor(z).view(6, 3, vector), MEMBER)
    assert_allclose(scores(net, x), expected.detach(), atol=tolerance)


@pytest.fixture(scope="module")
def trained():
    """The aggregator of a trained published model, and the inputs of 100 sets."""
    data = simulate_choices("compromise", 1500, random_state=0)
    model = SDA.paper(max_epochs=15, device="cpu", random_state=0).fit(data)
    batch = next(model._encode(data).batches())
    return model.network_.aggregator, batch.inputs[:300]


@pytest.mark.parametrize("stretch", [1, 30, 1e4])
def test_the_table_matches_a_network_and_its_gradient_far_outside_the_data(
    trained, stretch
):
    net, inputs = trained
    x = stretch * inputs
    tabulated = net(x, Sets.of(np.arange(0, 301, 3)))[:, 0]
    direct = torch.cat([published(net, z[..., None], 0) for z in (x @ net.f).split(3)])
    assert (tabulated - direct).abs().max() < 1e-3 * direct.abs().max()

    def gradient(y):
        mixture = y @ torch.linspace(0, 99, 300).sin()
        pieces = torch.autograd.grad(mixture, net.parameters())
        return torch.cat([piece.flatten() for piece in pieces])

    if stretch <= 100:  # beyond that, a rounding flips a saturated tanh
        expected = gradient(direct)
        assert (gradient(tabulated) - expected).norm() < 0.02 * expected.norm()


ABLATIONS = [{"w": name} for name in WEIGHTS]
ABLATIONS += [{"r": name} for name in REFERENCES]
ABLATIONS += [{"mu": name} for name in VALUES]


@pytest.mark.parametrize("part", ABLATIONS, ids=str)
def test_every_part_ignores_order_and_has_a_finite_gradient_at_ties(part):
    net, x, _, _ = random_case(**({"w": "pooled", "r": "pooled"} | part))
    # The rows keep their parity, which is their nest.
    order = np.array([0, 1, 2, 7, 6, 3, 8, 5, 4])
    expected = scores(net, x)[order[LAST_SET] - LAST_SET.start]
    assert_allclose(scores(net, x[order]), expected, atol=1e-12)

    all_tied = x[[0] * 9]
    net(all_tied, SETS).sum().backward()
    assert all(p.grad is None or p.grad.isfinite().all() for p in net.parameters())


def test_the_saved_weights_have_the_names_that_older_files_are_given():
    """A part that renamed a parameter could not read the files that hold it."""
    names = set()
    for part in ABLATIONS:
        settings = SDA(nests={"pair": [0, 1]}, **part)._network_settings()
        network = settings.build(4, np.random.default_rng(0))
        assert len(network.weights()) == len(list(network.parameters()))
        names.update(network.weights())
    assert names == set(migrations._SDA_WEIGHTS.values())


def test_a_saved_weight_of_the_wrong_shape_is_refused(table, long, tmp_path):
    """torch would quietly repeat one member's number for them all."""
    path = tmp_path / "m.json"
    SDA(max_epochs=1, random_state=0).fit(long(table)).save(path)
    document = json.loads(path.read_text())
    weights = dict(document["state"]["weights"]["dict"])
    weights["kink"]["array"] = ["<f4", [1, 1], [0.5]]
    path.write_text(json.dumps(document))
    with pytest.raises(cl.DataError, match="damaged.*do not fit"):
        cl.load(path)


def test_a_part_of_ones_own_trains_but_is_not_saved(tmp_path):
    def squared(t, scene):
        return t - scene.scalar("bend") * t**2

    data = simulate_choices("compromise", 1500, random_state=1)
    train, test = data.split(0.7, 0.3, random_state=0)
    model = SDA.paper(
        w="one", r="mean", mu=squared, dimension=2, learning_rate=0.05, random_state=0
    )
    loss = evaluate(model.fit(train), test)["nll"]
    assert loss < evaluate(cl.choice.MNL().fit(train), test)["nll"] - 0.05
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


def test_the_help_names_every_part_and_classic():
    for name in [*WEIGHTS, *REFERENCES, *VALUES]:
        assert f'"{name}"' in SDA.__doc__
    for name in CLASSICS:
        assert f'"{name}"' in SDA.classic.__doc__
