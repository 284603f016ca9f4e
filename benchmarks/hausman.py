"""How often the Hausman-McFadden test rejects, calibrated and by the textbook."""

import numpy as np
import pandas as pd

import choicelit as cl

RUNS = 1000


def trips(sets: int, seed: int, nesting: float = 0.0, repeats: int = 1) -> cl.Choices:
    """Choices among four modes, of which `nesting` gives two a shared taste.

    With `repeats`, a person keeps her whims and is asked alike.
    """
    rng = np.random.default_rng(seed)
    people = sets // repeats
    x = rng.normal(size=(people, 4, 3)).repeat(repeats, 0) + rng.normal(
        0, 0.3, (sets, 4, 3)
    )
    whims = rng.gumbel(size=(people, 4)).repeat(repeats, 0) + nesting * rng.normal(
        size=(sets, 1)
    ) * [1, 1, 0, 0]
    pick = (x @ [1, -0.7, 0.4] + [0, 0.3, -0.3, -0.6] + whims).argmax(1)
    set_id, item = np.divmod(np.arange(4 * sets), 4)
    table = pd.DataFrame(x.reshape(-1, 3)).assign(
        set_id=set_id, item=item, chosen=item == pick[set_id], person=set_id // repeats
    )
    return cl.Choices.from_long(
        table,
        set_id="set_id",
        item="item",
        chosen="chosen",
        features=[0, 1, 2],
        person="person",
    )


def run() -> pd.DataFrame:
    designs = {("true", f"{sets:,} sets"): {"sets": sets} for sets in (100, 200, 1000)}
    designs["true", "100 people, 8 sets each"] = {"sets": 800, "repeats": 8}
    designs["false", "200 sets, nested"] = {"sets": 200, "nesting": 3.0}
    designs["false", "1,000 sets, nested"] = {"sets": 1000, "nesting": 3.0}
    rows = []
    model = cl.choice.MNL(constants=True)
    for (truth, name), design in designs.items():
        p = np.empty((RUNS, 2))
        for seed in range(RUNS):
            data = trips(seed=seed, **design)
            for k, method in enumerate(("calibrated", "asymptotic")):
                p[seed, k] = cl.choice.hausman_mcfadden(
                    model, data, 0, method=method, draws=199, random_state=seed + RUNS
                ).p_value
        calibrated, textbook = (p <= 0.05).mean(0)
        rows.append(
            {
                "IIA": truth,
                "design": name,
                "calibrated": calibrated,
                "textbook": textbook,
                "textbook undefined": np.isnan(p[:, 1]).mean(),
            }
        )
    return pd.DataFrame(rows)
