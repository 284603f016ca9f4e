"""The GPU path. torch's `meta` device holds no numbers, so it stands in for a device that must never be read."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.utils._python_dispatch import TorchDispatchMode

import choicelit as cl
from choicelit.choice import SDA, DeepSets, RankNet, evaluate, simulate_choices
from choicelit.choice.neural.encoding import Encoded, Encoding
from choicelit.choice.neural.parts import CLASSICS
from choicelit.choice.neural.training import Examples

NESTS = {"pair": [0, 1]}
MODELS = [
    SDA(),
    SDA(set_dependent=False),
    SDA.paper(dropout=0.1),
    SDA.plus(),
    DeepSets(),
    RankNet(),
]


class Transfers(TorchDispatchMode):
    """Counts the operations that take an array from the CPU."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.count += any(
            isinstance(a, torch.Tensor) and a.is_cpu and a.dim() > 0 for a in args
        )
        return function(*args, **kwargs or {})


@pytest.mark.parametrize(
    "model", MODELS + [SDA.classic(name, nests=NESTS) for name in CLASSICS]
)
def test_a_training_step_neither_reads_the_device_nor_sends_it_data(model):
    data, rng, device = (
        simulate_choices("compromise", 60, random_state=0),
        np.random.default_rng(0),
        torch.device("meta"),
    )
    encoding, members = (
        Encoding.fit(data.values, data, rng, gaps=True, ramps=True),
        getattr(model, "members", 1),
    )
    encoded = Encoded(data.values, data, encoding, np.ones((2, members)), device, NESTS)
    network = model._network(len(encoding.view), rng).to(device)
    epoch = Examples(
        encoded, data.chosen, np.ones(60), np.ones((60, members)), model._objective
    ).gradients(network, rng, 3)
    with Transfers() as first:
        next(epoch)
    with Transfers() as later:
        assert len(list(epoch)) == 2
    assert first.count > 0 and later.count == 0
    assert all(p.grad.is_meta for p in network.parameters())


def test_a_huge_set_costs_only_its_own_rows(table, long):
    data = long(
        table.assign(task=table["task"].clip(lower=400)), item=None, chosen=None
    )
    encoding = Encoding.fit(
        data.values, data, np.random.default_rng(0), gaps=True, ramps=True
    )
    batches = Encoded(
        data.values, data, encoding, np.ones((2, 1)), torch.device("cpu")
    ).batches(np.arange(200), np.arange(0, 201, 50))
    assert [len(batch.inputs) for batch in batches] == [1203 + 49 * 3, 150, 150, 150]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("model", MODELS)
def test_a_gpu_agrees_with_the_cpu_and_its_model_loads_there(model, tmp_path):
    train, test = simulate_choices("compromise", 4000, random_state=0).split(
        0.7, 0.3, random_state=0
    )
    cpu = evaluate(model.set_params(device="cpu", random_state=0).fit(train), test)[
        "nll"
    ]
    assert evaluate(model.set_params(device="cuda").fit(train), test)[
        "nll"
    ] == pytest.approx(cpu, abs=0.01)
    model.save(tmp_path / "m.json")
    loaded = cl.load(tmp_path / "m.json")
    assert (
        next(model.network_.parameters()).is_cuda
        and next(loaded.network_.parameters()).is_cpu
    )
    assert_allclose(loaded.predict_proba(test), model.predict_proba(test), atol=1e-4)
