"""Starts the real servers that tests ask for: each at most once, for all the processes of a run.

The first process to import this module owns the run, and stops the servers when it exits. Its children, such
as pytest-xdist's workers, find the run's folder in the environment.
"""

import atexit
import fcntl
import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

SCRIPTS = Path(__file__).parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gateway-services")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@dataclass(frozen=True)
class Server:
    """A script of this folder, with a port that is open while its server runs."""

    script: str
    port: int
    after: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)

    def run(self, *arguments):
        command = [SCRIPTS / self.script, *arguments]
        return subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)


def _stop_all(owner):
    if os.getpid() == owner:
        for name in reversed(started()):
            SERVERS[name].run("stop")
        shutil.rmtree(_RUN)


if "GATEWAY_TEST_RUN" not in os.environ:
    os.environ["GATEWAY_TEST_RUN"] = tempfile.mkdtemp(prefix=f"gateway-tests-{free_port()}-")
    atexit.register(_stop_all, os.getpid())
_RUN = Path(os.environ["GATEWAY_TEST_RUN"])
_POSTGRES_PORT = int(_RUN.name.split("-")[2])

NAMED_POSTGRES = os.environ.get("GATEWAY_TEST_POSTGRES")
POSTGRES_DSN = NAMED_POSTGRES or f"postgresql://postgres@127.0.0.1:{_POSTGRES_PORT}/postgres"

# A second address of the metastore, at which it says that it has an event log.
EVENT_LOG_PORT = 19086

SERVERS = {
    "postgres": Server(
        "postgres",
        _POSTGRES_PORT,
        # Not inside the run's folder, which only its owner can enter.
        environment={"POSTGRES_PORT": str(_POSTGRES_PORT), "POSTGRES_DIR": f"/var/tmp/{_RUN.name}-postgres"},
    ),
    "hdfs": Server("hdfs", 19870),
    "metastore": Server("metastore", 19083, after=("hdfs",)),
    "trino": Server("trino", 18090, after=("metastore",)),
    "glue": Server("glue", 19500),
    "iceberg-rest": Server("iceberg-rest", 18181),
    "kdc": Server("kdc", 18888),
    "ldap": Server("ldap", 18389),
    "secure-hdfs": Server("cluster", 18101, after=("kdc",), arguments=("kerberos", "ha")),
    "secure-metastore": Server(
        "metastore",
        19085,
        after=("kdc",),
        arguments=("kerberos",),
        environment={
            "METASTORE_PORT": "19085",
            "METASTORE_DIR": f"{CACHE}/secure-metastore",
            "METASTORE_PROTECTION": "privacy",
            "LAKE_WAREHOUSE": f"file://{_RUN}/warehouse",
        },
    ),
}


class StartError(Exception):
    """A server could not be installed or started. The message is its script's."""


def started():
    """The servers that this run has started, in order."""
    names = _RUN / "started"
    return names.read_text().split() if names.exists() else []


def is_running(name):
    return bool(name == "postgres" and NAMED_POSTGRES) or is_listening(SERVERS[name].port)


def start(name):
    """Starts a server and those that it needs, unless they are running. A failure is not tried again."""
    server, failure = SERVERS[name], _RUN / f"{name}.failed"
    for other in server.after:
        start(other)
    with (_RUN / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not failure.exists() and not is_running(name):
            with (_RUN / "started").open("a") as names:
                print(name, file=names)
            done = server.run("start", *server.arguments)
            if done.returncode:
                failure.write_text(done.stderr[-2000:])
        if failure.exists():
            raise StartError(f"tests/services/{server.script} did not start: {failure.read_text().strip()}")
