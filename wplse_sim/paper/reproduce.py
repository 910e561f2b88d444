"""Our values beside the published ones."""

import numpy as np
import pandas as pd

from wplse_sim.paper.published import beside_published
from wplse_sim.study.load import Study
from wplse_sim.workflow.results import Results


def comparison(study: Study, results: Results) -> pd.DataFrame:
    """The published cells of Tables 1-6, with `ours` and its `mcse`."""
    return beside_published(study, results.aggregate.rows).drop(columns="repeat").rename(columns={"estimate": "ours"})


def agreement(compared: pd.DataFrame, tables: tuple[int, ...]) -> tuple[int, float, float]:
    """For the MSE cells of some tables: their number, the median factor between ours and theirs, and the share within 2."""
    cells = compared[compared["table"].isin(tables)].dropna(subset="ours")
    factor = np.exp(np.abs(np.log(cells["ours"] / cells["published"])))
    return len(cells), float(factor.median()), float((factor <= 2).mean())
