"""How time and memory grow."""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from studies import BENCHMARK, ours, resized
from timing import ROOT, WPLSE, Row, command, data_set, in_new_folder, once, timed

from wplse_sim import PenalizedRegression, load_results, run_study
from wplse_sim.datafile.model import covariate_matrix

# A process's own peak in kilobytes, on Linux. getrusage would count the parent's too.
PEAK = """
import os
status = open("/proc/self/status").read() if os.path.exists("/proc/self/status") else "VmHWM: nan"
print(status.split("VmHWM:")[1].split()[0])
"""


def growth(work: str, measure: Callable[[int], float], size: int) -> Row:
    return Row(f"{work} {10 * size:,}", measure(10 * size), f"{size:,}", measure(size), cost=True)


def ten_times() -> Iterator[Row]:
    for variance in ("kernel", "learned"):
        model = PenalizedRegression(variance=variance)
        yield growth(
            f"`{variance}`, n =", lambda n, m=model: timed(partial(m.fit, *data_set(n, 10, 0.5, 0.3, 3))), 100_000
        )
    with tempfile.TemporaryDirectory() as folder:
        for count in (50_000, 500_000):
            run_study(BENCHMARK, Path(folder, str(count)), replications=count)
        works = {
            "Resuming a finished study": lambda out, count: run_study(BENCHMARK, out, replications=count),
            "Summarising": lambda out, count: load_results(out).summary,
            "`wplse report`": lambda out, count: command(*WPLSE, "report", out),
        }
        for name, work in works.items():
            yield growth(f"{name}, replications:", lambda k, w=work: once(partial(w, Path(folder, str(k)), k)), 50_000)

        def read(n: int) -> float:
            pd.DataFrame(data_set(n, 20, 0, 0, 1)[0].round(5)).add_prefix("x").to_csv(
                Path(folder, "x.csv"), index=False
            )
            return timed(partial(covariate_matrix, Path(folder, "x.csv"), ()))

        yield growth("Reading a CSV file of 20 columns, rows:", read, 100_000)


def peak(code: str) -> tuple[float, str]:
    """The time of some code in a new process, and its peak memory."""
    printed = []
    elapsed = once(lambda: printed.append(command(sys.executable, "-c", f"{code}\n{PEAK}", cwd=ROOT / "scripts/bench")))
    return elapsed, f"peak {float(printed[0].split()[-1]) / 1e3:,.0f} MB"


def large_jobs() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        code = "from wplse_sim import run_study; run_study({!r}, {!r}, replications={}, jobs=1)"
        (tenth, _), (whole, memory) = (peak(code.format(str(BENCHMARK), f"{folder}/{k}", k)) for k in (10**5, 10**6))
        yield Row("A million replications", whole, "100,000", tenth, cost=True, remark=memory)
        study = resized(60, 8, 0.5) | {"extends": str(BENCHMARK), "replications": 200}
        study["scenarios"][0]["vary"] = {"design.rho": [k / 1250 for k in range(1000)]}
        Path(folder, "many.yaml").write_text(json.dumps(study), encoding="utf-8")
        many = in_new_folder(lambda out: run_study(Path(folder, "many.yaml"), out, jobs=1))
        one = 200_000 * ours(BENCHMARK, 200_000)
        yield Row("1,000 scenarios of 200 replications", many, "one of 200,000", one, 2, cost=True)
    for n, p in ((100_000, 50), (500, 10_000)):
        code = "from wplse_sim import HeteroscedasticLasso as H; from timing import data_set"
        code += f"; data = data_set({n}, {p}, 0.5, 0.05, 3)"
        (base, before), (fit, after) = (
            peak(f"{code}; H().fit(data[0][:50, :5], data[1][:50])"),
            peak(f"{code}; H().fit(*data)"),
        )
        remark = f"{after}, against {before}; X is {8 * n * p / 1e6:.0f} MB"
        yield Row(f"A process that fits ({n:,}, {p:,})", fit, "one that fits (50, 5)", base, cost=True, remark=remark)
