"""`askwho serve` as a child process on loopback, for the service's checks and tests."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import httpx


class Served(httpx.Client):
    process: subprocess.Popen

    def json(self, method: str, path: str, body: Any = None) -> Any:
        reply = self.request(method, path, json=body)
        assert reply.status_code == 200, reply.text
        return reply.json()


@contextmanager
def serving(folder: object, *options: object, **environment: str) -> Iterator[Served]:
    """Start the service on a free port and yield a client for it. On exit it is killed, as in a crash."""
    command = [sys.executable, "-m", "askwho", "serve", str(folder), "--port", "0", *map(str, options)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            address = process.stdout.readline().split(" at ")[-1].strip()
            assert address.startswith("http://"), "the service did not start"
            with Served(base_url=address, timeout=120, trust_env=False) as client:
                client.process = process
                yield client
        finally:
            process.kill()


def as_json(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value.isoformat() if isinstance(value, datetime) else value for name, value in row.items()}


def question_of(row: dict[str, Any], **more: Any) -> dict[str, Any]:
    """Turn a question's row into the body of a request to `/v1/ask`."""
    return {
        "title": row["title"] or "",
        "body": row["body"],
        "tags": row["tags"],
        "asker": row["author"],
        **more,
    }
