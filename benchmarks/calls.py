"""Time every call in the catalogue, at three sizes. For Linux.

Also measures its memory, and the longest that it is deaf to Ctrl-C.
"""

import ctypes
import gc
import re
import signal
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd

from benchmarks.catalogue import FAMILIES
from benchmarks.common import timed


def megabytes(field: str) -> float:
    return (
        int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
        / 1000
    )


def measure(call: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    """Run a call, and measure it.

    Python hears a timer exactly when it would hear Ctrl-C, so the longest gap between
    ticks is the longest wait.
    """
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = megabytes("VmRSS")
    ticks = [time.process_time()]
    signal.signal(signal.SIGALRM, lambda *_: ticks.append(time.process_time()))
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    result, seconds = timed(call)
    signal.setitimer(signal.ITIMER_REAL, 0)
    found = {
        "MB": megabytes("VmHWM") - before,
        "deaf s": np.diff([*ticks, time.process_time()]).max(),
    }
    if seconds < 0.02:  # too short for one run to tell
        seconds = np.median([timed(call)[1] for _ in range(5)])
    return result, {"seconds": seconds} | found


def go_through(family: Callable, size: int) -> list[dict]:
    rows = []
    result = None
    with tempfile.TemporaryDirectory() as folder, suppress(StopIteration):
        calls = family(size, Path(folder))
        while True:
            name, call = calls.send(result)
            result, found = measure(call)
            rows.append({"family": family.__name__, "call": name, "size": size} | found)
    return rows


def run() -> pd.DataFrame:
    matplotlib.use("Agg")
    rows = []
    for family, (unit, sizes) in FAMILIES.items():
        go_through(family, sizes[0])  # to import and compile
        gc.freeze()  # or some call would pay for a sweep over those modules
        rows += [
            row | {"unit": unit} for size in sizes for row in go_through(family, size)
        ]
    return pd.DataFrame(rows)
