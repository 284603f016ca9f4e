"""The GPU path.

torch's `meta` device holds no numbers, so it stands in for a device that must never be
read.
"""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.utils._python_dispatch import TorchDispatchMode

import choicelit as cl
from choicelit.choice import SDA, DeepSets, RankNet, evaluate, simulate_choices
from choicelit.choice.neural.batches import EncodedSets
from choicelit.choice.neural.encoding import Encoding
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
CLASSIC_MODELS = [SDA.classic(name, nests=NESTS) for name in CLASSICS]


def is_cpu_array(value):
    return isinstance(value, torch.Tensor) and value.is_cpu and value.dim() > 0


class Transfers(TorchDispatchMode):
    """Counts the operations that take an array from the CPU."""

    count = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if any(is_cpu_array(argument) for argument in args):
            self.count += 1
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize("model", MODELS + CLASSIC_MODELS)
def test_a_training_step_neither_reads_the_device_nor_sends_it_data(model):
    data = simulate_choices("compromise", 60, random_state=0)
    rng = np.random.default_rng(0)
    device = torch.device("meta")
    settings = model._network_settings()
    encoding = Encoding.fit(data.values, data, rng, gaps=True, ramps=True)
    logit_coef = np.ones((2, settings.members))
    encoded = EncodedSets(data.values, data, encoding, logit_coef, device, NESTS)
    network = settings.build(encoding.n_inputs, rng).to(device)
    used_by = np.ones((60, settings.members))
    examples = Examples(data, encoded, used_by, model._fit_settings().objective)

    epoch = examples.gradients(network, rng, n_steps=3)
    with Transfers() as first:
        next(epoch)
    with Transfers() as later:
        assert len(list(epoch)) == 2
    assert first.count > 0
    assert later.count == 0
    assert all(parameter.grad.is_meta for parameter in network.parameters())


def test_a_huge_set_costs_only_its_own_rows(table, long):
    merged = table.assign(task=table["task"].clip(lower=400))
    data = long(merged, item=None, chosen=None)
    rng = np.random.default_rng(0)
    encoding = Encoding.fit(data.values, data, rng, gaps=True, ramps=True)
    cpu = torch.device("cpu")
    encoded = EncodedSets(data.values, data, encoding, np.ones((2, 1)), cpu)
    batches = encoded.batches(np.arange(200), np.arange(0, 201, 50))
    assert [len(batch.inputs) for batch in batches] == [1203 + 49 * 3, 150, 150, 150]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("model", MODELS)
def test_a_gpu_agrees_with_the_cpu_and_its_model_loads_there(model, tmp_path):
    data = simulate_choices("compromise", 4000, random_state=0)
    train, test = data.split(0.7, 0.3, random_state=0)
    on_cpu = evaluate(model.set_params(device="cpu", random_state=0).fit(train), test)
    on_gpu = evaluate(model.set_params(device="cuda").fit(train), test)
    assert on_gpu["nll"] == pytest.approx(on_cpu["nll"], abs=0.01)

    model.save(tmp_path / "m.json")
    loaded = cl.load(tmp_path / "m.json")
    assert next(model.network_.parameters()).is_cuda
    assert next(loaded.network_.parameters()).is_cpu
    assert_allclose(loaded.predict_proba(test), model.predict_proba(test), atol=1e-4)
