"""Turns users' files and frames into the posts table, so that no other package knows a file format.

`reader.read` is the entry point. `files` opens archives and containers such as CSV, `formats` maps each
platform's export to our columns, `tabular` does the same for any table, and `normalise` checks and merges the
results. The names below are imported on first use, because Polars is slow to import.
"""

from typing import TYPE_CHECKING

from askwho._util.lazy import lazy_names

if TYPE_CHECKING:
    from askwho.sources.dates import parse_moment
    from askwho.sources.reader import Source, read, read_questions
    from askwho.sources.schema import Posts, SideTables
    from askwho.sources.summary import Summary
    from askwho.sources.writer import write, write_table

__all__ = [
    "Posts",
    "SideTables",
    "Source",
    "Summary",
    "parse_moment",
    "read",
    "read_questions",
    "write",
    "write_table",
]

_HOMES = {
    "Posts": "schema",
    "SideTables": "schema",
    "Source": "reader",
    "Summary": "summary",
    "parse_moment": "dates",
    "read": "reader",
    "read_questions": "reader",
    "write": "writer",
    "write_table": "writer",
}
__getattr__ = lazy_names(__name__, _HOMES)
