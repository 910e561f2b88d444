"""Write a results folder's figures and its report."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from wplse_sim.outputs import OutputFolder
from wplse_sim.report.gallery import Exhibit, exhibits
from wplse_sim.report.html import Picture, Supplement, to_html
from wplse_sim.workflow.results import Results

REPORT = "report.html"
_INDEX = "plots/index.json"
_SUFFIXES = ("png", "pdf")


def write_report(
    results: Results, folder: OutputFolder, supplement: Supplement | None = None, extra: Sequence[Exhibit] = ()
) -> Path:
    """Write the page and its figures, and return the page's path. The `extra` figures go in the supplement."""
    own = exhibits(results)
    files = [f"{exhibit.path}.{suffix}" for exhibit in (*own, *extra) for suffix in _SUFFIXES]
    folder.require_free([REPORT, _INDEX, *files])
    folder.remove([name for name in folder.files if name.startswith("plots/") and name not in (_INDEX, *files)])
    pictures = _pictures([*own, *extra], _fingerprint(results), folder)
    supplement = supplement and replace(supplement, pictures=pictures[len(own) :])
    folder.write({REPORT: to_html(results, pictures[: len(own)], supplement)})
    return folder.path / REPORT


def _pictures(wanted: list[Exhibit], fingerprint: str, folder: OutputFolder) -> list[Picture]:
    """Draw the figures, except those whose files the index shows to be intact and up to date."""
    try:
        index = dict(json.loads((folder.path / _INDEX).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        index = {}
    pictures, fresh = [], {}
    for exhibit in wanted:
        names = [f"{exhibit.path}.{suffix}" for suffix in _SUFFIXES]
        contents = [(folder.path / name).read_bytes() for name in names if (folder.path / name).is_file()]
        stamp = _stamp(fingerprint, contents)
        if stamp in index:
            note = str(index[stamp])
        else:
            note, contents = _draw(exhibit)
            folder.write(dict(zip(names, contents, strict=True)))
            stamp = _stamp(fingerprint, contents)
        fresh[stamp] = note
        pictures.append(Picture(exhibit.path, exhibit.title, f"{exhibit.caption} {note}".strip(), contents[0]))
    folder.write({_INDEX: json.dumps(fresh, indent=1)})
    return pictures


def _draw(exhibit: Exhibit) -> tuple[str, list[bytes]]:
    """What the figure leaves out, and its files."""
    from wplse_sim.figures import figure_bytes

    figure, contents = exhibit.draw(), []
    for suffix in _SUFFIXES:
        contents.append(figure_bytes(figure, suffix))
        figure.set_layout_engine("none")  # Laying it out once is enough, and is half of the work.
    return str(figure.get_label()), contents


def _stamp(fingerprint: str, contents: list[bytes]) -> str:
    return hashlib.sha256(b"".join([fingerprint.encode(), *contents])).hexdigest()


def _fingerprint(results: Results) -> str:
    """All that figures depend on: the study, its results, our code and Matplotlib."""
    summary = pd.util.hash_pandas_object(results.aggregate.by_repeat).to_numpy().tobytes()
    return _stamp(results.manifest.model_dump_json() + _software(), [summary])


@cache
def _software() -> str:
    return _stamp(
        version("matplotlib"), [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    )
