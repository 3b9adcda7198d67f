"""`python -m bench`."""

import os
import subprocess
import sys
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from bench import datasets, results
from bench.engines import embedded, trino
from bench.engines.postgres import postgres
from bench.results import Row
from bench.run import WORKLOADS, Run
from bench.sections import SECTIONS
from bench.sections.resources import filled_history
from tests.services import servers
from tests.support import HDFS_URL, is_listening

_PEERS = ("clickhouse", "duckdb", "postgres", "trino", "buenavista")


def _some_of(name: str, choices: tuple[str, ...], default: tuple[str, ...] | None = None) -> Any:
    def parse(ctx: click.Context, param: click.Parameter, text: str) -> tuple[str, ...]:
        return tuple(click.Choice(choices)(each, param, ctx) for each in text.split(",") if each)

    help = f"Some of {', '.join(choices)}, with commas between. By default, {', '.join(default or ['all'])}."
    return click.option(name, default=",".join(default or choices), callback=parse, help=help, metavar="LIST")


@click.command()
@_some_of("--sections", tuple(SECTIONS))
@_some_of("--peers", _PEERS)
@_some_of("--workloads", tuple(WORKLOADS))
@_some_of("--places", tuple(datasets.PLACES), ("local", "hdfs"))
@click.option("--scale", type=click.FloatRange(0.01), default=1.0, help="Of VMart; TPC-H is a quarter of it.")
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path, resolve_path=True),
    default="bench-data",
    envvar="GATEWAY_BENCH_DATA",
    help="Where prepared data is kept between runs: about 16 GB at scale 1.",
)
@click.option(
    "--output", type=click.Path(path_type=Path), help="For results.json, .md and .png; or in --data."
)
@click.option("--prepare", is_flag=True, help="Only prepare the data.")
def main(sections: tuple[str, ...], output: Path | None, prepare: bool, **choices: Any) -> None:
    """Measure the gateway through a real client, beside other engines, and check that the answers agree.

    The exit status is 1 if the gateway fails a query or differs from a peer, not if it misses a target.
    """
    # No engine here has any reason to look for a cloud's credentials.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    run = _with_what_is_present(Run(**choices))
    _compile()
    if prepare:
        _prepare(run)
        return
    rows: list[Row] = []
    seconds = {}
    for name in sections:
        start = time.monotonic()
        try:
            for row in SECTIONS[name](run):
                rows.append(row)
                click.echo("  ".join(filter(None, row.cells())), err=True)
        except Exception as error:
            traceback.print_exc()
            rows.append(Row(f"Section {name}", 0, faults=[repr(error)]))
        seconds[name] = round(time.monotonic() - start)
    settings = {"scale": run.scale, "peers": run.peers, "places": run.places, "seconds": seconds}
    results.write(rows, settings, output or run.data)
    click.echo(f"\n{results.markdown(rows)}")
    click.echo(f"{sum(seconds.values())} s. Results are in {output or run.data}.", err=True)
    if any(row.faults for row in rows):
        raise SystemExit(1)


def _compile() -> None:
    """Fills Numba's cache. After an install, each server would otherwise compile beside the timed queries."""
    program = "from gateway.server.worker.warm_up import load_compiled_code; load_compiled_code()"
    subprocess.run([sys.executable, "-c", program], check=True)


def _with_what_is_present(run: Run) -> Run:
    if "postgres" in run.peers:
        with suppress(servers.StartError):
            servers.start("postgres")
    has_hdfs = is_listening(urlsplit(HDFS_URL).port)
    present = {
        "postgres": (servers.is_running("postgres"), "it could not be installed or started"),
        "trino": (trino.HOME.is_dir(), "TRINO_HOME does not name its folder"),
        **dict.fromkeys(("hdfs", "webhdfs"), (has_hdfs, f"nothing listens at {HDFS_URL}")),
    }
    missing = {name: why for name, (is_present, why) in present.items() if not is_present}
    for name in missing.keys() & {*run.peers, *run.places}:
        click.echo(f"Leaving out {name}: {missing[name]}.", err=True)
    run.peers, run.places = (
        tuple(each for each in names if each not in missing) for names in (run.peers, run.places)
    )
    return run


def _prepare(run: Run) -> None:
    others = datasets.quotes(run.data, run.scale), datasets.small_files(run.data, run.scale)
    for dataset, place in [*run.each_workload(), *((each, place) for each in others for place in run.places)]:
        for format in ("orc", "text", "json"):
            if (dataset.folder / format).exists():
                dataset.location(format, place)
        if dataset not in others and "postgres" in run.peers:
            postgres(dataset).close()
    for dataset, place in run.each_workload(is_for_all_peers=False):
        dataset.location("orc", place)
        if "duckdb" in run.peers:
            embedded.duckdb_on_tables(dataset).close()
    datasets.awkward(run.data, run.scale)
    datasets.vmart(run.data, run.scale * 10)
    datasets.quotes(run.data, run.scale * 10)
    filled_history(run)


if __name__ == "__main__":
    main()
