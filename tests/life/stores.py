"""Generated sales in very many stores."""

import numpy as np
import pandas as pd

STORES = 6000


def sales(rows=24_000, stores=STORES, seed=0):
    """Each store is in the first rows once, and in the others at random."""
    random = np.random.default_rng(seed)
    store = np.append(np.arange(stores), random.integers(stores, size=rows))[:rows]
    x, kind = random.normal(size=rows), random.choice(["a", "b", "c"], rows)
    effects = np.random.default_rng(99).normal(size=stores)
    y = 2 * x + effects[store] + (kind == "b") + random.normal(size=rows)
    return pd.DataFrame({"x": x, "store": [f"Store {at}" for at in store], "kind": kind, "y": y})
