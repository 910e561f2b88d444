"""The command for exact and limiting distributions."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from wplse_sim.cli.options import Jobs, Replications
from wplse_sim.errors import InputError
from wplse_sim.outputs import plain

_OPTIONS = {
    "STUDY.yaml": ("lam0", "gamma", "q", "floor", "draws"),
    "--n and --mu": ("n", "mu", "theta", "sigma", "level"),
    "--figures": ("out", "jobs", "replications"),
}
_LARGEST_PRINTED = 12  # rows of a matrix


def theory(
    context: Context,
    study_file: Annotated[Path | None, Argument(metavar="[STUDY.yaml]", show_default=False)] = None,
    lam0: Annotated[float, Option(metavar="X", help="Study: the limit λ0 of the scaled penalty; may be inf.")] = 2.0,
    gamma: Annotated[float, Option(metavar="X", help="Study: the adaptive Lasso's exponent.")] = 1.0,
    q: Annotated[float, Option(metavar="X", help="Study: the bridge's exponent.")] = 0.5,
    floor: Annotated[float, Option(metavar="X", help="Study: floor the weights' σ at this share of its median.")] = 0.0,
    draws: Annotated[int, Option(metavar="K", help="Study: draws for simulated probabilities.")] = 20_000,
    n: Annotated[int | None, Option(metavar="K", help="Exact: the sample size.")] = None,
    mu: Annotated[float | None, Option(metavar="X", help="Exact: the threshold.")] = None,
    theta: Annotated[float, Option(metavar="X", help="Exact: the true mean.")] = 0.0,
    sigma: Annotated[float, Option(metavar="X", help="Exact: the noise level.")] = 1.0,
    level: Annotated[float, Option(metavar="X", help="Exact: the intervals' level.")] = 0.95,
    figures: Annotated[bool, Option("--figures", help="Draw the figures, running two short studies.")] = False,
    out: Annotated[Path, Option(metavar="DIR", help="Figures: their folder.")] = Path("results/theory"),
    jobs: Jobs = None,
    replications: Replications = None,
) -> None:
    """Print a study's limit theory or the exact laws of thresholding, or draw the theory's figures.

    \b
    wplse theory STUDY.yaml                     C, B, D, the gain from weighting, and selection
    wplse theory --n 40 --theta 0.16 --mu 0.05  atom, bias, risk and honest half-length
    wplse theory --figures                      figures and tables, into results/theory
    """
    chosen = dict(zip(_OPTIONS, (study_file is not None, n is not None and mu is not None, figures), strict=True))
    for mode, names in _OPTIONS.items():
        for name in names:
            if not chosen[mode] and getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE":
                raise InputError(f"--{name} needs {mode.replace(f'--{name} and ', '').replace(f' and --{name}', '')}")
    if sum(chosen.values()) != 1:
        raise InputError("give one of: a study file; --n and --mu; --figures")
    if study_file is not None:
        _print_study(study_file, lam0, gamma, q, floor, draws)
    elif n is not None and mu is not None:
        from wplse_sim.report.render import to_text
        from wplse_sim.theory.tables import exact_table

        print(to_text(exact_table(n, theta, mu, sigma, level)))
    else:
        from wplse_sim.workflow.theory_figures import write_figures

        print(f"Drew {', '.join(write_figures(out, jobs, replications))} as PNG and PDF, with tables, in {out}.")


def _print_study(study_file: Path, lam0: float, gamma: float, q: float, floor: float, draws: int) -> None:
    from wplse_sim.methods.variances.plugin import FLOOR
    from wplse_sim.records.manifest import full_name
    from wplse_sim.report.render import to_text
    from wplse_sim.study.load import load_study
    from wplse_sim.theory.arguments import COUNT, number
    from wplse_sim.theory.moments import scenario_moments
    from wplse_sim.theory.tables import limit_tables, matrix_tables

    number("--lam0", lam0, "at least 0")
    number("--gamma", gamma, "positive")
    number("--q", q, "strictly between 0 and 1")
    number("--floor", floor, "finite and not negative")
    number("--draws", draws, COUNT)
    study, seen = load_study(study_file), dict[tuple[bytes | None, ...], str]()
    for scenario, entry in zip(study.scenarios, study.manifest.scenarios, strict=True):
        print(plain(f"== {full_name(entry)}"), plain(entry.description), "", sep="\n")
        try:
            moments = scenario_moments(scenario, floor)
        except InputError as error:
            print(f"No limit theory: {error}.\n")
            continue
        arrays = moments.beta, moments.C, moments.B, moments.D, *(moments.floored or ())
        key = tuple(None if values is None else values.tobytes() for values in arrays)
        if key in seen and not moments.missing:
            print(plain(f"The limits are those of {seen[key]}."), end="\n\n")
            continue
        seen[key] = full_name(entry)
        if len(moments.C) > _LARGEST_PRINTED:
            print("C, B and D are too large to print; theory.study_moments returns them in Python.\n")
        else:
            print(*(to_text(table) for table in matrix_tables(moments)), sep="\n")
        for reason in moments.missing.values():
            print(f"{reason}.\n")
        if moments.D is None and not floor:
            print(f"The variance model plugin floors σ at {FLOOR} × its median; --floor {FLOOR} gives its limits.\n")
        for table in limit_tables(moments, lam0, gamma, q, draws):
            print(to_text(table, len(table.rows)), end="\n\n")
    if not seen:
        raise InputError(f"no scenario of {study_file} has a limit theory")
