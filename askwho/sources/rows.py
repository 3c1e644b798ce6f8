"""The types in which formats return what they have read.

Each row keeps its place, such as a line number, so that an error message can point to it.
"""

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
from askwho.sources.chunks import aligned
from askwho.sources.schema import GOLD_SCHEMA, LIMITS_SCHEMA, POSTS_SCHEMA, SIDE_SCHEMAS
from askwho.sources.summary import Summary

PLACE = "_place"
BATCH_ROWS = 50_000
HEADER_WITHIN_ROWS = 30
MAX_ROW_SIZE = 16 * 2**20
KNOWN_COLUMNS = frozenset(POSTS_SCHEMA).union(GOLD_SCHEMA, LIMITS_SCHEMA, *SIDE_SCHEMAS.values())

# A function that takes a header, and maps each column that we use to our name for it.
Naming: TypeAlias = Callable[[Sequence[str]], dict[str, str]]


@dataclass(frozen=True)
class Rows:
    """A table under our column names, whose values may not have their final types yet.

    Attributes:
        frame: The rows. Its `PLACE` column holds each row's number in the source.
        source: The name of the file or frame in messages.
        unit: What `PLACE` counts, such as "line" or "row".
        header: The source's own column names.
    """

    frame: pl.DataFrame
    source: str
    unit: str = "line"
    header: tuple[str, ...] = ()
    # Describes the place of a row number, where `source` and `unit` cannot, as for rows of several files.
    places: Callable[[int], str] | None = None

    @classmethod
    def numbered(cls, frame: pl.DataFrame, source: str, naming: Naming | None = None) -> "Rows":
        """Take the columns that we use from a frame, and number its rows from 1."""
        names = our_names(frame.columns, source, naming)
        ours = pl.DataFrame([frame[theirs].alias(name) for theirs, name in names.items()])
        return cls(aligned(ours.with_row_index(PLACE, 1)), source, "row", tuple(frame.columns))

    def with_frame(self, frame: pl.DataFrame) -> "Rows":
        """Return rows of the same source with another frame."""
        return replace(self, frame=aligned(frame))

    def number(self, index: int) -> int:
        """Return the line or row number that the row at `index` has in the source."""
        return self.frame[PLACE][index]

    def place(self, index: int) -> str:
        """Describe where the row at `index` came from, as in "posts.csv, line 7"."""
        return self.place_of(self.number(index))

    def place_of(self, number: int) -> str:
        return self.places(number) if self.places else f"{self.source}, {self.unit} {number}"

    def require(self, names: Sequence[str]) -> None:
        """Raise an `InputError` if any of these columns is missing."""
        if missing := [name for name in names if name not in self.frame.columns]:
            found = ", ".join(excerpt(name) for name in self.header[:12]) or "none"
            raise InputError(
                f"{self.source}: no column {', '.join(missing)} (found: {found}); "
                f"add it, or say which it is with --column {missing[0]}=NAME"
            )

    def refuse(self, bad: pl.Series, values: pl.Series, problem: str) -> None:
        """Raise an `InputError` that quotes the first value for which `bad` is true, if there is one."""
        if bad.any():
            index = bad.arg_true()[0]
            raise InputError(f"{self.place(index)}: {values.name} {excerpt(values[index])} {problem}")

    def without(self, bad: pl.Series, reason: str, summary: Summary) -> "Rows":
        """Return the rows for which `bad` is false, and count the others in the summary as skipped."""
        if not bad.any():
            return self
        summary.skip(reason, int(bad.sum()), self.place(bad.arg_true()[0]))
        return self.with_frame(self.frame.filter(~bad))


@dataclass(frozen=True)
class Export:
    """The posts and side tables that one source holds of one site.

    `accounts` names the issuer of author ids where several sites share one, as GitHub's repositories do.
    """

    posts: Rows
    side: dict[str, Rows] = field(default_factory=dict)
    site: str | None = None
    accounts: str | None = None
    # What to call a site without a name, should it have to be kept apart from others.
    label: str | None = None
    # What the ids of answers begin with, where answers and questions are numbered separately.
    answer_prefix: str = ""
    # Whether the format shows that these are all of the site's posts, up to the last one here.
    is_whole: bool = False
    # These are set when ids get their prefixes: the site's own, and those of the sites that are complete.
    prefix: str = ""
    whole_sites: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """A file, sheet or frame that has not been read yet.

    Attributes:
        read: Reads the table, given the function that maps its header to our column names.
        stem: Its name without an extension, which may say what it holds, as in "answers".
        folder: The folder or workbook that it lies in.
        label: What to call its site, should that need a name.
        given: Whether the user named it, so that it may not be skipped.
    """

    read: Callable[[Naming], Rows]
    stem: str
    folder: str
    label: str | None
    given: bool


def joined(parts: Sequence[Rows]) -> Rows:
    """Concatenate tables that have the same columns and types. Each row keeps its place."""
    if len(parts) == 1:
        return parts[0]
    sizes = [rows.number(-1) if rows.frame.height else 0 for rows in parts]
    starts = list(accumulate(sizes, initial=0))
    origins = [rows.with_frame(rows.frame.clear()) for rows in parts]

    def place(number: int) -> str:
        index = bisect_left(starts, number) - 1
        return origins[index].place_of(number - starts[index])

    frame = pl.concat(
        rows.frame.with_columns(pl.col(PLACE).cast(pl.Int64) + start)
        for rows, start in zip(parts, starts, strict=False)
    )
    return replace(parts[0], frame=aligned(frame), places=place)


def label_of(name: str) -> str:
    """Make a site name from a path: its last part that is not a generic word such as `posts`."""
    for part in reversed(PurePath(os.path.abspath(name)).parts[1:]):
        stem = re.sub(
            r"(?:\.(?:\w*sv|xml|\w*json\w?|xls\w|parquet|tar|t?[gx]z|bz2|zip|7z))+$", "", part.lower()
        )
        if not re.fullmatch(r"posts\w*|questions|answers|topics|replies|export|queryresults.*", stem):
            return re.sub(r"[^\w.]+", "-", stem)
    return "table"


def column_key(name: object) -> str:
    """Reduce a column name to lower-case letters and digits, so that `Parent ID` matches `parentId`."""
    return "".join(filter(str.isalnum, str(name))).lower()


_BY_KEY = {column_key(name): name for name in KNOWN_COLUMNS}


def our_name(name: object) -> str | None:
    """Return the column of ours that has this name, ignoring case and punctuation, or None."""
    return _BY_KEY.get(column_key(name))


def exact_names(header: Sequence[str]) -> dict[str, str]:
    """Map a header to our column names without using synonyms."""
    return {theirs: ours for theirs in header if (ours := our_name(theirs))}


def our_names(header: Iterable[Any], source: str, naming: Naming | None = None) -> dict[Any, str]:
    """Map each column that we use to our name for it, and refuse two columns with one meaning."""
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
    """Quote a value for a message, shortened if it is long."""
    text = "" if value is None else str(value)
    return repr(shortened(text, 60))


def one_line(error: BaseException) -> str:
    """Return the first line of an error's message."""
    return str(error).partition("\n")[0][:200] or type(error).__name__
