"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyFile = Annotated[Path, Argument(metavar="STUDY.yaml", help="The study file.", show_default=False)]
Folder = Annotated[Path, Argument(metavar="DIR", help="A study's results folder.", show_default=False)]
Jobs = Annotated[
    int | None,
    Option("--jobs", "-j", metavar="N", help="Worker processes. Default: 1 for a short study, else all cores."),
]
SolverName = Annotated[str | None, Option("--solver", metavar="S", help="path or cvxpy, in place of the study's.")]
Replications = Annotated[int | None, Option(metavar="K", help="Replications, in place of the study's.")]
