"""The current date and time."""

import pyarrow as pa

from gateway.engine.plan import Kernel
from gateway.planner.functions.signature import function
from gateway.types.core import TIMESTAMPTZ
from gateway.types.temporal.datetime_input import wall_clock

for _name in ("now", "current_timestamp", "transaction_timestamp"):
    function(f"{_name}() -> timestamptz", fold=lambda environment, _: environment.transaction_start())
function("statement_timestamp() -> timestamptz", fold=lambda environment, _: environment.statement_start())
function("current_date() -> date", body="CAST(now() AS date)")
function("localtimestamp() -> timestamp", body="CAST(now() AS timestamp)")
function("localtime() -> time", body="CAST(now() AS time)")

_CLOCK = Kernel(
    "clock_timestamp",
    ("BOOLEAN",),
    TIMESTAMPTZ.engine,
    lambda rows: pa.repeat(pa.scalar(wall_clock(), TIMESTAMPTZ.arrow), len(rows)),
    volatile=True,
    in_scans=TIMESTAMPTZ.arrow,
)
function("clock_timestamp() -> timestamptz", lambda call: call.kernel(_CLOCK, "TRUE"), volatile=True)
function("timeofday() -> text", body="to_char(clock_timestamp(), 'Dy Mon DD HH24:MI:SS.US YYYY TZ')")
