"""Random damage to a study. For a long run: python tests/fuzzing.py SECONDS [SEED]."""

import copy
import random
import sys
import tempfile
import time
from pathlib import Path

import yaml

from wplse_sim import InputError
from wplse_sim.workflow.check import check_study

STUDY = {
    "name": "fuzz",
    "seed": 1,
    "replications": 3,
    "precision": {"mcse": 0.1, "max_replications": 5},
    "formulas": {"a": "0.5 * sqrt(abs(eta))", "b": "a + abs(x2)"},
    "defaults": {"n": 12, "design": {"kind": "ar1", "rho": 0.5}, "errors": {"kind": "t", "df": 4}},
    "scenarios": [
        {"name": "s", "beta": [3, "1/n", 0], "vary": {"sigma": ["a", "b"], "design.rho": {"low": 0.1}}},
        {"p": 2, "beta": "1/j", "snr": 2, "intercept": 1, "design": {"kind": "covariance", "matrix": [[1, 0], [0, 1]]}},
        {"beta": [1, 0, 2], "design": {"kind": "block", "size": 2, "rho": 0.2, "exact": True}},
    ],
    "method_defaults": {"tuning": {"folds": 3}},
    "methods": [
        {"name": "m", "variance": "plugin", "sigma": "a", "tuning": {"grid": [1, 2], "training_sets": 2}},
        {"penalty": "bridge", "tuning": {"rule": "fixed", "value": "n/2"}, "intervals": 0.9, "vary": {"q": [0.3, 0.6]}},
    ],
    "baseline": "m",
    "tables": [{"name": "t", "where": {"scenario": "s"}, "metrics": ["mse"], "columns": ["sigma"], "bold": True}],
}
VALUES = [
    None, True, 0, -1, 1, 2, 0.5, 1e308, 1e-320, 10**400, 10**18, float("nan"), float("inf"), "", " ", "x", "a", "a:b",
    "n", "eta", "1/0", "log(n-99)", "1e200*eta", "\0", "\ud800", "σ²", "../x", "ar1", "data", "bic", "learned", "term",
    "beta9", [], [[]], [None], [1, 1], [0], {}, {"": 1}, {"kind": []}, {"kind": "data", "path": "."},
    {"vary": {"vary": [1]}}, {"a.b": [1]},
]  # fmt: skip
KEYS = [
    "vary",
    "name",
    "kind",
    "extends",
    "params",
    "p",
    "N",
    "tuning",
    "design",
    "sigma",
    "penalty_weight",
    "measures",
    ".",
]
SNIPPETS = [
    *":-[]{},&*!|>'\"#?\t\n ",
    "&x ",
    "*x",
    "<<: ",
    "---\n",
    "!!int ",
    "!!set ",
    "9" * 50,
    "\x00",
    "? ",
    "1e",
    "%",
]


def mutated_settings(rng):
    study = copy.deepcopy(STUDY)
    for _ in range(rng.randint(1, 2)):
        node = study
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (isinstance(node[key], dict | list) and node[key] and rng.random() < 0.8):
                break
            node = node[key]
        key = rng.choice(KEYS) if isinstance(node, dict) and rng.random() < 0.25 else key
        node[key] = copy.deepcopy(rng.choice(VALUES))
    return study


def mutated_text(rng):
    text = yaml.safe_dump(STUDY, sort_keys=False, default_flow_style=rng.choice([None, False]))
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(SNIPPETS) + text[at + rng.choice([0, 0, 1, 5]) :]
    return text


def check_is_clean(source):
    """Whether the study is accepted. Anything but acceptance or an InputError propagates."""
    try:
        check_study(source).manifest.model_dump_json()
    except InputError:
        return False
    return True


if __name__ == "__main__":
    generator, end, tried = random.Random(int([*sys.argv, "1"][2])), time.monotonic() + float(sys.argv[1]), 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "study.yaml")
        while time.monotonic() < end:
            path.write_text(mutated_text(generator), encoding="utf-8")
            for source in (path, mutated_settings(generator), mutated_settings(generator)):
                check_is_clean(source)
                tried += 1
    print(f"{tried:,} studies, each accepted or cleanly refused")
