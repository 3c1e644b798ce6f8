"""One post, read as `read` would. Most need no mending, and are spared its milliseconds."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from askwho.errors import InputError
from askwho.sources.normalise.bots import is_bot
from askwho.sources.reader import read
from askwho.sources.schema import COUNT, ID_COLUMNS, POSTS_SCHEMA, TEXT, TIME

_ISO_TIME = re.compile(r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:Z|[+-]\d\d:[0-5]\d)?", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_post(given: Mapping[str, Any]) -> dict[str, Any]:
    """With every column of the posts table."""
    try:
        row = {name: _as_it_is(name, given.get(name)) for name in POSTS_SCHEMA}
        names = filter(None, (row["author"], row["author_name"]))
        by_bot = any(is_bot(name.rpartition(":")[2]) for name in names)
        if row["created_at"] and row["id"] not in (None, row["parent_id"]) and not by_bot:
            return row
    except ValueError:
        pass
    posts = read(dict.fromkeys(("parent_id", "author")) | dict(given))
    if posts.is_empty():
        raise InputError("not a post: it needs an id and a created_at")
    return posts.row(0, named=True)


def _is_text(value: Any, trimmed: bool) -> bool:
    is_whole = isinstance(value, str) and value != "" and not _SURROGATE.search(value)
    return is_whole and (not trimmed or value == value.strip())


def _as_it_is(name: str, value: Any) -> Any:
    """Raises ValueError for anything that is not already written as the table holds it."""
    kind = POSTS_SCHEMA[name]
    if value is None:
        return None
    if kind == TIME and isinstance(value, str) and _ISO_TIME.fullmatch(value):
        moment = datetime.fromisoformat(value)
        moment = moment.replace(microsecond=moment.microsecond // 1000 * 1000, tzinfo=moment.tzinfo or UTC)
        return moment.astimezone(UTC)
    if (
        (kind == TEXT and _is_text(value, name in ID_COLUMNS))
        or (kind == COUNT and type(value) is int and abs(value) < 2**63)
        or (name == "accepted" and isinstance(value, bool))
        or (
            name == "tags" and isinstance(value, list) and value and all(_is_text(tag, True) for tag in value)
        )
    ):
        return value
    raise ValueError(name)
