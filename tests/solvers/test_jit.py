import numba

import wplse_sim.solvers.jit  # noqa: F401


def test_other_packages_compile_undisturbed_and_unannounced(caplog):
    namespace = {}
    exec("def double(x): return 2 * x", namespace)
    assert namespace["double"].__module__ is None
    assert numba.njit(namespace["double"])(2) == 4
    assert "Compiling" not in caplog.text
