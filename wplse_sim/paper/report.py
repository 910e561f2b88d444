"""The paper's report: a study's ordinary one, with the published values beside ours and the data example."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from wplse_sim.errors import InputError
from wplse_sim.outputs import OutputFolder
from wplse_sim.paper import COMPARISON, diabetes
from wplse_sim.paper.published import method_name
from wplse_sim.paper.reproduce import agreement_in_words
from wplse_sim.report.gallery import Exhibit
from wplse_sim.report.html import Supplement
from wplse_sim.report.measures import describe
from wplse_sim.report.tables import Number, Table
from wplse_sim.workflow.reporting import write_report
from wplse_sim.workflow.results import Results

_READING = (
    "Each published value comes from 100 replications and, as we read the paper, from one training sample's λ, so it "
    "varies far more than our standard errors suggest. The command wplse audit measures by how much. The cap of 100 "
    "in the σ functions (c) and (d) is inferred from these same tables, and the paper leaves the smoother of Tables 5 "
    "and 6 partly open."
)
_FIGURE_1 = Exhibit(
    "figure1",
    "Figure 1: residuals of the diabetes data",
    "The Lasso's residuals, their squares with the kernel fit, and the residuals divided by the estimated σ.",
    diabetes.figure1,
)


def write_paper_report(results: Results, folder: OutputFolder) -> Path:
    """Write the report of a folder that `wplse reproduce` filled, and return its path."""
    captions = {table.name: table.caption for table in results.laid_out}
    try:
        compared = pd.read_csv(folder.path / COMPARISON).query("table <= 6").fillna({"term": "", "note": ""})
        tables = [
            _side_by_side(number, cells, captions.get(f"table{number}", ""))
            for number, cells in compared.groupby("table")
        ]
        paragraphs = [agreement_in_words(compared), _READING]
    except (FileNotFoundError, ValueError, KeyError, NameError, TypeError):
        raise InputError(f"{folder.path / COMPARISON} is missing or damaged; run wplse reproduce again") from None
    table7 = diabetes.table7()
    table7 = replace(table7, caption=f"Table 7: {table7.caption}")
    supplement = Supplement("Beside the published values", paragraphs, [*tables, table7])
    return write_report(results, folder, supplement, [_FIGURE_1])


def _side_by_side(number: int, cells: pd.DataFrame, caption: str) -> Table:
    """A published table, with ours beside each of its columns."""
    labels = pd.DataFrame(
        {
            "β": cells["case"],
            "method": cells["penalty"].combine(cells["variance"], method_name),
            "measure": cells["metric"].map(lambda metric: describe(metric).title)
            + cells["term"].str.replace("beta", " of β"),
        }
    )
    labels = labels.loc[:, labels.nunique() > 1]
    row_of, rows = pd.MultiIndex.from_frame(labels).factorize()
    column_of, sigmas = pd.factorize(cells["sigma"])
    numbers = {}
    for i, j, cell in zip(row_of.tolist(), column_of.tolist(), cells.itertuples(), strict=True):
        digits = 4 if describe(cell.metric).loss else 2
        numbers[i, 2 * j] = Number(float(cell.published), digits=digits)
        numbers[i, 2 * j + 1] = Number(float(cell.ours), float(cell.mcse), digits)
    notes = ["Published by Wagener and Dette (2011). Our Monte Carlo standard errors are in parentheses."]
    notes += ["The last digit of a published 2.99 is illegible in our copy."] * bool((cells["note"] != "").any())
    columns = [(f"({sigma})", source) for sigma in sigmas for source in ("paper", "ours")]
    title = f"Table {number}: {caption}"
    return Table(f"comparison{number}", title, list(labels), list(rows), list(columns), numbers, True, notes)
