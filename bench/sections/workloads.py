"""Whole workloads, on the gateway and on its peers."""

from collections.abc import Iterator
from functools import partial

from bench import datasets
from bench.datasets import Dataset
from bench.engines import embedded, trino
from bench.engines.ours import buenavista, write_catalog
from bench.engines.postgres import client_of, connect, postgres
from bench.results import Row
from bench.run import Run, against, targets, title
from bench.timing import Measured


def _clickhouse(run: Run, dataset: Dataset, place: str) -> Measured | None:
    if "clickhouse" not in run.peers:
        return None
    client = partial(embedded.clickhouse, dataset, place, caches=False)
    return run.queries(dataset, "clickhouse", place, client=client)


def _duckdb(run: Run, dataset: Dataset) -> Measured | None:
    if "duckdb" not in run.peers:
        return None
    return run.queries(dataset, "duckdb", client=partial(embedded.duckdb_on_tables, dataset))


def first_touch(run: Run) -> Iterator[Row]:
    for dataset, place in run.each_workload(is_for_all_peers=False):
        ours, theirs = run.gateway(dataset, "orc", place, "off"), _clickhouse(run, dataset, place)
        case = title("First touch, against ClickHouse", dataset, place)
        goals = targets(place, 1.5 if dataset.title == "Web log" else 2, 3)
        yield (row := against(case, ours, theirs, dataset.margin, _duckdb(run, dataset), **goals))
        if row.ratios:
            worst = min(row.ratios, key=row.ratios.get)
            times = (row.details[side][worst] for side in ("gateway", "other"))
            yield Row(f"{case}, its worst query ({worst})", *times, **targets(place, 0.5, 1))


def text(run: Run) -> Iterator[Row]:
    for dataset, place in run.each_workload():
        on_orc, on_text = (run.gateway(dataset, format, place, "off") for format in ("orc", "text"))
        case = title("First touch, ORC against text", dataset, place)
        yield against(case, on_orc, on_text, **targets(place, 5.5, 10))
        if place == "local" and "duckdb" in run.peers:
            theirs = run.queries(dataset, "duckdb", "text", client=partial(embedded.duckdb_on_text, dataset))
            yield against(title("Text, against DuckDB's reader", dataset, place), on_text, theirs, must=1)


def columns(run: Run) -> Iterator[Row]:
    for dataset, place in run.each_workload(is_for_all_peers=False):
        ours, duckdb = run.gateway(dataset, "orc", place, "columns"), _duckdb(run, dataset)
        case = title("Cached columns, against ClickHouse on ORC", dataset, place)
        clickhouse = _clickhouse(run, dataset, place)
        yield against(case, ours, clickhouse, dataset.margin, duckdb, **targets(place, 3, 5))
        if duckdb:
            case = title("Cached columns, against DuckDB's own tables", dataset, place)
            yield against(case, ours, duckdb, **targets(place, 1, 2))
    for dataset, place in run.each_workload():
        ours = run.gateway(dataset, "orc", place, "columns")
        if place == "local" and "postgres" in run.peers:
            theirs = run.queries(
                dataset, "postgres", client=lambda dataset=dataset: client_of(postgres(dataset))
            )
            yield against(
                title("Cached columns, against PostgreSQL's own tables", dataset, place), ours, theirs
            )
        if place == "local" and dataset.title == "VMart" and "buenavista" in run.peers:
            with buenavista(write_catalog(dataset, "orc", place), "columns") as dsn:
                theirs = run.queries(dataset, "buenavista", client=lambda dsn=dsn: client_of(connect(dsn)))
            yield against(title("Cached columns, against buenavista", dataset, place), ours, theirs)


def against_trino(run: Run) -> Iterator[Row]:
    if "trino" not in run.peers:
        return
    workloads = [(each, place, run.gateway(each, "orc", place, "off")) for each, place in run.each_workload()]
    with trino.server() as port:
        for dataset, place, ours in workloads:
            client = partial(trino.client, port, dataset, place)
            theirs = run.queries(dataset, "trino", place, client=client, is_warm=place != run.places[0])
            case = title("First touch, against Trino", dataset, place)
            yield against(case, ours, theirs, dataset.margin, **targets(place, 3, 10))


def quotes(run: Run) -> Iterator[Row]:
    """ORC's time hardly grows with the table, so the ratio depends on its size."""
    for scale, place in [*((run.scale, place) for place in run.places), (run.scale * 10, "local")]:
        dataset = datasets.quotes(run.data, scale)
        on_orc, on_json = (run.gateway(dataset, format, place, "off") for format in ("orc", "json"))
        case = title(
            f"One symbol's average price in {2 * scale:g}M quotes, ORC against JSON lines", None, place
        )
        row = against(case, on_orc, on_json, **targets(place, 104, 200))
        row.details["bytes"] = {
            format: datasets.size_of(dataset.folder / format) for format in ("orc", "json")
        }
        yield row
        if place == "local" and "duckdb" in run.peers:
            theirs = run.queries(dataset, "duckdb", "json", client=partial(embedded.duckdb_on_json, dataset))
            case = f"{2 * scale:g}M quotes as JSON lines, against DuckDB's reader"
            yield against(case, on_json, theirs, must=1)


def small_files(run: Run) -> Iterator[Row]:
    if run.places == ("local",):
        return
    dataset = datasets.small_files(run.data, run.scale)
    count = len(list((dataset.folder / "orc/events").iterdir()))
    theirs = _clickhouse(run, dataset, "hdfs")
    for place, cache in (("webhdfs", "off"), ("hdfs", "off"), ("webhdfs", "columns")):
        state = "first touch" if cache == "off" else "cached columns"
        case = f"{title(f'{count:,} small files', None, place)}, {state}, against ClickHouse over HDFS"
        yield against(case, run.gateway(dataset, "orc", place, cache), theirs)
