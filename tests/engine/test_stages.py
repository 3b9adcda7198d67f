"""What a statement staged is freed when it ends, and does not wait for the garbage collector."""

import gc

import numpy as np
import pyarrow as pa

from tests.query.lakes import write_orc
from tests.server.support import eventually


def test_a_finished_statement_holds_no_rows(lake):
    write_orc(lake.folder / "t" / "0.orc", {"n": np.arange(400_000) * 7919})
    lake.table("orc")
    lake.session.fetch("SET gateway.cache = off")
    gc.collect()
    gc.disable()
    try:
        before = pa.total_allocated_bytes()
        for _ in range(3):
            assert lake.rows("SELECT count(DISTINCT n) FROM t") == [(400_000,)]
        # A reader's thread may still be letting go of its last batch.
        eventually(lambda: pa.total_allocated_bytes() - before < 1 << 20)
    finally:
        gc.enable()
