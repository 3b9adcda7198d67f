"""A rollup is extended by the files that its table gains."""

import pytest

from tests.query.lakes import write_orc


@pytest.mark.parametrize("sizes", [(120_000, 50), (5_000, 120_000)])
def test_its_parts_may_be_planned_differently(lake, sizes):
    """The scan itself groups a large file and gives coded strings, where DuckDB groups a small one."""
    for part, rows in enumerate(sizes):
        codes, values = [f"c{n % 9}" for n in range(rows)], [part * 1000 + n % 999 for n in range(rows)]
        write_orc(lake.folder / "t" / f"{part}.orc", {"code": codes, "n": values})
        if not part:
            lake.table("orc")
        for code in range(9):
            assert lake.rows(f"SELECT max(n) FROM t WHERE code = 'c{code}'") == [(max(values[code::9]),)]
        assert lake.session.last_record.served_from == "rollup"
