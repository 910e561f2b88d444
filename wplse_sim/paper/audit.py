"""Could the published numbers have come from this protocol? Each is set against the range of whole repeated studies."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import pandas as pd

from wplse_sim.paper.published import KEYS, beside_published, published
from wplse_sim.shipped import shipped_config
from wplse_sim.study.load import Study
from wplse_sim.workflow.check import check_study
from wplse_sim.workflow.results import Results

KNOWN_SIGMA, ESTIMATED_SIGMA = (1, 2, 3, 4), (5, 6)
"""Groups of the paper's tables."""
ERRORS = ("mse", "mean_mse")


class Protocol(NamedTuple):
    """A reading of what the paper leaves out."""

    training_sets: int = 1
    floored: bool = True
    cap: int = 100


OURS = Protocol()
RIVALS = {
    "λ tuned on each sample": Protocol(training_sets=0),
    "no floor": Protocol(floored=False),
    **{f"cap {cap}": Protocol(cap=cap) for cap in (50, 75, 150, 200)},
}


def audit_study(repeats: int, protocol: Protocol = OURS) -> Study:
    """The published study under a protocol. A rival has only the methods of Tables 1-4, on which it is judged."""
    config = deepcopy(check_study(shipped_config("paper.yaml")).manifest.config)
    config |= {"name": "audit", "description": "The study of Wagener and Dette (2011), repeated.", "solver": "path"}
    config["method_defaults"]["tuning"]["training_sets"] = protocol.training_sets
    if protocol != OURS:
        config["description"] += " This is a rival protocol."
        config["tables"] = []
        config["methods"] = [method for method in config["methods"] if method.get("variance") != "kernel"]
    if protocol.cap != OURS.cap:
        for name in "cd":
            config["formulas"][name] = config["formulas"][name].replace(f", {OURS.cap})", f", {protocol.cap})")
    for method in config["methods"]:
        if not protocol.floored and "variance" in method:
            method["floor"] = 0
    return check_study(config, repeats=repeats)


def repeated_cells(study: Study, results: Results) -> pd.DataFrame:
    """Each published cell that the study has, once per repeat, with that repeat's `estimate`."""
    return beside_published(study, results.aggregate.by_repeat).dropna(subset="repeat")


def ranges(cells: pd.DataFrame) -> pd.DataFrame:
    """The published cells with the `median` and the central 95% range of their repeats, and whether they are `inside`.

    The ends belong to the range. Nothing is allowed for the rounding of the published values.
    """
    quantiles = cells.groupby(["table", *KEYS])["estimate"].quantile([0.5, 0.025, 0.975]).unstack()
    audit = published().merge(quantiles.set_axis(["median", "low", "high"], axis=1).reset_index())
    # A count such as 2.99 is often an end of its range, and must not fall out by its last bit.
    slack = 1e-12 * audit["published"]
    return audit.assign(inside=audit["published"].between(audit["low"] - slack, audit["high"] + slack))


class Verdict(NamedTuple):
    """How many cells lie inside their ranges, and how wide those are."""

    inside: int
    cells: int
    mse_factor: float  # the median of high / low
    count_width: float  # the median of high − low, over the counts whose range is not a point
    points: int  # ranges of no width


def verdict(audit: pd.DataFrame, tables: tuple[int, ...]) -> Verdict:
    """Sum up the ranges of some tables."""
    cells = audit[audit["table"].isin(tables)]
    errors, width = cells["metric"].isin(ERRORS), cells["high"] - cells["low"]
    return Verdict(
        int(cells["inside"].sum()),
        len(cells),
        float(np.median((cells["high"] / cells["low"])[errors])),
        float(width[~errors & (width > 0)].median()),
        int((width == 0).sum()),
    )


def verdicts(audits: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One row for each protocol and each group of tables that it has."""
    return pd.DataFrame(
        {"protocol": name, "tables": f"{tables[0]} to {tables[-1]}"} | verdict(audit, tables)._asdict()
        for name, audit in audits.items()
        for tables in (KNOWN_SIGMA, ESTIMATED_SIGMA)
        if audit["table"].isin(tables).any()
    )
