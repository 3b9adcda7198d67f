"""Statements that would run for many minutes stop when told, whatever they are busy with."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway.cancellation import Cancellation, checkpoint
from gateway.errors import QueryCanceled
from tests.pgwire.client import query
from tests.server.support import ENDLESS, ROWS, sqlstate_of, watching, write_catalog
from tests.server.test_clients_in_trouble import cancel

VIEWS = "".join(f", w{n + 1} AS NOT MATERIALIZED (SELECT x.n FROM w{n} x, w{n} y)" for n in range(30))
TEMPORARY_VIEWS = "".join(f"CREATE TEMP VIEW v{n + 1} AS SELECT x.n FROM v{n} x, v{n} y;" for n in range(30))


# The test's own time-out is generous, so that a busy machine passes. None of these would end within it.
@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(power(g::numeric, 1000.5)) FROM generate_series(1, 100000) g",
        "SELECT count(factorial(25000 + g % 7000)) FROM generate_series(1, 100000) g",
        "SELECT count(*) FROM generate_series(timestamp '2000-01-01', '9000-01-01', '1 second')",
        "SELECT count(*) FROM numbers, generate_series(1, n * 100000)",
        f"WITH w0 AS (TABLE numbers){VIEWS} SELECT count(*) FROM w30",
        "SELECT jsonb_path_exists((repeat('[', 200) || repeat(']', 200))::jsonb, '$.**.**.**.**.**.**.a')",
        f"SELECT '{{{'2020-01-01 10:00,' * 400_000}2020-01-01}}'::timestamptz[]",
        f"CREATE TEMP VIEW v0 AS SELECT 1 AS n;{TEMPORARY_VIEWS}",
    ],
    ids=[
        "power",
        "factorial",
        "seconds",
        "series by row",
        "planning",
        "one value in Python",
        "literal",
        "view",
    ],
)
def test_a_time_out_stops_it(server, sql):
    with server.connect() as connection:
        connection.execute("SET statement_timeout = 300")
        assert sqlstate_of(connection, sql) == "57014"


@pytest.mark.timeout(60)
def test_a_call_that_hears_no_interrupt_is_left_behind(tmp_path):
    # The engine takes a time that grows with the square of the length.
    sql = "SELECT length(regexp_replace(repeat('a', 3000000), 'a*b|a', 'x', 'g'))"
    with watching(write_catalog(tmp_path)) as server, server.connect() as connection:
        connection.execute("SELECT max(n) FROM numbers")
        assert sqlstate_of(connection, f"SET LOCAL statement_timeout = 1000; {sql}") == "57014"
        assert connection.execute("SELECT count(DISTINCT word) FROM numbers").fetchone() == (ROWS,)


@pytest.mark.timeout(60)
def test_a_cancel_that_follows_its_statement_closely_is_never_lost(server):
    with server.client() as client:
        for number in range(30):
            client.send(query(f"{ENDLESS} - {number}"))
            cancel(server, client.pid, client.secret)
            assert client.sqlstates() == ["57014"]


def test_an_interrupt_is_repeated_until_it_is_heard():
    cancellation, calls = Cancellation(), threading.Semaphore(0)
    with cancellation.interrupting(calls.release):
        cancellation.cancel(QueryCanceled("stop"))
        assert all(calls.acquire(timeout=30) for _ in range(3))


def test_a_checkpoint_sees_only_its_own_threads_statement():
    cancellation = Cancellation()
    with cancellation.at_checkpoints():
        cancellation.cancel(QueryCanceled("stop"))
        with pytest.raises(QueryCanceled):
            checkpoint()
    checkpoint()


@pytest.mark.timeout(60)
@pytest.mark.parametrize(("module", "is_stopped"), [("gateway.types.slow", True), ("gateway.cache", False)])
def test_only_code_that_does_nothing_but_compute_is_preempted(module, is_stopped):
    cancellation, names = Cancellation(), {"__name__": module, "now": time.monotonic}
    loop = f"end = now() + {30 if is_stopped else 0.5}\nwhile now() < end: pass"

    def work():
        with cancellation.at_checkpoints():
            cancellation.cancel(QueryCanceled("stop"))
            exec(loop, names)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).exception() is (cancellation.reason if is_stopped else None)


@pytest.mark.timeout(60)
def test_a_cancel_that_lands_in_a_finalizer_is_sent_again_and_not_printed(capsys, monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", sys.__unraisablehook__)
    cancellation, names = Cancellation(), {"__name__": "gateway.types.slow"}
    code = "class Slow:\n    def __del__(self):\n        while True: pass\nSlow()\nwhile True: pass"

    def work():
        with cancellation.at_checkpoints():
            cancellation.cancel(QueryCanceled("stop"))
            exec(code, names)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(work).exception() is cancellation.reason
    assert capsys.readouterr().err == ""
    exec("class Faulty:\n    def __del__(self): 1 / 0\nFaulty()")
    assert "ZeroDivisionError" in capsys.readouterr().err
