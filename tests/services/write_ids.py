"""Stand in front of a Hive 2.3 metastore, and add Hive 3's write ids.

Usage: write_ids.py PORT METASTORE_PORT. The calls of `Hive3` are imitated, in memory;
every other call goes to the real metastore, byte for byte, and so does every transaction and lock.
"""

import collections
import socket
import socketserver
import sys
import threading

from hive_metastore import ThriftHiveMetastore as service
from hive_metastore import ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TType
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport, TMemoryBuffer, TTransportBase

PORT, METASTORE = map(int, sys.argv[1:3])
writers = collections.defaultdict(list)  # A table's write id N belongs to its Nth transaction.
lock = threading.Lock()


def unfinished():
    """The highest transaction id, and the state of each open or aborted transaction."""
    transport = TBufferedTransport(TSocket("127.0.0.1", METASTORE))
    transport.open()
    reply = service.Client(TBinaryProtocol(transport)).get_open_txns_info()
    transport.close()
    return reply.txn_high_water_mark, dict(sorted((txn.id, txn.state) for txn in reply.open_txns))


def aborted_bits(states):
    bits = sum(1 << i for i, state in enumerate(states) if state == ttypes.TxnState.ABORTED)
    return bits.to_bytes((bits.bit_length() + 7) // 8, "little")


class Hive3:
    def get_open_txns(self):
        """Hive 2.3 answers with a set, where Hive 3's clients require a list."""
        highest, states = unfinished()
        return ttypes.GetOpenTxnsResponse(highest, list(states), abortedBits=aborted_bits(states.values()))

    def allocate_table_write_ids(self, request):
        with lock:
            known = writers[f"{request.dbName}.{request.tableName}"]
            known += [txn for txn in request.txnIds if txn not in known]
            return ttypes.AllocateTableWriteIdsResponse(
                [ttypes.TxnToWriteId(txn, known.index(txn) + 1) for txn in request.txnIds]
            )

    def get_valid_write_ids(self, request):
        _, states = unfinished()
        tables = []
        for name in request.fullTableNames:
            invalid = [(n, states[txn]) for n, txn in enumerate(writers[name], 1) if txn in states]
            tables.append(
                ttypes.TableValidWriteIds(
                    fullTableName=name,
                    writeIdHighWaterMark=len(writers[name]),
                    invalidWriteIds=[n for n, _ in invalid],
                    minOpenWriteId=min(
                        (n for n, state in invalid if state == ttypes.TxnState.OPEN), default=None
                    ),
                    abortedBits=aborted_bits(state for _, state in invalid),
                )
            )
        return ttypes.GetValidWriteIdsResponse(tables)

    def get_config_value(self, name, default):
        """Hive 2.3 refuses Hive 3's names, and Trino then tries again for ten seconds."""
        known = {"hive.metastore.transactional.event.listeners": "DbNotificationListener"}
        return known.get(name, "300s" if name.endswith("txn.timeout") else default or "")

    def add_dynamic_partitions(self, request):
        """Only compaction needs these, and Hive 3 renumbered the request's fields."""


class Messages(TTransportBase):
    """Cuts an unframed Thrift stream into messages."""

    def __init__(self, connection):
        self.stream = connection.makefile("rb")

    def read(self, size):
        data = self.stream.read(size)
        self.seen += data
        return data

    def next(self):
        self.seen = bytearray()
        protocol = TBinaryProtocol(self)
        protocol.readString = protocol.readBinary  # Skipping must not decode binary fields.
        name = TBinaryProtocol(self).readMessageBegin()[0]
        protocol.skip(TType.STRUCT)
        return name, bytes(self.seen)


class Front(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", METASTORE)) as real:
            calls, replies, processor = Messages(self.request), Messages(real), service.Processor(Hive3())
            while calls.stream.peek(1):
                name, message = calls.next()
                print(name, flush=True)
                if hasattr(Hive3, name):
                    reply = TMemoryBuffer()
                    processor.process(TBinaryProtocol(TMemoryBuffer(message)), TBinaryProtocol(reply))
                    self.request.sendall(reply.getvalue())
                else:
                    real.sendall(message)
                    self.request.sendall(replies.next()[1])


socketserver.ThreadingTCPServer.allow_reuse_address = True
socketserver.ThreadingTCPServer(("127.0.0.1", PORT), Front).serve_forever()
