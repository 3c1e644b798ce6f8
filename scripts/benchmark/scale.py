"""Indexes and evaluates a simulated site of the dissertation's sizes, through the installed command."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import ours
import peers
import pyarrow.parquet
from inputs import HELD_OUT, Workload
from simulated_site import simulate_site
from timing import in_subprocess, race

# Questions, answers, accounts and words a question.
SITES = {
    "stackoverflow": (1_300_000, 3_680_000, 3_400_000, 160),
    "yahoo": (2_240_000, 11_700_000, 1_070_000, 47),
}
SAMPLE = 20_000


def write_site(path: Path, name: str, share: float) -> None:
    *counts, words = SITES[name]
    parts = (part.to_arrow() for part in simulate_site(*(int(count * share) for count in counts), words))
    first = next(parts)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)


class Site(Workload):
    """A whole simulated site, to be asked its own last questions."""

    @property
    def past(self) -> Path:
        return self.folder.with_name(f"{self.name}.parquet")

    @property
    def index(self) -> Path:
        return self.folder.with_name(f"{self.name}.index")


def prepare_race(site: Site) -> None:
    import polars as pl

    asked = pl.scan_parquet(site.past).filter(pl.col("parent_id").is_null()).tail(HELD_OUT // 4)
    rows = asked.select("title", "body", "tags", "author").collect().to_dicts()
    site.folder.mkdir(exist_ok=True)
    (site.folder / "questions.json").write_text(json.dumps(rows))
    peers.save_lucene(site)


def measured(label: str, *arguments: object) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "askwho", *map(str, arguments)], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    print(
        f"{label}: {time.perf_counter() - started:.1f} s, peak {usage.ru_maxrss / 2**20:.2f} GiB", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", choices=SITES)
    parser.add_argument("folder", type=Path, help="for the posts, the index and the results")
    parser.add_argument("--share", type=float, default=1.0, help="of the full size, such as 0.1")
    parser.add_argument("--steps", default="simulate,index,ask,eval", help="also: lucene,race")
    parser.add_argument("--protocol", default="replay", help="of the evaluation")
    options = parser.parse_args()
    name, steps = f"{options.site}-{options.share:g}", options.steps.split(",")
    options.folder.mkdir(parents=True, exist_ok=True)
    posts, index = options.folder / f"{name}.parquet", options.folder / f"{name}.index"
    if "simulate" in steps:
        # In a process of its own: a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(write_site, posts, options.site, options.share).result()
    if "index" in steps:
        measured(f"simulated {name}, index", "index", posts, "--out", index)
    if "ask" in steps:
        measured(f"simulated {name}, ask", "ask", index, "baba kiba loda", "--asker", 7, "-k", 1)
    if "eval" in steps:
        sample = (
            "--methods",
            "router",
            "--protocol",
            options.protocol,
            "--sample",
            int(SAMPLE * options.share),
        )
        measured(
            f"simulated {name}, eval", "eval", posts, "--out", options.folder / f"{name}.results", *sample
        )
    site = Site(name, options.folder / f"{name}.peers", os.cpu_count() or 1)
    if "lucene" in steps:
        in_subprocess(prepare_race, site)
    if "race" in steps:
        for system, cost in race({"router": ours.router, "Lucene": peers.lucene_search}, site).items():
            print(f"simulated {name}, {system}: {cost.seconds * 1e3:.1f} ms a question")
