"""Loads the service over loopback with questions and posts, in turns with the library doing the same work.

Each minute of service is followed by a few seconds of the library, so that machine noise affects both.
"""

import argparse
import asyncio
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import count, cycle
from pathlib import Path

import numpy as np
import polars as pl
from served import as_json, question_of, serving

import askwho

CONNECTIONS = 4
LIBRARY_SECONDS = 3


def requests(posts: pl.DataFrame, asks_a_write: int) -> Iterator[tuple[str, dict]]:
    """Yield (path, body) without end: questions to ask, mixed with recent posts under new ids and dates."""
    asked = cycle(posts.filter(pl.col("parent_id").is_null()).tail(3500).to_dicts())
    latest = posts.tail(20_000)
    span = latest["created_at"][-1] - latest["created_at"][0] + timedelta(seconds=1)
    for lap in count(1):
        again = latest.with_columns(pl.col("id", "parent_id") + f"-{lap}", pl.col("created_at") + span * lap)
        for row in again.iter_rows(named=True):
            yield from (("/v1/ask", question_of(next(asked))) for _ in range(asks_a_write))
            yield "/v1/posts", as_json(row)


async def load(host: str, port: int, work: Iterator[tuple[str, dict]], seconds: float) -> list[float]:
    """Send requests and return each question's latency. Raw sockets leave the CPU to the service."""
    latencies, end = [], time.perf_counter() + seconds

    async def connection() -> None:
        reader, writer = await asyncio.open_connection(host, port)
        while (start := time.perf_counter()) < end:
            path, body = next(work)
            text = json.dumps(body)
            head = f"POST {path} HTTP/1.1\r\nHost: {host}\r\nContent-Type: application/json\r\n"
            writer.write(f"{head}Content-Length: {len(text)}\r\n\r\n{text}".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            assert head.startswith(b"HTTP/1.1 200"), reply
            if path == "/v1/ask":
                latencies.append(time.perf_counter() - start)
        writer.close()

    await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))
    return latencies


def library_rate(router: askwho.Router, work: Iterator[tuple[str, dict]], writes: bool) -> float:
    start, asks = time.perf_counter(), 0
    while time.perf_counter() < start + LIBRARY_SECONDS:
        path, body = next(work)
        if path == "/v1/ask":
            asks += bool(list(router.ask(**body)))
        elif writes:
            router.update(body)
    return asks / (time.perf_counter() - start)


def metric(text: str, name: str) -> float:
    return next(float(line.split()[1]) for line in text.splitlines() if line.startswith(name))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("index", help="an index of that source; it is copied")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--asks-a-write", type=int, default=19)
    options = parser.parse_args()
    posts, router = askwho.read(options.source), askwho.Router.load(options.index)
    ours, theirs, plain = (requests(posts, options.asks_a_write) for _ in range(3))
    library_rate(router, theirs, True)
    print("| minute | asks/s | p50 | p99 | memory | index loads | library, same mix | library, asks alone |")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = shutil.copytree(options.index, Path(scratch, "index"))
        with serving(folder) as service:
            for minute in range(1, int(np.ceil(options.minutes)) + 1):
                seconds = 60 * min(options.minutes, 1)
                latencies = asyncio.run(load(service.base_url.host, service.base_url.port, ours, seconds))
                said, (p50, p99) = service.get("/metrics").text, np.quantile(latencies, [0.5, 0.99]) * 1e3
                memory, loads = (metric(said, name) for name in ("process_resident", "askwho_index_loads"))
                mixed, alone = library_rate(router, theirs, True), library_rate(router, plain, False)
                print(
                    f"| {minute} | {len(latencies) / seconds:.0f} | {p50:.1f} ms | {p99:.1f} ms "
                    f"| {memory / 1e6:.0f} MB | {loads:.0f} | {mixed:.0f} | {alone:.0f} |",
                    flush=True,
                )
