"""The command that writes a results folder's report."""

from wplse_sim.cli.options import Folder
from wplse_sim.outputs import OutputFolder
from wplse_sim.paper import holds_reproduction


def report(folder: Folder) -> None:
    """Write report.html, and its plots as PDF and PNG, from the records alone."""
    from wplse_sim.workflow.reporting import write_report
    from wplse_sim.workflow.results import load_results

    results = load_results(folder)
    with OutputFolder.open(folder, results.manifest.owner) as output:
        if holds_reproduction(output):
            from wplse_sim.paper.report import write_paper_report

            page = write_paper_report(results, output)
        else:
            page = write_report(results, output)
    print(f"The report is {page}")
