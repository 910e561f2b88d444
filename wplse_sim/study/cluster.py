"""A Dask cluster as joblib's back end."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, KilledWorker
from joblib._dask import DaskDistributedBackend

from wplse_sim.errors import InputError, RunError

_WAIT = 24 * 3600  # seconds for a batch queue to start a first worker


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        """joblib runs everything in the client when it counts one worker, so it is told of at least two."""
        return max(super().effective_n_jobs(n_jobs), 2)


@contextmanager
def connect(address: str) -> Iterator[tuple[dict[str, Any], int]]:
    """Arguments for `joblib.Parallel`, and the number of workers."""
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            if not client.nthreads():
                logging.getLogger("wplse_sim").warning("Waiting for a worker to join %s.", address)
            backend = _Backend(client=client, wait_for_workers_timeout=_WAIT)
            workers = backend.effective_n_jobs(-1)
            # Jobs are queued beyond today's workers, for those that a batch system starts later.
            yield {"backend": backend, "pre_dispatch": max(4 * workers, 64)}, workers
        except (KilledWorker, OSError) as error:
            raise RunError(f"the cluster failed: {error}. Finished records are kept; run again to go on") from error
