"""Everything that can be known about a study before it runs."""

from pathlib import Path
from typing import Any

from wplse_sim.errors import suggest
from wplse_sim.report.layout import check_table, declared_metrics
from wplse_sim.report.measures import FAILURE_RATE, MEASURES
from wplse_sim.settings import SettingError, blaming
from wplse_sim.study.load import Source, Study, load_study
from wplse_sim.study.reporting import reporting


def check_study(source: Source, folder: Path | None = None, **overrides: Any) -> Study:
    """Load a study, and check that its tables, measures and precision target name things that exist."""
    study = load_study(source, folder, **overrides)
    manifest, precision = study.manifest, study.settings.precision
    open_metrics = any(cell.method.function for cell in study.cells[0])
    with reporting(study.document):
        for name in manifest.measures:
            if name in (*MEASURES, FAILURE_RATE):
                raise SettingError("is the name of a built-in measure", "measures", name)
        for position, table in enumerate(manifest.tables):
            with blaming("tables", position):
                check_table(table, manifest, open_metrics)
        if precision and precision.metric not in (known := declared_metrics(manifest)):
            raise SettingError(f"unknown metric; {suggest(precision.metric, known)}", "precision", "metric")
    return study
