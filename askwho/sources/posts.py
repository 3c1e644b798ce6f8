"""The posts table and its side tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any

import polars as pl

from askwho.sources.summary import Summary

Schema = Mapping[str, pl.DataType]

TEXT = pl.String()
COUNT = pl.Int64()
TIME = pl.Datetime("ms", "UTC")

POSTS_SCHEMA: Schema = {
    "id": TEXT,
    "parent_id": TEXT,
    "author": TEXT,
    "created_at": TIME,
    "title": TEXT,
    "body": TEXT,
    "tags": pl.List(TEXT),
    "author_name": TEXT,
    "url": TEXT,
    "score": COUNT,
    "accepted": pl.Boolean(),
    "views": COUNT,
    "comments": COUNT,
    "favorites": COUNT,
    "updated_at": TIME,
    "closed_at": TIME,
    "deleted_at": TIME,
}
SIDE_SCHEMAS: Mapping[str, Schema] = {
    "people": {
        "id": TEXT,
        "name": TEXT,
        "about": TEXT,
        "reputation": COUNT,
        "joined_at": TIME,
        "warnings": COUNT,
        "grade": COUNT,
        "device": TEXT,
    },
    "votes": {"post_id": TEXT, "kind": TEXT, "created_at": TIME},
    "comments": {"id": TEXT, "post_id": TEXT, "author": TEXT, "created_at": TIME, "body": TEXT},
    "friendships": {"person": TEXT, "friend": TEXT, "created_at": TIME},
    "sites": dict.fromkeys(("site", "accounts", "prefix", "people_prefix", "answer_prefix"), TEXT),
}
# What a row of a side table cannot do without.
SIDE_KEYS = {
    "people": ["id"],
    "votes": ["post_id", "kind", "created_at"],
    "comments": ["id", "post_id"],
    "friendships": ["person", "friend"],
    "sites": [],
}
LIMITS_SCHEMA: Schema = {
    "person": TEXT,
    "daily_cap": COUNT,
    "away_from": TIME,
    "away_until": TIME,
    "opt_out": pl.Boolean(),
    "muted_tags": pl.List(TEXT),
}
GOLD_SCHEMA: Schema = {"id": TEXT, "label": TEXT}
ID_COLUMNS = ("id", "parent_id", "post_id", "accepted_id", "thread", "author", "person", "friend")
PERSON_COLUMNS = ("author", "person", "friend")
REQUIRED_COLUMNS = ("id", "parent_id", "author", "created_at")


_EMPTY = {name: pl.DataFrame(schema=schema) for name, schema in SIDE_SCHEMAS.items()}


@dataclass(frozen=True, eq=False)
class SideTables:
    """What a source has beyond its posts. A table that the source lacks is empty."""

    people: pl.DataFrame = field(default_factory=_EMPTY["people"].clone)
    votes: pl.DataFrame = field(default_factory=_EMPTY["votes"].clone)
    comments: pl.DataFrame = field(default_factory=_EMPTY["comments"].clone)
    friendships: pl.DataFrame = field(default_factory=_EMPTY["friendships"].clone)
    sites: pl.DataFrame = field(default_factory=_EMPTY["sites"].clone)

    def filled(self) -> dict[str, pl.DataFrame]:
        """The tables that have rows, by name."""
        return {name: table for name, table in vars(self).items() if table.height}


class Posts(pl.DataFrame):
    """The posts table, as `read` returns it: every column, unique ids, in time order.

    It is a Polars frame. Filtering, slicing, sorting and `with_columns` keep `side`, and `read` checks
    the result again.
    """

    side = SideTables()
    summary = Summary()
    _checked_keys: list[pl.Series] | None = None

    @classmethod
    def wrap(cls, frame: pl.DataFrame, side: SideTables, summary: Summary, checked: bool = False) -> "Posts":
        posts = cls(frame)
        posts.side, posts.summary = side, summary
        if checked:
            posts._checked_keys = [frame[name] for name in REQUIRED_COLUMNS]
        return posts

    def is_checked(self) -> bool:
        """Whether this is still what `read` returned. Keys are compared, as frames can change in place."""
        return (
            self._checked_keys is not None
            and list(self.schema.items()) == list(POSTS_SCHEMA.items())
            and all(self[keys.name].equals(keys) for keys in self._checked_keys)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Posts.wrap, (pl.DataFrame(self), self.side, self.summary, self.is_checked())


def _keeping_side_tables(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def derive(posts: Posts, *args: Any, **kwargs: Any) -> Any:
        result = method(pl.DataFrame(posts), *args, **kwargs)
        if isinstance(result, pl.DataFrame) and set(POSTS_SCHEMA) <= set(result.columns):
            return Posts.wrap(result, posts.side, replace(posts.summary, whole_sites=[]))
        return result

    return derive


for _name in (
    "filter",
    "remove",
    "head",
    "tail",
    "slice",
    "sample",
    "sort",
    "with_columns",
    "clone",
    "__getitem__",
):
    setattr(Posts, _name, _keeping_side_tables(getattr(pl.DataFrame, _name)))
