"""Times askwho beside its peers in one run, and prints a Markdown table with ratios and peak memory.

The last 3,500 questions are held out and asked of an index of the posts before them. A time is the median
of up to five rounds after a warm-up. Peak memory is that of the system's whole process.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import peers
from inputs import SIMULATED, Workload, write_inputs
from rows import US, Bench, Row, install_rows, xml_rows
from timing import in_subprocess, limit_threads

COMMUNITIES = ("titanium", "r-help", "slicer", "physics", SIMULATED)
WORK = (
    "first",
    "eval",
    "index",
    "bm25",
    "batch",
    "experts",
    "walk",
    "qrec",
    "router",
    "ask",
    "update",
    "xml",
)
COLUMNS = ("data", "work", "askwho", "peak", "peer", "time", "peak", "ratio", "target")


def _names(known: Sequence[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not one of {', '.join(known)}")
        return text.split(",")

    return names


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, every_work = parser.add_argument, (*WORK, "commands")
    add("folder", type=Path, help="holds NAME.parquet for each real community")
    add("--only", type=lambda text: text.split(","), default=COMMUNITIES, metavar="NAME,NAME")
    add(
        "--work", type=_names(every_work), metavar="a,b", help=f"of {', '.join(WORK)} (the default), commands"
    )
    add("--dump", type=Path, metavar="Posts.xml", help="a small real dump, for xml")
    add("--install", type=Path, metavar="SOURCE", help="time the first commands after an install on this")
    add("--release", type=Path, metavar="DIR", help="a checkout of version 0.1.0, as the peer of eval")
    add("--megabytes", type=int, default=50, metavar="N", help="repeat the dump to this size (default: 50)")
    add(
        "--threads", type=int, default=os.cpu_count(), metavar="N", help="for every side (default: all cores)"
    )
    add("--posts", type=int, metavar="N", help="use only each community's first N posts")
    add("--keep", type=Path, metavar="DIR", help="keep the indexes here, and reuse them for the asking rows")
    options = parser.parse_args()
    if options.dump is None and "xml" in (options.work or ()):
        parser.error("the xml row needs --dump Posts.xml")
    options.work = options.work or WORK
    options.only = options.only if set(options.work) != {"xml"} else []
    sources = [options.folder / f"{name}.parquet" for name in options.only if name != SIMULATED]
    for path in filter(None, [*sources, options.dump]):
        if not path.is_file():
            parser.error(f"{path}: no such file")
    return options


def _duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def _print_cells(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _print_rows(data: str, rows: Iterable[Row]) -> None:
    """A line for each peer, fastest first. The target is against that one."""
    for row in rows:
        shown = {
            name: [_duration(cost.seconds), f"{cost.peak_bytes / 1e6:,.0f} MB"]
            for name, cost in row.costs.items()
        }
        ratios = sorted(
            (cost.seconds / row.costs[US].seconds, name) for name, cost in row.costs.items() if name != US
        )
        if not ratios:
            _print_cells([data, row.work, *shown[US], *[""] * 5])
        for place, (ratio, name) in enumerate(ratios):
            verdict = f"{row.target}x: {'met' if ratio >= (row.target or 0) and row.accurate else 'MISSED'}"
            ours = [""] * 4 if place else [data, row.work, *shown[US]]
            _print_cells(
                [*ours, name, *shown[name], f"{ratio:,.{1 if ratio >= 1 else 2}f}x", "" if place else verdict]
            )


def main() -> None:
    options, notes = _options(), []
    limit_threads(options.threads)
    if {"index", "router"} & set(options.work):
        os.environ["JAVA_HOME"] = in_subprocess(peers.java_home)
    _print_cells(COLUMNS)
    _print_cells(["---"] * len(COLUMNS))
    for name in options.only:
        with tempfile.TemporaryDirectory(prefix="askwho-benchmark-") as scratch:
            folder = Path(options.keep or scratch, f"{name}-{options.posts or 'all'}")
            bench = Bench(
                workload := Workload(name, folder, options.threads),
                options.folder / f"{name}.parquet",
                options.release,
            )
            notes.append(f"{name}: {in_subprocess(write_inputs, workload, options.folder, options.posts)}.")
            for work in options.work:
                if work != "xml":
                    _print_rows(name, getattr(bench, work)())
    if options.dump is None and "xml" in options.work:
        print("The rows for a dump were left out: give --dump Posts.xml.", file=sys.stderr)
    if options.dump and "xml" in options.work:
        _print_rows("dump, repeated", xml_rows(options.dump, options.megabytes))
    if options.install:
        _print_rows(options.install.name, install_rows(options.install))
    print(f"\nThreads for each side: {options.threads}.", *notes)


if __name__ == "__main__":
    main()
