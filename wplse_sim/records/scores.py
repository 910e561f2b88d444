"""The values of a user's measure, stored so that tables and reports never run the user's code."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wplse_sim.arrays import Floats
from wplse_sim.outputs import write_atomically

Scores = dict[tuple[str, int], Floats]
"""By fit key and repeat, one value for each replication from the first."""


def _path(folder: Path, digest: str) -> Path:
    return folder / "records" / "measures" / f"{digest}.parquet"


def read_scores(folder: Path, digest: str) -> Scores:
    """What is stored for the measure with this digest. Values that cannot be read count as not yet computed."""
    try:
        table = pq.ParquetFile(_path(folder, digest), page_checksum_verification=True).read()
    except (OSError, pa.ArrowException):
        return {}
    cells = zip(table["key"].to_pylist(), table["repeat"].to_pylist(), strict=True)
    return {cell: np.asarray(values.values) for cell, values in zip(cells, table["values"], strict=True)}


def write_scores(folder: Path, digest: str, scores: Scores) -> None:
    """Replace what is stored for the measure."""
    keys, repeats = zip(*scores, strict=True)
    values = pa.array(list(scores.values()), pa.large_list(pa.float64()))
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"key": keys, "repeat": repeats, "values": values}), sink, write_page_checksum=True)
    write_atomically(_path(folder, digest), sink.getvalue().to_pybytes())
