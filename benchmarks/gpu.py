"""`python -m benchmarks.gpu`: training speed by the clock, on the CPU and on a CUDA GPU if there is one.

It needs none of the peers. The rate is that of the epochs after the first, with their validation.
"""

import time

import pandas as pd
import torch

import choicelit as cl
from benchmarks.common import logit_table


def run() -> pd.DataFrame:
    rows = []
    for device, sets in [("cpu", 20_000), ("cuda", 1_000_000)][: 1 + torch.cuda.is_available()]:
        table = logit_table(sets, 10, 20, seed=5)
        data = cl.Choices.from_long(table, set_id="set_id", chosen="chosen", features=list(table.columns[:20]))
        train, valid = data.split(0.95, 0.05, random_state=5)
        for name, make in {"SDA.paper()": cl.choice.SDA.paper, "SDA()": cl.choice.SDA}.items():
            for batch in (1024, 32_768):
                clock = []
                for epochs in (1, 1, 4):  # the first fit warms up
                    make(batch_size=batch, max_epochs=epochs, patience=epochs, device=device).fit(train, valid)
                    clock.append(time.perf_counter())
                rate = 3 * len(train) / (clock[2] - 2 * clock[1] + clock[0])
                label = torch.cuda.get_device_name() if device == "cuda" else "CPU, one thread"
                rows.append({"device": label, "model": name, "batch": batch, "sets/s": round(rate)})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run().to_string(index=False))
