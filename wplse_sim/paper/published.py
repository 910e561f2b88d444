"""The published values, matched with ours."""

from pathlib import Path

import pandas as pd

from wplse_sim.study.load import Study

KEYS = ["case", "sigma", "penalty", "variance", "metric", "term"]
_N = 60


def published() -> pd.DataFrame:
    """Tables 1-7, one cell a row."""
    return pd.read_csv(Path(__file__).with_name("published.csv"), keep_default_na=False)


def method_name(penalty: str, variance: str) -> str:
    """A published method in words."""
    weighted = {"constant": "", "plugin": "weighted ", "kernel": "kernel-weighted "}[variance]
    return f"{weighted}{'adaptive ' * (penalty == 'adaptive')}Lasso"


def beside_published(study: Study, rows: pd.DataFrame) -> pd.DataFrame:
    """The cells of Tables 1-6, each joined with the rows of a summary that estimate it.

    A study may have more than the paper: other n are left out, and of several like methods the first counts.
    """
    scenarios = pd.DataFrame(
        [
            (i, entry.name, entry.labels.get("sigma"))
            for i, entry in enumerate(study.manifest.scenarios)
            if entry.n == _N
        ],
        columns=["scenario_id", "case", "sigma"],
    ).drop_duplicates(["case", "sigma"])
    methods = pd.DataFrame(
        [(i, cell.method.penalty, cell.method.variance) for i, cell in enumerate(study.cells[0]) if not cell.plugin],
        columns=["method_id", "penalty", "variance"],
    ).drop_duplicates(["penalty", "variance"])
    cells = published().query("table <= 6")
    ours = rows[rows["metric"].isin(cells["metric"])].merge(scenarios).merge(methods)
    ours = ours.assign(metric=ours["metric"].astype(str), term=[f"beta{j}" if j else "" for j in ours["term"]])
    return cells.merge(ours[[*KEYS, "repeat", "estimate", "mcse"]], how="left", on=KEYS)
