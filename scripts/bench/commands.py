"""Start-up."""

import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from timing import ROOT, WPLSE, Row, command, in_new_folder, timed


def start_up() -> Iterator[Row]:
    pandas, both = (
        timed(partial(command, sys.executable, "-c", f"import {m}"), 2) for m in ("pandas", "numba, pandas")
    )
    yield Row("`wplse --help`", timed(partial(command, *WPLSE, "--help"), 2), "`import pandas`", pandas, 1, cost=True)
    check = timed(partial(command, *WPLSE, "check", ROOT / "configs/paper.yaml"), 2)
    yield Row("`wplse check`", check, "`import pandas`", pandas, 2, cost=True)

    def reproduce(solver: str, **options: object) -> float:
        return in_new_folder(lambda out: command(*WPLSE, "reproduce", "--solver", solver, "--out", out, **options))

    warm = {solver: statistics.median(reproduce(solver) for _ in range(5)) for solver in ("path", "cvxpy")}
    yield Row("`wplse reproduce --solver path`", warm["path"], "`import numba, pandas`", both, 4, cost=True)
    yield Row("`wplse reproduce`", warm["cvxpy"], "`import numba, pandas`", both, cost=True)
    with tempfile.TemporaryDirectory() as cache:
        cold = reproduce("path", env=os.environ | {"NUMBA_CACHE_DIR": cache})
    yield Row("`wplse reproduce --solver path`, compiling first", cold, "the same, warm", warm["path"], cost=True)
