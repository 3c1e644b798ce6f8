"""What a format hands over: rows that know where they came from, so that messages can name the place."""

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import PurePath
from typing import Any, TypeAlias

import polars as pl

from askwho._util.text import shortened
from askwho.errors import InputError
from askwho.sources.schema import GOLD_SCHEMA, LIMITS_SCHEMA, POSTS_SCHEMA, SIDE_SCHEMAS
from askwho.sources.summary import Summary

PLACE = "_place"
BATCH_ROWS = 50_000
HEADER_WITHIN_ROWS = 30
MAX_ROW_SIZE = 16 * 2**20
KNOWN_COLUMNS = frozenset(POSTS_SCHEMA).union(GOLD_SCHEMA, LIMITS_SCHEMA, *SIDE_SCHEMAS.values())

# From a header to our name for each column that we use.
Naming: TypeAlias = Callable[[Sequence[str]], dict[str, str]]


@dataclass(frozen=True)
class Rows:
    """A frame with our column names, of any types, and a `PLACE` column that counts `unit`s of `source`."""

    frame: pl.DataFrame
    source: str
    unit: str = "line"
    header: tuple[str, ...] = ()
    # Words the place, where rows come from several files.
    places: Callable[[int], str] | None = None

    @classmethod
    def numbered(cls, frame: pl.DataFrame, source: str, naming: Naming | None = None) -> "Rows":
        names = our_names(frame.columns, source, naming)
        ours = pl.DataFrame([frame[theirs].alias(name) for theirs, name in names.items()])
        return cls(ours.with_row_index(PLACE, 1), source, "row", tuple(frame.columns))

    def holding(self, frame: pl.DataFrame) -> "Rows":
        return replace(self, frame=frame)

    def number(self, index: int) -> int:
        return self.frame[PLACE][index]

    def place(self, index: int) -> str:
        return self.place_of(self.number(index))

    def place_of(self, number: int) -> str:
        return self.places(number) if self.places else f"{self.source}, {self.unit} {number}"

    def require(self, names: Sequence[str]) -> None:
        if missing := [name for name in names if name not in self.frame.columns]:
            found = ", ".join(excerpt(name) for name in self.header[:12]) or "none"
            raise InputError(
                f"{self.source}: no column {', '.join(missing)} (found: {found}); "
                f"add it, or say which it is with --column {missing[0]}=NAME"
            )

    def refuse(self, bad: pl.Series, values: pl.Series, problem: str) -> None:
        """Raise for the first bad value, if there is one."""
        if bad.any():
            index = bad.arg_true()[0]
            raise InputError(f"{self.place(index)}: {values.name} {excerpt(values[index])} {problem}")

    def without(self, bad: pl.Series, reason: str, summary: Summary) -> "Rows":
        if not bad.any():
            return self
        summary.skip(reason, int(bad.sum()), self.place(bad.arg_true()[0]))
        return self.holding(self.frame.filter(~bad))


@dataclass(frozen=True)
class Export:
    """What a source holds of one site. Author ids are issued by `accounts`, or else by the site itself."""

    posts: Rows
    side: dict[str, Rows] = field(default_factory=dict)
    site: str | None = None
    accounts: str | None = None
    # What to call a site without a name, should it have to be kept apart from others.
    label: str | None = None
    answer_prefix: str = ""
    # Whether the format shows that these are all of the site's posts, up to the last one here.
    is_whole: bool = False
    # Once ids have their prefixes: that of the site, and those of the sites that are whole here.
    prefix: str = ""
    whole_sites: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """A file, sheet or frame, not yet read. `stem` is its own name, which may tell what it holds."""

    read: Callable[[Naming], Rows]
    stem: str
    folder: str
    label: str | None
    given: bool


def joined(parts: Sequence[Rows]) -> Rows:
    """Rows of the same columns and types, which keep their places."""
    if len(parts) == 1:
        return parts[0]
    sizes = [rows.number(-1) if rows.frame.height else 0 for rows in parts]
    starts = list(accumulate(sizes, initial=0))
    origins = [rows.holding(rows.frame.clear()) for rows in parts]

    def place(number: int) -> str:
        index = bisect_left(starts, number) - 1
        return origins[index].place_of(number - starts[index])

    frame = pl.concat(
        rows.frame.with_columns(pl.col(PLACE).cast(pl.Int64) + start)
        for rows, start in zip(parts, starts, strict=False)
    )
    return replace(parts[0], frame=frame, places=place)


def label_of(name: str) -> str:
    """The last part of a path that says more than `posts` or `export`."""
    for part in reversed(PurePath(os.path.abspath(name)).parts[1:]):
        stem = re.sub(
            r"(?:\.(?:\w*sv|xml|\w*json\w?|xls\w|parquet|tar|t?[gx]z|bz2|zip|7z))+$", "", part.lower()
        )
        if not re.fullmatch(r"posts\w*|questions|answers|topics|replies|export|queryresults.*", stem):
            return re.sub(r"[^\w.]+", "-", stem)
    return "table"


def column_key(name: object) -> str:
    """`Parent ID`, `parentId` and `parent-id` are one name."""
    return "".join(filter(str.isalnum, str(name))).lower()


_BY_KEY = {column_key(name): name for name in KNOWN_COLUMNS}


def our_name(name: object) -> str | None:
    return _BY_KEY.get(column_key(name))


def exact_names(header: Sequence[str]) -> dict[str, str]:
    return {theirs: ours for theirs in header if (ours := our_name(theirs))}


def our_names(header: Iterable[Any], source: str, naming: Naming | None = None) -> dict[Any, str]:
    """Our name for each column that we use."""
    header = list(header)
    names = (naming or exact_names)(list(map(str, header)))
    theirs_by_ours: dict[str, Any] = {}
    for theirs in header:
        if ours := names.get(str(theirs)):
            if ours in theirs_by_ours:
                raise InputError(
                    f"{source}: columns {theirs_by_ours[ours]!r} and {theirs!r} both mean {ours}; remove one"
                )
            theirs_by_ours[ours] = theirs
    return {theirs: ours for ours, theirs in theirs_by_ours.items()}


def excerpt(value: object) -> str:
    text = "" if value is None else str(value)
    return repr(shortened(text, 60))


def one_line(error: BaseException) -> str:
    return str(error).partition("\n")[0][:200] or type(error).__name__
