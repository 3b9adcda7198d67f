"""A one-node Trino, reading the same ORC files through its Hive connector."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from bench.datasets import Dataset
from bench.engines.client import TIMEOUT_SECONDS, Client, from_postgres
from tests.services.trino_scans import can_scan
from tests.support import free_port

HOME = Path(os.environ.get("TRINO_HOME") or user_cache_path("gateway-services") / "trino/opt/trino-server")
_START_SECONDS = 240


@contextmanager
def server(metastore: str | None = None) -> Iterator[int]:
    """Yields its port. With a metastore's address, it uses that one, and has an Iceberg catalog too."""
    port = free_port()
    with TemporaryDirectory() as name:
        folder = Path(name)
        _configure(folder, port, metastore)
        log = folder / "log"
        java = ["java", "-Xmx6g", "-XX:ReservedCodeCacheSize=512M", "-Dconfig=etc/config.properties"]
        command = [*java, "-cp", f"{HOME}/lib/*", "io.trino.server.TrinoServer"]
        with (
            log.open("w") as output,
            subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process,
        ):
            try:
                deadline = time.monotonic() + _START_SECONDS
                while "SERVER STARTED" not in log.read_text() or not can_scan(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"Trino did not start:\n{log.read_text()[-2000:]}")
                    time.sleep(0.5)
                yield port
            finally:
                process.kill()


def _configure(folder: Path, port: int, metastore: str | None) -> None:
    files = {
        "etc/config.properties": {
            "node.environment": "bench",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "discovery.uri": f"http://127.0.0.1:{port}",
            "query.max-run-time": f"{TIMEOUT_SECONDS}s",
        },
        "etc/catalog/hive.properties": {
            "connector.name": "hive",
            "hive.security": "allow-all",
            "hive.metastore": "file",
            "hive.metastore.catalog.dir": (folder / "metastore").as_uri(),
        },
        "etc/catalog/tpch.properties": {"connector.name": "tpch"},
    }
    if metastore:
        shared = {"hive.metastore.uri": metastore, "hive.metastore-timeout": "300s"}
        files["etc/catalog/hive.properties"] = {
            "connector.name": "hive",
            "hive.security": "allow-all",
            **shared,
        }
        files["etc/catalog/iceberg.properties"] = {"connector.name": "iceberg", **shared}
    (folder / "etc/catalog").mkdir(parents=True)
    for name, properties in files.items():
        (folder / name).write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    (folder / "plugin").mkdir()
    for plugin in ("hive", "tpch", "iceberg") if metastore else ("hive", "tpch"):
        (folder / "plugin" / plugin).symlink_to(HOME / "plugin" / plugin)


def connected(port: int, catalog: str, schema: str, **session: str) -> Client:
    from trino.dbapi import connect

    connection = connect(
        host="127.0.0.1", port=port, user="bench", catalog=catalog, schema=schema, session_properties=session
    )
    return Client(
        lambda sql: connection.cursor().execute(sql).fetchall(), connection.close, from_postgres("trino")
    )


def declare(client: Client, dataset: Dataset, location: str) -> None:
    """The dataset's tables, as external ones."""
    for table, columns in dataset.tables.items():
        key = dataset.partition_keys.get(table)
        names = sorted(columns, key=lambda name: name == key)
        declared = ", ".join(f'"{name}" {_trino_type(columns[name])}' for name in names)
        stored = f"format = 'ORC', external_location = '{location}/{table}'"
        stored += f", partitioned_by = ARRAY['{key}']" if key else ""
        client.run(f"CREATE TABLE {table} ({declared}) WITH ({stored})")


def client(port: int, dataset: Dataset, place: str) -> Client:
    opened = connected(port, "hive", schema := f"{dataset.name}_{place}")
    opened.run(f"CREATE SCHEMA {schema}")
    declare(
        opened,
        dataset,
        (dataset.folder / "orc").as_uri() if place == "local" else dataset.location("orc", "hdfs"),
    )
    # It orders joins by statistics, and VMart's queries are already written in the best order.
    for table in dataset.tables if dataset.title != "VMart" else ():
        opened.run(f"ANALYZE {table}")
    return opened


def _trino_type(kind: str) -> str:
    if kind.startswith("numeric("):
        return kind.replace("numeric", "decimal")
    return kind if kind in ("integer", "bigint", "date", "double precision") else "varchar"
