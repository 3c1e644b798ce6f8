"""Between one row of the posts table, as a dict, and the store's row."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson

from askwho.store.schema import Post, milliseconds

_TIMES = ("created_at", "updated_at", "closed_at", "deleted_at")
_COLUMNS = Post._fields[: Post._fields.index("word_counts")]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def latest_believable_time(now: float) -> int:
    """A sender's clock or time zone may be off by up to a day. Later dates are mistakes."""
    return milliseconds(now + timedelta(days=1).total_seconds())


def post_of(row: Mapping[str, Any]) -> Post:
    """The store's row for a checked row of the posts table."""
    values = {name: row[name] for name in _COLUMNS}
    values |= {name: milliseconds(row[name].timestamp()) for name in _TIMES if row[name] is not None}
    values["tags"] = orjson.dumps(row["tags"]).decode() if row["tags"] else None
    values["accepted"] = None if row["accepted"] is None else int(row["accepted"])
    return Post(**values)


def iso_time(time: int) -> str:
    """One of the store's times in ISO 8601, such as `2024-01-31T09:30:00Z`."""
    timestamp = _EPOCH + timedelta(milliseconds=time)
    return timestamp.isoformat(timespec="milliseconds" if time % 1000 else "seconds").replace("+00:00", "Z")


def json_of(post: Post) -> dict[str, Any]:
    """A post as a row of the posts table, in JSON's types."""
    row = dict(zip(_COLUMNS, post, strict=False))
    row |= {name: iso_time(row[name]) for name in _TIMES if row[name] is not None}  # type: ignore[arg-type]
    row["tags"] = post.tags and orjson.loads(post.tags)
    row["accepted"] = None if post.accepted is None else bool(post.accepted)
    return row
