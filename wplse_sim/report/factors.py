"""The settings in which scenarios differ."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from wplse_sim.arrays import Floats
from wplse_sim.records.manifest import Manifest


def scenario_factors(manifest: Manifest, scenarios: Sequence[int]) -> pd.DataFrame:
    """A row per scenario, and a column for the name and each setting unless it is the same throughout."""
    entries = [manifest.scenarios[scenario] for scenario in scenarios]
    labels = pd.DataFrame([{"scenario": entry.name} | entry.labels for entry in entries], index=list(scenarios))
    return labels.loc[:, labels.nunique() > 1]


def as_numbers(levels: Iterable[str]) -> Floats | None:
    """A setting's values, if all are finite numbers."""
    numbers = pd.to_numeric(pd.Series(list(levels)), errors="coerce").to_numpy(float)
    return numbers if np.isfinite(numbers).all() else None
