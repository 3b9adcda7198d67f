"""ClickHouse (chdb) and DuckDB. They run in the benchmark's process, and so pay for no protocol."""

import duckdb

from bench.datasets import Dataset
from bench.engines.client import TIMEOUT_SECONDS, Client, from_postgres
from gateway.engine.plan import quote

_CLICKHOUSE_SETTINGS = {
    # The SQL standard's meaning of outer joins.
    "join_use_nulls": 1,
    "max_execution_time": TIMEOUT_SECONDS,
    "max_query_size": 10_000_000,
    "format_csv_delimiter": "'|'",
    "output_format_orc_compression_method": "'zlib'",
}
_CLICKHOUSE_TYPES = {
    "smallint": "Int16",
    "integer": "Int32",
    "bigint": "Int64",
    "double precision": "Float64",
    "date": "Date32",
    "timestamp": "DateTime64(6)",
    **{f"numeric({digits},2)": f"Decimal({digits}, 2)" for digits in (5, 7, 15)},
}


def clickhouse(dataset: Dataset, place: str, format: str = "orc", caches: bool = True) -> Client:
    import chdb

    connection = chdb.connect(":memory:")
    database = f"{dataset.name}_{format}_{place}"
    connection.query(f"CREATE DATABASE IF NOT EXISTS {database}")
    connection.query(f"USE {database}")
    settings = _CLICKHOUSE_SETTINGS | {
        # Only the TPC queries can sum no rows.
        "aggregate_functions_null_for_empty": +(dataset.title.startswith("TPC")),
        "use_query_condition_cache": +caches,
        "use_cache_for_count_from_files": +caches,
    }
    connection.query("SET " + ", ".join(f"{name} = {value}" for name, value in settings.items()))
    # It has no WebHDFS client.
    function, location = ("file", dataset.location(format, place))
    keys = []
    if place == "s3":
        storage = dataset.bucket.storage
        function, keys = "s3", [storage["key"], storage["secret"]]
        location = location.replace("s3:/", storage["endpoint_url"])
    elif place != "local":
        function, location = "hdfs", dataset.location(format, "hdfs")
    for table, columns in dataset.tables.items():
        has_nulls = dataset.has_nulls or table.endswith("_dimension")
        types = {name: _clickhouse_type(kind, has_nulls) for name, kind in columns.items()}
        # It cannot read the name of Hive's folder for NULL as a number.
        key = has_nulls and dataset.partition_keys.get(table)
        structure = ", ".join(f"{name} {'String' if name == key else kind}" for name, kind in types.items())
        files = "*/*" if table in dataset.partition_keys else "*"
        arguments = f"{location}/{table}/{files}", *keys, {"orc": "ORC", "text": "CSV"}[format], structure
        source = f"{function}({', '.join(map(quote, arguments))})"
        if key:
            converted = f"* REPLACE (toInt64OrNull({key}) AS {key})"
            connection.query(f"CREATE VIEW IF NOT EXISTS {table} AS SELECT {converted} FROM {source}")
        else:
            connection.query(f"CREATE TABLE IF NOT EXISTS {table} AS {source}")
    return Client(
        lambda sql: connection.query(sql, "ArrowTable"), connection.close, from_postgres("clickhouse")
    )


def _clickhouse_type(kind: str, has_nulls: bool) -> str:
    """Nullable columns are slower, so it gets them only in the tables that have NULLs."""
    name = _CLICKHOUSE_TYPES.get(kind, "String")
    if has_nulls:
        return f"Nullable({name})"
    return "LowCardinality(String)" if kind.startswith("varchar") else name


def duckdb_on_text(dataset: Dataset) -> Client:
    connection = duckdb.connect()
    for table in dataset.tables:
        connection.execute(f"CREATE VIEW {table} AS {_read_text(dataset, table)}")
    return _duckdb_client(connection)


def duckdb_on_json(dataset: Dataset) -> Client:
    connection = duckdb.connect()
    for table, columns in dataset.tables.items():
        files = quote(f"{dataset.location('json', 'local')}/{table}/*")
        connection.execute(f"CREATE VIEW {table} AS FROM read_ndjson({files}, columns = {columns})")
    return _duckdb_client(connection)


def duckdb_on_tables(dataset: Dataset) -> Client:
    """Compressed, as they are in a database file; the untimed run brings them into memory."""
    path = dataset.folder / "tables.duckdb"
    if not path.exists():
        with duckdb.connect(path.with_suffix(".part")) as connection:
            for table in dataset.tables:
                connection.execute(f"CREATE OR REPLACE TABLE {table} AS {_read_text(dataset, table)}")
        path.with_suffix(".part").rename(path)
    return _duckdb_client(duckdb.connect(path, read_only=True))


def _duckdb_client(connection: duckdb.DuckDBPyConnection) -> Client:
    connection.execute("SET enable_progress_bar = false")
    return Client(lambda sql: connection.execute(sql).fetchall(), connection.close)


def _read_text(dataset: Dataset, table: str) -> str:
    columns = dataset.tables[table]  # its repr is a struct in DuckDB
    files = quote(f"{dataset.location('text', 'local')}/{table}/*")
    options = "delim = '|', quote = '', escape = '', header = false, auto_detect = false"
    return f"FROM read_csv({files}, {options}, columns = {columns})"
