"""Helpers for tests that drive the command line."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from wplse_sim.cli import main

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "wplse_sim"]


def wplse(*arguments, expect=0):
    """Run the real command line in this process, which spares the start-up. Return its `out` and `err`."""
    out, err = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["wplse", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    assert (stop.value.code or 0) == expect, out.getvalue() + err.getvalue()
    return SimpleNamespace(out=out.getvalue(), err=err.getvalue())


def wplse_process(*arguments, expect=0, **options):
    """The same in a process of its own."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, timeout=100, **options)
    out, err = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert done.returncode == expect, out + err
    assert "Traceback" not in err
    return SimpleNamespace(out=out, err=err)


def program(name):
    """The path of a program. Without it the test is skipped, except in CI."""
    path = shutil.which(name)
    if path is None and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    assert path, f"{name} is not installed"
    return path
