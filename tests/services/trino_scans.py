"""Whether a Trino can run queries yet. As a script, it takes the port and answers by its exit status.

Trino logs that it has started some seconds before it knows of its own node. Until then statements fail,
each kind with its own error, so the sure sign is a scan that succeeds. All catalogs get their node at once.
"""

import json
import sys
from urllib.request import ProxyHandler, Request, build_opener


def can_scan(port):
    """The Trino on this port of loopback must have the catalog `tpch`."""
    send, user = build_opener(ProxyHandler({})).open, {"X-Trino-User": "probe"}
    request = Request(
        f"http://127.0.0.1:{port}/v1/statement", b"SELECT max(name) FROM tpch.tiny.nation", user
    )
    while True:
        with send(request, timeout=60) as response:
            page = json.load(response)
        if "nextUri" not in page:
            return "error" not in page
        request = Request(page["nextUri"], headers=user)


if __name__ == "__main__":
    sys.exit(not can_scan(int(sys.argv[1])))
