"""wplse theory."""

import re

import pandas as pd
import pytest
from support import wplse

from wplse_sim.shipped import shipped_config


def row(text, label):
    line = next(line for line in text.splitlines() if line.startswith(label))
    return [float(cell) for cell in re.findall(r"-?\d+\.\d+", line[len(label) :])]


def test_exact_quantities():
    out = wplse("theory", "--n", 100, "--theta", -0.4, "--mu", 0.15).out
    assert row(out, "P(est = 0)") == [0.00621] * 4 + [0]
    assert row(out, "n × mean squared error")[:2] == [1.0493, 3.2328]
    out = wplse("theory", "--n", 100, "--mu", 0.2, "--sigma", 2).out
    assert row(out, "honest half-length") == [0.5363, 0.5292, 0.5363, 0.5333, 0.3920]


def test_the_published_functions_as_printed():
    out = wplse("theory", shipped_config("paper_as_printed.yaml"), "--draws", 100).out
    parts = {part.splitlines()[0]: part for part in out.split("== ")[1:]}
    assert len(parts) == 8
    for name, part in parts.items():
        assert ("D does not exist" in part) == (name[-1] in "ab")
        assert ("B does not exist" in part) == (name[-1] == "d")
    assert row(parts["sparse, sigma=d"], "irrepresentable") == [0.5, 0.5]


def test_a_study_of_known_limits_and_of_none(tmp_path):
    (tmp_path / "draw.py").write_text("def draw(rng, n):\n    return rng.normal(size=(n, 2)), rng.normal(size=n)\n")
    (tmp_path / "study.yaml").write_text(
        "methods: [lasso]\ndefaults: {n: 20, beta: [1, 0]}\nscenarios:\n"
        "- {name: plain, sigma: 2, vary: {n: [20, 40]}}\n- {name: drawn, generator: 'draw:draw'}\n"
        "- {name: wide, p: 15}\n"
    )
    out = wplse("theory", tmp_path / "study.yaml", "--lam0", 4, "--draws", 1000).out
    assert row(out, "β1") == [4, 4, 1]
    assert row(out, "P(correct), Lasso") == [0.6827, 0.9999]
    for words in ("The limits are those of plain, n=20", "No limit theory", "too large to print", "up to 12 zeros"):
        assert words in out


def test_figures_spare_the_users_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    wplse("theory", "--figures", "--out", tmp_path, "--replications", 20, "--jobs", 1)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert [path.read_bytes()[:4] for path in tmp_path.glob("*.png")] == [b"\x89PNG"] * 6
    assert [path.read_bytes()[:4] for path in tmp_path.glob("*.pdf")] == [b"%PDF"] * 6
    assert pd.read_csv(tmp_path / "tables/half_lengths.csv")["adaptive Lasso"][2] == 2.66657
    assert pd.read_csv(tmp_path / "tables/oracle_property.csv").notna().all(axis=None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give one of"),
        (["x.yaml", "--figures"], "give one of"),
        (["--n", 40], "--n needs --mu"),
        (["--theta", 1], "--theta needs --n and --mu"),
        (["x.yaml", "--out", "y"], "--out needs --figures"),
        (["--n", 40, "--mu", -1], "mu must be finite and not negative"),
        (["--n", 40, "--mu", 1, "--level", 95], "level must be strictly between"),
        (["x.yaml", "--q", 2], "--q must be strictly between"),
        (["--figures", "--replications", 1], "at least 2 replications"),
        (["missing.yaml"], "missing.yaml"),
    ],
)
def test_bad_input(arguments, message):
    assert message in wplse("theory", *arguments, expect=2).err
