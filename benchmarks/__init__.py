"""Side-by-side measurements.

Importing this package holds every library to one thread, unless ALL_CORES is set.
"""

import os

for variable in (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
):
    os.environ[variable] = "1"
    if os.environ.get("ALL_CORES"):
        del os.environ[variable]
os.environ["TQDM_DISABLE"] = "1"
