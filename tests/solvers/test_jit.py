import os

import numba
from studies import assert_same_records, save, small
from support import wplse_process

import wplse_sim.solvers.jit  # noqa: F401


def test_other_packages_compile_undisturbed_and_unannounced(caplog):
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert namespace["double"].__module__ is None
    assert numba.njit(namespace["double"])(2) == 4
    assert "Compiling" not in caplog.text


def test_freshly_compiled_and_cached_kernels_give_the_same_bits(tmp_path):
    study = save(tmp_path, small(replications=100, methods=[{"vary": {"variance": ["kernel", "learned"]}}]))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    runs = [wplse_process("run", study, "--out", tmp_path / out, "--jobs", 1, env=environment) for out in ("a", "b")]
    assert ["Compiling" in run.err for run in runs] == [True, False]
    assert_same_records(tmp_path / "a", tmp_path / "b")
