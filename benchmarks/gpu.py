"""Training by the clock, on a CUDA GPU and on one thread of the same machine.

It needs none of the peers.
"""

import time

import pandas as pd
import torch

import choicelit as cl
from benchmarks.common import logit_table

MODELS = {"SDA()": cl.choice.SDA, "SDA.paper()": cl.choice.SDA.paper}
GPU_EPOCHS = {1024: 6, 32_768: 40}  # timed at each batch size


def seconds(model: cl.choice.SDA, train: cl.Choices, valid: cl.Choices) -> float:
    start = time.perf_counter()
    model.fit(train, valid)
    return time.perf_counter() - start


def rates(device: str, sets: int) -> list[dict]:
    """Sets a second, in the epochs after the first, with their validation."""
    table = logit_table(sets, 10, 20, seed=5)
    data = cl.Choices.from_long(
        table, set_id="set_id", chosen="chosen", features=list(table.columns[:20])
    )
    train, valid = data.split(0.95, 0.05, random_state=5)
    rows = []
    for name, make in MODELS.items():
        for batch in (1024, 32_768):
            settings = {
                "batch_size": batch,
                "patience": 99,
                "device": device,
                "random_state": 0,
            }
            more = 2 if device == "cpu" else GPU_EPOCHS[batch]
            _, short, long = (
                seconds(make(max_epochs=n, **settings), train, valid)
                for n in (1, 1, 1 + more)
            )
            rate = more * len(train) / (long - short)
            rows.append(
                {
                    "task": f"batches of {batch:,}",
                    "model": name,
                    "device": device,
                    "sets/s": round(rate),
                }
            )
    return rows


def whole_fits(device: str) -> list[dict]:
    """A fit with default settings, and its test loss."""
    problems = {
        "Swissmetro": cl.datasets.load("swissmetro"),
        "200,000 simulated sets": cl.choice.simulate_choices(
            "compromise", 200_000, random_state=5
        ),
    }
    rows = []
    for task, data in problems.items():
        train, valid, test = data.split(0.8, 0.1, 0.1, random_state=5)
        model = cl.choice.SDA(device=device, random_state=0)
        row = {
            "task": task,
            "model": "SDA()",
            "device": device,
            "seconds": seconds(model, train, valid),
        }
        rows.append(
            row
            | {
                "epochs": len(model.history_) - 1,
                "nll": cl.choice.evaluate(model, test)["nll"],
            }
        )
    return rows


def run() -> pd.DataFrame:
    if not torch.cuda.is_available():
        raise SystemExit("This benchmark needs a CUDA GPU.")
    rows = [
        *rates("cuda", 300_000),
        *whole_fits("cuda"),
        *rates("cpu", 50_000),
        *whole_fits("cpu"),
    ]
    return pd.DataFrame(rows).replace(
        {"cuda": torch.cuda.get_device_name(), "cpu": "one CPU thread"}
    )
