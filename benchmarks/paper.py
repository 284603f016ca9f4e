"""`SDA.paper()` against the same model in plain eager torch, on padded arrays.

Both run a fixed number of epochs with the same optimiser, score the validation sets
after each, and keep the best.
"""

import copy

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

import choicelit as cl
from benchmarks.common import logit_table, timed

ITEMS = 10
FEATURES = 20
EPOCHS = 30


class Plain(nn.Module):
    def __init__(self, dimension: int = 24) -> None:
        super().__init__()
        self.f = nn.Linear(FEATURES, dimension)
        self.kink = nn.Parameter(torch.zeros(()))
        nn.init.uniform_(
            self.f.weight, -2 * FEATURES**-0.5, 2 * FEATURES**-0.5
        )  # as in SDA
        self.w, self.r = (
            nn.Sequential(
                nn.Linear(1, 16),
                nn.Tanh(),
                nn.Linear(16, 16),
                nn.Tanh(),
                nn.Linear(16, 1),
            )
            for _ in "wr"
        )

    def forward(self, x: Tensor) -> Tensor:
        z = self.f(x)  # (sets, items, ℓ)
        w, r = (
            net(z[..., None])[..., 0].mean(1, keepdim=True) for net in (self.w, self.r)
        )
        slope = torch.where(z < r, 1 + nn.functional.softplus(self.kink), 1)
        return (w * torch.tanh(z - r) * slope).sum(2)


def tensors(data: cl.Choices) -> tuple[Tensor, Tensor]:
    x = torch.tensor(data.values, dtype=torch.float32).view(-1, ITEMS, FEATURES)
    return x, torch.tensor(data.chosen % ITEMS)


@torch.no_grad()
def plain_loss(network: Plain, data: cl.Choices) -> float:
    x, y = tensors(data)
    return nn.functional.cross_entropy(
        torch.cat([network(part) for part in x.split(128)]), y
    ).item()


def plain_fit(like: cl.choice.SDA, train: cl.Choices, valid: cl.Choices) -> Plain:
    torch.manual_seed(like.random_state)
    network = Plain()
    (x, y) = tensors(train)
    kept = []
    optimiser = torch.optim.Adam(
        network.parameters(), like.learning_rate, weight_decay=like.weight_decay
    )
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, like.decay)
    for _ in range(like.max_epochs):
        for sets in torch.randperm(len(y)).split(like.batch_size):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(x[sets]), y[sets]).backward()
            optimiser.step()
        schedule.step()
        kept.append((plain_loss(network, valid), copy.deepcopy(network)))
    return min(kept, key=lambda pair: pair[0])[1]


def sets_with_context(seed: int) -> cl.Choices:
    """A logit, with a bonus for lying near the set's middle on two of the features."""
    table = logit_table(20_000, ITEMS, FEATURES, seed)
    rng = np.random.default_rng(seed + 1)
    x = table.iloc[:, :FEATURES].to_numpy().reshape(-1, ITEMS, FEATURES)
    utility = x @ rng.normal(0, 0.25, FEATURES) - np.abs(x - x.mean(1, keepdims=True))[
        ..., :2
    ].sum(2)
    table["chosen"] = table["item"] == (
        utility + rng.gumbel(size=utility.shape)
    ).argmax(1).repeat(ITEMS)
    return cl.Choices.from_long(
        table, set_id="set_id", chosen="chosen", features=list(table.columns[:FEATURES])
    )


def run() -> pd.DataFrame:
    rows = []
    cl.choice.SDA.paper(max_epochs=1, device="cpu").fit(
        sets_with_context(0).take(range(200))
    )  # imports
    for batch in (128, 1024):
        for seed in (101, 102, 103):
            train, valid, test = sets_with_context(seed).split(
                0.5, 0.25, 0.25, random_state=seed
            )
            model = cl.choice.SDA.paper(
                batch_size=batch,
                max_epochs=EPOCHS,
                patience=EPOCHS,
                device="cpu",
                random_state=seed,
            )
            seconds = timed(model.fit, train, valid)[1]
            plain, plain_seconds = timed(plain_fit, model, train, valid)
            row = {
                "batch": batch,
                "seed": seed,
                "SDA s": seconds,
                "plain s": plain_seconds,
            }
            row |= {
                "SDA nll": cl.choice.evaluate(model, test)["nll"],
                "plain nll": plain_loss(plain, test),
            }
            rows.append(
                row
                | {
                    "MNL nll": cl.choice.evaluate(cl.choice.MNL().fit(train), test)[
                        "nll"
                    ]
                }
            )
    return pd.DataFrame(rows)
