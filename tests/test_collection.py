"""Parallel workers each collect the tests, and the whole run fails if they disagree on a name."""

import os
import subprocess
import sys
import time
from pathlib import Path


def names(hash_seed):
    printed = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "--quiet", "-p", "no:cacheprovider"],
        cwd=Path(__file__).parent.parent,
        env={**os.environ, "PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
        check=True,
    )
    return [line for line in printed.stdout.splitlines() if "::" in line]


def test_names_do_not_depend_on_the_time_or_on_hashing():
    first = names("1")
    time.sleep(1)
    assert len(first) > 1000
    assert [(a, b) for a, b in zip(first, names("2"), strict=True) if a != b] == []
