"""A Stack Exchange data dump: Posts.xml and the tables beside it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

import polars as pl

from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.files.xml_file import read_batches
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export, Rows, label_of
from askwho.sources.schema import SIDE_SCHEMAS
from askwho.sources.summary import Summary
from askwho.sources.tabular import stackexchange
from askwho.sources.tabular.coerce import typed

DESCRIPTION = "a Stack Exchange dump"

_TABLE_BY_FILE = {
    "posts.xml": "posts",
    "postswithdeleted.xml": "posts",
    "users.xml": "people",
    "votes.xml": "votes",
    "comments.xml": "comments",
}
# Stack Overflow has an archive for each table: stackoverflow.com-Posts.7z and so on.
_TABLE_ARCHIVE = re.compile(r"-(?:Posts|Users|Votes|Comments|PostHistory)\.7z$")


def is_unused(name: str) -> bool:
    """Return whether `read` has no use for this table. Such tables are large, and are not unpacked."""
    return PurePath(name).name.lower() in ("posthistory.xml", "postlinks.xml", "badges.xml", "tags.xml")


def companions(path: Path, tables: Iterable[str] = ("users", "votes", "comments")) -> list[Path]:
    """Return the files of a dump's other tables, in XML or CSV, that lie beside its posts."""
    match = re.fullmatch(
        r"(?i:()posts(?:withdeleted)?(\.xml.*))|()Posts(\.csv.*)|(.+-)Posts(\.7z)", path.name
    )
    if not match:
        return []
    before, after = (part for part in match.groups() if part is not None)
    names = {f"{before}{table}{after}".lower() for table in tables}
    return sorted(other for other in path.parent.iterdir() if other.name.lower() in names)


def holds_posts(file: File) -> bool:
    """Return whether a file has the name of a dump's table of posts."""
    return _TABLE_BY_FILE.get(file.basename) == "posts"


def dump_of(file: File) -> str:
    """Return a name that the tables of one dump share."""
    return _TABLE_ARCHIVE.sub("", file.folder)


def claims(file: File) -> bool:
    if file.suffix != ".xml":
        return False
    head = file.head().replace(b"\0", b"").lower()
    return file.basename in _TABLE_BY_FILE or b"posttypeid" in head or (file.given and b"<row" in head)


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    dumps: dict[str, dict[str, File]] = {}
    for file in sorted(files, key=lambda file: file.basename):
        # Under another name it may not belong with its neighbours.
        dump = dump_of(file) if file.basename in _TABLE_BY_FILE else file.name
        tables, table = dumps.setdefault(dump, {}), _TABLE_BY_FILE.get(file.basename, "posts")
        if table in tables:
            summary.skip("files that a fuller one replaces", 1, tables[table].name)
        tables[table] = file
    order = {file: number for number, file in enumerate(files)}
    return [
        _export(tables, summary)
        for tables in sorted(dumps.values(), key=lambda t: min(map(order.__getitem__, t.values())))
    ]


def _export(files: dict[str, File], summary: Summary) -> Export:
    if "posts" not in files:
        table, file = next(iter(files.items()))
        raise InputError(
            f"{file.name}: holds {table}, not posts; give Posts.xml, and this is read along with it"
        )
    file = files.pop("posts")
    site = stackexchange.site_in(file.name)
    posts = _joined(post_batches(file, site, summary))
    side = {
        table: _joined(
            typed(stackexchange.side(table, rows), SIDE_SCHEMAS[table]) for rows in _batches(table, other)
        )
        for table, other in files.items()
    }
    return Export(
        stackexchange.with_accepted(posts), side, site, label=label_of(file.name), is_whole="people" in side
    )


def post_batches(file: File, site: str | None, summary: Summary) -> Iterator[Rows]:
    """Yield the questions and answers of Posts.xml in batches, with our columns and types."""
    return (stackexchange.posts(with_tag_lists(rows), site, summary) for rows in _batches("posts", file))


def with_tag_lists(rows: Rows) -> Rows:
    """Split the tags, which are written <one><two> in older dumps and |one|two| in newer ones."""
    return rows.with_frame(rows.frame.with_columns(pl.col("tags").str.extract_all(r"[^<>|]+")))


def _batches(table: str, file: File) -> Iterator[Rows]:
    return (
        Rows(frame, file.name) for frame in read_batches(file.path, file.name, stackexchange.COLUMNS[table])
    )


def _joined(batches: Iterable[Rows]) -> Rows:
    parts = list(batches)
    return parts[0].with_frame(pl.concat(rows.frame for rows in parts))
