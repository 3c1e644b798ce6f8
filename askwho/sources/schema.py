"""The columns and types of the posts table and its side tables, and the `Posts` frame that holds them."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import wraps
from inspect import isfunction
from typing import Any, TypeVar

import polars as pl
from polars.dataframe.group_by import DynamicGroupBy, GroupBy, RollingGroupBy
from polars.lazyframe.group_by import LazyGroupBy

from askwho.sources.chunks import drain
from askwho.sources.summary import Summary

Class = TypeVar("Class")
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
    "documents": {
        name: POSTS_SCHEMA[name]
        for name in ("id", "author", "created_at", "title", "body", "tags", "url", "author_name")
    },
    # Questions that are indexed but must not be routed. A null reason lifts a hold.
    "holds": {"id": TEXT, "reason": TEXT},
    # Accounts with one `merge_id` are one person. An account that is `kept_apart` is never joined unasked.
    "merges": {"person": TEXT, "merge_id": TEXT, "is_main_id": pl.Boolean(), "kept_apart": pl.Boolean()},
    "sites": dict.fromkeys(("site", "accounts", "prefix", "people_prefix", "answer_prefix"), TEXT),
}
# The columns that every row of a side table must have.
SIDE_KEYS = {
    "people": ["id"],
    "votes": ["post_id", "kind", "created_at"],
    "comments": ["id", "post_id"],
    "friendships": ["person", "friend"],
    "documents": ["id", "author"],
    "holds": ["id"],
    "merges": ["person"],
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
ROSTER_SCHEMA: Schema = {"person": TEXT, "name": TEXT, "topics": pl.List(TEXT), "teams": pl.List(TEXT)}
GOLD_SCHEMA: Schema = {"id": TEXT, "label": TEXT}
ID_COLUMNS = ("id", "parent_id", "post_id", "accepted_id", "reply_id", "thread", "author", "person", "friend")
PERSON_COLUMNS = ("author", "person", "friend")
REQUIRED_COLUMNS = ("id", "parent_id", "author", "created_at")


_EMPTY = {name: pl.DataFrame(schema=schema) for name, schema in SIDE_SCHEMAS.items()}


@dataclass(frozen=True, eq=False)
class SideTables:
    """The tables that a source has besides its posts. A table that the source lacks is empty."""

    people: pl.DataFrame = field(default_factory=_EMPTY["people"].clone)
    votes: pl.DataFrame = field(default_factory=_EMPTY["votes"].clone)
    comments: pl.DataFrame = field(default_factory=_EMPTY["comments"].clone)
    friendships: pl.DataFrame = field(default_factory=_EMPTY["friendships"].clone)
    documents: pl.DataFrame = field(default_factory=_EMPTY["documents"].clone)
    holds: pl.DataFrame = field(default_factory=_EMPTY["holds"].clone)
    merges: pl.DataFrame = field(default_factory=_EMPTY["merges"].clone)
    sites: pl.DataFrame = field(default_factory=_EMPTY["sites"].clone)

    def filled(self) -> dict[str, pl.DataFrame]:
        """Return the tables that have rows, by name."""
        return {name: table for name, table in vars(self).items() if table.height}


def _keeping_side_tables(cls: type[Class]) -> type[Class]:
    """Make every method that a class inherits from Polars hand `side` and `summary` on to its result."""

    def keeping(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def derive(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return _derived(method(self, *args, **kwargs), self)

        return derive

    for name, method in vars(cls.__bases__[0]).items():
        if isfunction(method) and (name == "__getitem__" or not name.startswith("_")):
            setattr(cls, name, keeping(method))
    return cls


@_keeping_side_tables
class Posts(pl.DataFrame):
    """The posts table, as `read` returns it: every column, unique ids, in time order.

    It is a Polars frame. Any of its methods whose result has the required columns keeps `side`, and `read`
    checks that result again.
    """

    side = SideTables()
    summary = Summary()
    _checked_keys: list[pl.Series] | None = None

    @classmethod
    def wrap(cls, frame: pl.DataFrame, side: SideTables, summary: Summary, checked: bool = False) -> "Posts":
        """Attach side tables and a summary to a frame. `checked` says that `read` has validated it."""
        posts = cls(frame)
        posts.side, posts.summary = side, summary
        if checked:
            posts._checked_keys = [frame[name] for name in REQUIRED_COLUMNS]
        return posts

    def is_checked(self) -> bool:
        """Return whether the schema and the required columns are still as `read` returned them.

        The columns are compared, because a frame can be changed in place.
        """
        return (
            self._checked_keys is not None
            and list(self.schema.items()) == list(POSTS_SCHEMA.items())
            and all(self[keys.name].equals(keys) for keys in self._checked_keys)
        )

    def drain(self, rows: int) -> Iterator[pl.DataFrame]:
        """Yield the posts in slices of so many rows, and free their memory along the way.

        This table is left without columns, but keeps `side` and `summary`. Text is freed early only if the
        source was in time order and was read in several chunks, and if no other frame refers to it.
        """
        self._checked_keys = None
        return drain(self, rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return Posts.wrap, (pl.DataFrame(self), self.side, self.summary, self.is_checked())


@_keeping_side_tables
class _LazyPosts(pl.LazyFrame):
    """A query on posts, which carries their side tables to `collect`."""


# For each kind of grouping, a subclass that carries the side tables to its results.
_GROUPINGS: dict[type, type] = {
    base: _keeping_side_tables(type(base.__name__, (base,), {}))
    for base in (GroupBy, LazyGroupBy, RollingGroupBy, DynamicGroupBy)
}


def _derived(result: Any, origin: Any) -> Any:
    """Attach the side tables of `origin` to a method's result, if that holds posts or may lead to them."""
    if "side" not in vars(origin):  # Polars made it, as a step within a method.
        return result
    if isinstance(result, list) and result and isinstance(result[0], pl.DataFrame):
        return [_derived(part, origin) for part in result]
    if isinstance(result, dict) and isinstance(next(iter(result.values()), None), pl.DataFrame):
        return {key: _derived(part, origin) for key, part in result.items()}
    if not isinstance(result, (pl.DataFrame, pl.LazyFrame, *_GROUPINGS)) or "side" in vars(result):
        return result
    # Rows may have been left out, so no site is known to be whole.
    summary = replace(origin.summary, whole_sites=[])
    if isinstance(result, pl.DataFrame):
        if set(REQUIRED_COLUMNS) <= set(result.columns):
            return Posts.wrap(result, origin.side, summary)
        return pl.DataFrame(result) if isinstance(result, Posts) else result
    # Polars has no public constructor that makes a subclass of these from an instance.
    carrier: Any = pl.LazyFrame.clone(result) if isinstance(result, pl.LazyFrame) else copy(result)
    carrier.__class__ = _GROUPINGS.get(type(result), _LazyPosts)
    carrier.side, carrier.summary = origin.side, summary
    return carrier
