"""Tables from a Hive Metastore, as partitioned ORC and as Iceberg, beside Trino and beside plain folders."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from statistics import mean, median

import yaml

from bench import datasets, manifests, partitioned
from bench.datasets import Dataset
from bench.engines import embedded, trino
from bench.engines.client import Client
from bench.engines.postgres import client_of, connect
from bench.results import Row
from bench.run import Run, against, gateway
from bench.sections.dashboard import click_cases
from bench.timing import Case, Measured, measure, timed
from gateway.catalog.loader import parse
from gateway.formats.piece import ReadContext
from gateway.predicates.tree import Compare
from gateway.storage import filesystem
from gateway.tables.lake import Lake
from tests.services import servers
from tests.support import HDFS_URL, serving

METASTORE = f"thrift://127.0.0.1:{servers.SERVERS['metastore'].port}"
_WITH_EVENT_LOG = f"thrift://127.0.0.1:{servers.EVENT_LOG_PORT}"
# Trino takes seconds for each.
_EVERY_NTH_TPCDS_QUERY = 8
# Trino only samples partitions' statistics, and the test metastore would take long to store them all.
_EVERY_NTH_PARTITION = 20
_CLICK_LIMIT_MS = 10


def from_metastore(run: Run) -> Iterator[Row]:
    """Trino registers and writes the tables, so the section needs it and HDFS."""
    if "trino" not in run.peers or "hdfs" not in run.places:
        return
    servers.start("metastore")
    tpcds = partitioned.by_day(datasets.tpcds(run.data, run.scale))
    queries = [*tpcds.queries.items()][::_EVERY_NTH_TPCDS_QUERY]
    cases = {name: Case([sql], [sql] * 3) for name, sql in queries}
    theirs = {}
    # Trino has stopped before the gateway is timed, since its compiler stays busy for minutes.
    with trino.server(METASTORE) as port:
        first_touched, clicked = _first_touched(run, port), _clicked(run, port)
        for title, (catalog, database) in first_touched.items():
            with closing(trino.connected(port, catalog, database)) as judge:
                theirs[title] = measure(judge, cases)
    for title, (catalog, database) in first_touched.items():
        ours = _served(tpcds, database, "off", cases)
        thinned = tpcds.partition_keys if catalog == "iceberg" else {}
        judged = _judged(datasets.tpcds(run.data, run.scale), thinned, cases)
        case = f"Metastore: first touch of TPC-DS as {title}, against Trino"
        yield against(case, ours, theirs[title], tpcds.margin, judged, must=5, aim=10)
    yield from _clicks(run, clicked)


def _judged(dataset: Dataset, thinned: Mapping[str, str], cases: Mapping[str, Case]) -> Measured:
    """DuckDB's answers. Trino rounds an average of decimals to their scale, which can change a result."""
    with closing(embedded.duckdb_on_tables(dataset)) as client:
        for table, key in thinned.items():
            client.run(f"CREATE TEMP VIEW {table} AS FROM tables.main.{table} WHERE NOT {_is_deleted(key)}")
        return measure(client, {name: Case([], case.timed[:1]) for name, case in cases.items()})


def _is_deleted(day_key: str) -> str:
    return f"((coalesce({day_key}, 0) + {day_key.partition('_')[0]}_item_sk) % 100 = 0)"


def _first_touched(run: Run, port: int) -> dict[str, tuple[str, str]]:
    """Trino's catalog and the database for each form of TPC-DS."""
    whole = datasets.tpcds(run.data, run.scale)
    parted = partitioned.by_day(whole)
    return {
        "partitioned ORC": ("hive", _as_hive(port, parted)),
        "Iceberg with 1% deleted": ("iceberg", _as_iceberg(port, whole, parted.partition_keys)),
    }


def _clicked(run: Run, port: int) -> dict[str, tuple[Dataset, str]]:
    """The plain folders and the database for each form of VMart."""
    whole, parted = run.vmart, partitioned.by_day(run.vmart)
    return {
        "ORC": (whole, _as_hive(port, whole)),
        "ORC by day": (parted, _as_hive(port, parted)),
        "Iceberg": (whole, _as_iceberg(port, whole, {})),
    }


def _clicks(run: Run, forms: Mapping[str, tuple[Dataset, str]]) -> Iterator[Row]:
    queries = partitioned.by_day(run.vmart).queries
    # Hive has no type for a time of day.
    charts = {name[:2] for name, sql in queries.items() if "transaction_time" not in sql}
    cases = {chart: case for chart, case in click_cases(run.vmart).items() if chart in charts}
    for title, (dataset, database) in forms.items():
        with gateway(dataset, "orc", "hdfs", "on") as connection:
            plain = measure(client_of(connection), cases)
        for url, kind in ((_WITH_EVENT_LOG, "with"), (METASTORE, "without")):
            ours = _served(dataset, database, "on", cases, url)
            case = f"Metastore {kind} an event log: a click on {title}, less one on a plain folder"
            extra = mean(median(ours.times[name]) - median(plain.times[name]) for name in ours.times)
            row = against(case, ours, plain)
            yield replace(row, ours=max(extra, 0.01), theirs=None, limit=_CLICK_LIMIT_MS)


