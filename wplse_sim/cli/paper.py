"""Commands on the published study."""

from pathlib import Path
from typing import Annotated

from typer import Option

from wplse_sim.cli.options import Jobs, SolverName
from wplse_sim.shipped import shipped_config


def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="The results folder.")] = Path("results/paper"),
    solver: SolverName = None,
    jobs: Jobs = None,
) -> None:
    """Reproduce the tables of Wagener and Dette (2011), and set the published values beside ours."""
    from wplse_sim.workflow.check import check_study

    study = check_study(shipped_config("paper.yaml"), solver=solver)

    from wplse_sim.cli.printing import announced_run, print_results
    from wplse_sim.paper.reproduce import agreement, comparison
    from wplse_sim.report.render import to_csv

    with announced_run(study, out, jobs) as run, run.finishing() as (results, folder):
        compared = comparison(study, results)
        folder.write({"comparison.csv": to_csv(compared, 6)})
        print_results(results, declared_only=True)
        count, median, share = agreement(compared, (2, 4))
        print(
            f"The {count} MSE cells of Tables 2 and 4 differ from the published ones by a median factor of {median:.2f};"
        )
        print(f"{share:.0%} are within a factor of 2. comparison.csv has every cell.")
