"""Users' files and frames, turned into the posts table. Names load on first use: polars is slow to import."""

from typing import TYPE_CHECKING

from askwho.sources.lazy import lazy_names

if TYPE_CHECKING:
    from askwho.sources.moments import parse_moment
    from askwho.sources.posts import Posts, SideTables
    from askwho.sources.reading import Source, read, read_questions
    from askwho.sources.summary import Summary
    from askwho.sources.writing import write, write_table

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
    "Posts": "posts",
    "SideTables": "posts",
    "Source": "reading",
    "Summary": "summary",
    "parse_moment": "moments",
    "read": "reading",
    "read_questions": "reading",
    "write": "writing",
    "write_table": "writing",
}
__getattr__ = lazy_names(__name__, _HOMES)