def _served(
    dataset: Dataset, database: str, cache: str, cases: Mapping[str, Case], url: str = METASTORE
) -> Measured:
    catalog = dataset.folder / "metastore.yaml"
    catalog.write_text(yaml.safe_dump({"schemas": {"data": {"metastore": url, "database_schema": database}}}))
    with serving(catalog) as server, connect(server.dsn, {"gateway.cache": cache}) as connection:
        return measure(client_of(connection), cases)


def _kept(port: int, catalog: str, dataset: Dataset, make: Callable[[Client, str], None]) -> str:
    """The name of the dataset's database, which is made unless the running metastore has all of it."""
    name = f"bench_{catalog}_{dataset.name}_{dataset.version[-9:]}"
    # Writing the tables takes longer than a measured query may.
    with closing(trino.connected(port, catalog, name, query_max_run_time="1h")) as client:
        if [name] in client.run("SHOW SCHEMAS") and ["ready"] in client.run("SHOW TABLES"):
            return name
        print(f"Preparing the database {name}", file=sys.stderr)
        client.run(f"DROP SCHEMA IF EXISTS {name} CASCADE")
        # A metastore starts empty, but an earlier one's files may still be there.
        store, folder = filesystem(f"{HDFS_URL}/warehouse/{name}.db", {})
        if store.exists(folder):
            store.rm(folder, recursive=True)
        client.run(f"CREATE SCHEMA {name}")
        make(client, name)
        client.run("CREATE TABLE ready (n integer)")
    return name


def _as_hive(port: int, dataset: Dataset) -> str:
    def make(client: Client, name: str) -> None:
        trino.declare(client, dataset, dataset.location("orc", "hdfs"))
        for table in dataset.tables:
            some = ""
            if key := dataset.partition_keys.get(table):
                client.run(f"CALL system.sync_partition_metadata('{name}', '{table}', 'ADD')")
                values = client.run(
                    f'SELECT {key} FROM "{table}$partitions" WHERE {key} IS NOT NULL ORDER BY 1'
                )
                listed = ", ".join(f"ARRAY['{value}']" for (value,) in values[::_EVERY_NTH_PARTITION])
                some = f" WITH (partitions = ARRAY[{listed}])"
            if dataset.title != "VMart":
                client.run(f"ANALYZE {table}{some}")

    dataset.location("orc", "hdfs")
    return _kept(port, "hive", dataset, make)


def _as_iceberg(port: int, dataset: Dataset, thinned: Mapping[str, str]) -> str:
    """In Parquet. The `thinned` tables lose one row in a hundred, by position deletes."""

    def make(client: Client, name: str) -> None:
        source = f"{name}_source"
        with closing(trino.connected(port, "hive", source)) as hive:
            hive.run(f"DROP SCHEMA IF EXISTS {source} CASCADE")
            hive.run(f"CREATE SCHEMA {source}")
            trino.declare(hive, dataset, dataset.location("orc", "hdfs"))
            for table in dataset.tables:
                client.run(
                    f"CREATE TABLE {table} WITH (format = 'PARQUET') AS SELECT * FROM hive.{source}.{table}"
                )
                if table in thinned:
                    client.run(f"DELETE FROM {table} WHERE {_is_deleted(thinned[table])}")
            hive.run(f"DROP SCHEMA {source} CASCADE")

    return _kept(port, "iceberg", dataset, make)


def planning(run: Run) -> Iterator[Row]:
    """In this process, since the data files do not exist. The first table loads the code."""
    files = max(1000, round(100_000 * min(run.scale, 1)))
    middle = files // manifests.FILES_A_DAY // 2
    _plan(manifests.events(run.data, 1000, is_clustered=True), [0])
    for title, is_clustered in (("by day", True), ("in no order", False)):
        first, *again = _plan(manifests.events(run.data, files, is_clustered), range(middle, middle + 5))
        case = f"Iceberg: planning one day of {files:,} files, with manifests {title}"
        yield Row(case, first, limit=1000)
        yield Row(f"{case}, and then another day", median(again), limit=50)


def _plan(folder: Path, days: range | list[int]) -> list[float]:
    lake = Lake(parse(yaml.safe_dump({"schemas": {"data": {"location": str(folder), "format": "parquet"}}})))

    def plan(day: int) -> None:
        context, wanted = ReadContext(), manifests.FIRST_DAY + timedelta(day) - date(1970, 1, 1)
        table = lake.find("data", "events", view=context.view)
        files = table.snapshot(Compare("day", "=", wanted.days), context).files
        if len(files) != manifests.FILES_A_DAY:
            raise RuntimeError(f"a day has {len(files)} files")

    return [timed(plan, day)[0] for day in days]
