"""Times each feature through each interface, and each reader, on a small community and a large one.

    python scripts/benchmark/features.py SMALL LARGE [--release DIR] [--rows ROW...] [--export PATH]...

It prints Markdown tables of wall times. A command's time includes the start of Python, and the library's
leaves out imports. The readers get each community's posts, written in each platform's format.
"""

import argparse
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

# The forum that `sync` pulls from is the tests' own.
sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))

from export_writers import WRITERS, threads_of
from feature_rows import FEATURES, Community, seconds_of, typical

import askwho

INTERFACES = ("command", "library", "service")
ROWS = (*FEATURES, *WRITERS)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("sources", type=Path, nargs=2, metavar="SOURCE", help="any export of a small, then a large community")
    add("--release", type=Path, metavar="DIR", help="a checkout of commit afc314f, for the migration row")
    add("--rows", nargs="+", choices=ROWS, default=ROWS, metavar="ROW", help=f"of {', '.join(ROWS)}")
    add("--through", nargs="+", choices=INTERFACES, default=INTERFACES, help="the interfaces (default: all)")
    add("--export", type=Path, action="append", default=[], metavar="PATH", help="time reading this too")
    add("--posts", type=int, default=10_000, metavar="N", help="the most posts for a reader (default: 10000)")
    add("--keep", type=Path, metavar="DIR", help="keep the indexes and exports here, and reuse them")
    options = parser.parse_args()
    for path in filter(
        None, [*options.sources, *options.export, options.release and options.release / "askwho"]
    ):
        if not path.exists():
            parser.error(f"{path}: no such file or folder")
    if "migration" in options.rows and options.release is None:
        print("The migration row is left out: give --release DIR.", file=sys.stderr)
        options.rows = [name for name in options.rows if name != "migration"]
    return options


def _print_cells(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _print_header(columns: Sequence[str]) -> None:
    print()
    _print_cells(columns)
    _print_cells(["---", *["---:"] * (len(columns) - 1)])


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "not timed"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


def _print_features(names: Sequence[str], interfaces: Sequence[str], sites: Sequence[Community]) -> None:
    _print_header(["feature", *(f"{each}, {size}" for each in interfaces for size in ("small", "large"))])
    for feature in map(FEATURES.__getitem__, names):
        measures = [getattr(feature, each) for each in interfaces]
        times = (_duration(measure(site)) if measure else "" for measure in measures for site in sites)
        _print_cells([feature.title, *times])


def _export(site: Community, name: str, most: int) -> Path:
    """Return the community's first posts in a format. A link to them marks the export as complete."""
    if not (link := site.folder / f"{name}-{most}.done").exists():
        (folder := link.with_suffix("")).mkdir(exist_ok=True)
        link.symlink_to(WRITERS[name](threads_of(site.posts, most), folder).resolve())
    return link.resolve()


def _reading(path: Path, as_documents: bool = False) -> list[str]:
    """Time reading an export. Returns the cells for its posts, its size on disk, the time and the rates."""
    counts = []

    def read() -> None:
        counts.append(len(askwho.read(documents=path).side.documents if as_documents else askwho.read(path)))

    seconds = typical(lambda: seconds_of(read))
    megabytes = sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6
    rates = [f"{megabytes / seconds:,.1f}", f"{counts[0] / seconds:,.0f}"]
    return [f"{counts[0]:,}", f"{megabytes:,.1f}", _duration(seconds), *rates]


def main() -> None:
    options, reading = _options(), ["posts", "MB", "time", "MB/s", "posts/s"]
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(TemporaryDirectory(prefix="askwho-features-")))
        sites = [Community(each, folder / each.name, options.release, stack) for each in options.sources]
        for size, site in zip(("Small", "Large"), sites, strict=True):
            print(f"{size}: {site.folder.name}, {len(site.posts):,} posts.")
        if names := [name for name in FEATURES if name in options.rows]:
            # Whatever numba has to compile or load, it does here.
            askwho.Router.fit(sites[0].posts).warm_up()
            _print_features(names, options.through, sites)
        if names := [name for name in WRITERS if name in options.rows]:
            _print_header(["reader", "small: time", *(f"large: {column}" for column in reading)])
            for name in names:
                small, large = (_reading(_export(site, name, options.posts), name == "git") for site in sites)
                _print_cells([name, small[reading.index("time")], *large])
    if options.export:
        _print_header(["export", *reading])
        for path in options.export:
            _print_cells([path.name, *_reading(path)])
    print(f"\n{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
