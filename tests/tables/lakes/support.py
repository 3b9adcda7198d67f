"""A database of one's own in the real metastore, and Trino as a writer and a judge."""

import uuid
from contextlib import contextmanager

import trino
import yaml
from hive_metastore import ThriftHiveMetastore, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport

from tests.services.servers import EVENT_LOG_PORT
from tests.support import need

METASTORE_PORT = 19083
# In front of the metastore, while Trino runs: it adds Hive 3's write ids.
HIVE_3_PORT = 19084
METASTORE, HIVE_3, WITH_EVENT_LOG = (
    f"thrift://127.0.0.1:{port}" for port in (METASTORE_PORT, HIVE_3_PORT, EVENT_LOG_PORT)
)
FORMATS = {
    "orc": ("org.apache.hadoop.hive.ql.io.orc.OrcInputFormat", "org.apache.hadoop.hive.ql.io.orc.OrcSerde"),
    "text": (
        "org.apache.hadoop.mapred.TextInputFormat",
        "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    ),
    "rcfile": (
        "org.apache.hadoop.hive.ql.io.RCFileInputFormat",
        "org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe",
    ),
    "hudi": (
        "org.apache.hudi.hadoop.HoodieParquetInputFormat",
        "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe",
    ),
}


def columns_of(text):
    """From `a int, b string`."""
    return [ttypes.FieldSchema(*column.split(" ", 2)) for column in text.split(", ") if column]


def descriptor(columns, location, format="orc", **properties):
    input_format, serde = FORMATS[format]
    return ttypes.StorageDescriptor(
        columns_of(columns),
        location and (str(location) if "://" in str(location) else f"file:{location}"),
        input_format,
        serdeInfo=ttypes.SerDeInfo(None, serde, properties),
        parameters={},
    )


class HiveDatabase:
    def __init__(self, client):
        self.client, self.name = client, f"test_{uuid.uuid4().hex[:12]}"

    def definition(self, name, columns, location, keys="", format="orc", parameters=(), **properties):
        return ttypes.Table(
            name,
            self.name,
            sd=descriptor(columns, location, format, **properties),
            partitionKeys=columns_of(keys),
            parameters={"EXTERNAL": "TRUE", **dict(parameters)},
            tableType="EXTERNAL_TABLE",
        )

    def create(self, *arguments, **options):
        self.client.create_table(self.definition(*arguments, **options))

    def create_view(self, name, columns, sql):
        view = self.definition(name, columns, None)
        view.tableType, view.parameters = "VIRTUAL_VIEW", {}
        view.viewOriginalText = view.viewExpandedText = sql
        self.client.create_table(view)

    def table(self, name):
        return self.client.get_table_req(ttypes.GetTableRequest(self.name, name)).table

    def set_columns(self, name, columns):
        table = self.table(name)
        table.sd.cols = columns_of(columns)
        self.client.alter_table(self.name, name, table)

    def partition(self, table, values, *arguments, **options):
        return ttypes.Partition(values, self.name, table, sd=descriptor(*arguments, **options), parameters={})

    def add_partition(self, *arguments, **options):
        self.client.add_partition(self.partition(*arguments, **options))

    def serve(self, lake, url=METASTORE, **settings):
        """As the schema `s`, with the test's own folder allowed."""
        metastore = {"url": url, "allowed_locations": ["."], **settings}
        lake.load(yaml.safe_dump({"schemas": {"s": {"metastore": metastore, "database_schema": self.name}}}))


@contextmanager
def connected(port=METASTORE_PORT):
    transport = TBufferedTransport(TSocket("127.0.0.1", port))
    transport.open()
    try:
        yield ThriftHiveMetastore.Client(TBinaryProtocolAccelerated(transport))
    finally:
        transport.close()


@contextmanager
def hive_database(port=METASTORE_PORT):
    need("metastore" if port == METASTORE_PORT else "trino")
    with connected(port) as client:
        database = HiveDatabase(client)
        client.create_database(ttypes.Database(database.name))
        try:
            yield database
        finally:
            client.drop_database(database.name, True, True)


class Trino:
    """Its catalogs `hive`, `acid`, `iceberg` and `delta` all use the one metastore."""

    def __init__(self, database):
        need("trino")
        self._database = database

    def run(self, catalog, *statements):
        """Returns the last statement's rows."""
        connection = trino.dbapi.connect(
            "127.0.0.1", 18090, "root", catalog=catalog, schema=self._database, timezone="UTC"
        )
        with connection:
            results = [connection.cursor().execute(sql).fetchall() for sql in statements]
        return [tuple(row) for row in results[-1]]


def in_any_order(rows):
    return sorted(rows, key=lambda row: [(value is None, value) for value in row])


def relations(lake):
    """The columns of each table and view of the schema `s`, as a client that browses sees them."""
    return dict(
        lake.rows(
            "SELECT relname::text,"
            " string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)"
            " FROM pg_class LEFT JOIN pg_attribute ON attrelid = oid AND attnum > 0"
            " WHERE relnamespace = 's'::regnamespace AND relkind IN ('r', 'v') GROUP BY 1"
        )
    )
