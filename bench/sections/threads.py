"""How much of a large scan needs the global lock of Python, which bounds the cores that one query can use."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil
import psycopg

from bench import datasets
from bench.engines.ours import write_catalog
from bench.engines.postgres import connect
from bench.results import Row
from bench.run import Run
from tests.support import serving

_SECONDS = 4
_SAMPLES_A_SECOND = 250
_MOST_PERCENT = 5
_SCAN = """SELECT store_region, tender_type, sum(sales_dollar_amount - cost_dollar_amount)
    FROM store_sales_fact JOIN store_dimension USING (store_key) WHERE sales_quantity > 1 GROUP BY 1, 2"""


def global_lock(run: Run) -> Iterator[Row]:
    dataset = datasets.vmart(run.data, run.scale * 10)
    facts = [*(dataset.folder / "orc/store_sales_fact").glob("*.orc")]
    states = (
        ("first touch", "off", []),
        ("filling the cache", "columns", facts),
        ("cached columns", "columns", []),
    )
    with serving(write_catalog(dataset, "orc", "local")) as server:
        for state, cache, renewed in states:
            with connect(server.dsn, {"gateway.cache": cache}) as connection:
                connection.execute(_SCAN)
                case = f"Python's lock in a large scan, {state}"
                percent = _percent_held(server.workers()[0], partial(_scan, connection, renewed))
            if percent is None:
                yield Row(case, 0, notes=["py-spy is missing, or may not attach to the server"])
            else:
                yield Row(case, percent, unit="% of CPU", limit=_MOST_PERCENT)


def _scan(connection: psycopg.Connection, renewed: list[Path]) -> None:
    """The `renewed` files get a new time first, so that no cache has them."""
    for path in renewed:
        path.touch()
    connection.execute(_SCAN)


def _percent_held(worker: psutil.Process, work: Callable[[], object]) -> float | None:
    """py-spy looks for the lock's holder at a fixed rate, so its samples count the time that it is held."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if not (spy_path := shutil.which("py-spy", path=folders)):
        return None
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "samples"
        options = f"--gil --nonblocking --format raw --rate {_SAMPLES_A_SECOND} --duration {_SECONDS}".split()
        command = [
            spy_path,
            "record",
            *options,
            "-p",
            str(worker.pid),
            "-o",
            output,
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as spy:
            before, start = sum(worker.cpu_times()[:2]), time.monotonic()
            while spy.poll() is None:
                work()
            cores = (sum(worker.cpu_times()[:2]) - before) / (time.monotonic() - start)
            # A sample fails if the holder's stack changes under it, and counts all the same.
            counts = re.search(r"Samples: (\d+) Errors: (\d+)", spy.stdout.read())
    return counts and 100 * sum(map(int, counts.groups())) / _SAMPLES_A_SECOND / _SECONDS / cores
