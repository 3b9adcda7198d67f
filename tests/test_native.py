"""Compiled code is loaded only when it is needed, and may be loaded by several threads at once."""

import subprocess
import sys

# One thread holds Numba's compiler, as it does while it loads a C function, until another has begun.
PROGRAM = """
import threading, time
from numba.core.compiler_lock import global_compiler_lock
from gateway.native import memory
other = threading.Thread(target=memory.inlined, args=[lambda: 0])
with global_compiler_lock:
    other.start()
    time.sleep(0.5)
    import gateway.native.frames
other.join()
"""


def test_two_threads_that_load_the_first_kernels_do_not_deadlock():
    assert subprocess.run([sys.executable, "-c", PROGRAM], timeout=60, check=False).returncode == 0


def test_a_query_of_no_files_does_not_load_the_compiler(tmp_path):
    (catalog := tmp_path / "catalog.yaml").write_text("schemas: {ext: {location: ., format: orc}}")
    command = ["-m", "gateway", "query", "--catalog", catalog, "--state-dir", tmp_path / ".state", "SELECT 1"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command], capture_output=True, text=True, check=True
    )
    assert "duckdb" in done.stderr
    assert "numba" not in done.stderr
