"""Between the posts table, with its side tables, and the store's rows."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat

import orjson
import polars as pl

from askwho._util.progress import logger
from askwho.sources.normalise.site_ids import Site, sites_table
from askwho.sources.schema import POSTS_SCHEMA, SIDE_SCHEMAS, TIME, Posts, Schema, SideTables
from askwho.sources.summary import Summary
from askwho.store.facts import ROWS_PER_QUERY, Facts
from askwho.store.ingest import Incoming
from askwho.store.rows import latest_believable_time
from askwho.store.schema import (
    COMMENTS,
    DOCUMENTS,
    FRIENDSHIPS,
    HOLDS,
    ID_SEPARATOR,
    NAMES,
    PEOPLE,
    POSTS,
    VOTES,
    Row,
    Table,
    milliseconds,
)

_SAMPLE_SIZE = 1000
_HELD_SCHEMA = {name: POSTS_SCHEMA[name] for name in ("id", "parent_id", "created_at", "author", "title")}
_SIDE_TABLES = (PEOPLE, COMMENTS, VOTES, FRIENDSHIPS, HOLDS)


def rows_of(table: Table, frame: pl.DataFrame) -> Iterator[Row]:
    """The rows of a frame whose columns are the first ones of a table."""
    return chain.from_iterable(map(partial(_rows_of_slice, table), frame.iter_slices(ROWS_PER_QUERY)))


def _rows_of_slice(table: Table, frame: pl.DataFrame) -> Iterator[Row]:
    numbers = frame.with_columns(pl.col(pl.Datetime).dt.epoch("ms"), pl.col(pl.Boolean).cast(pl.Int8))
    columns = {name: numbers[name].to_list() for name in table.columns[: frame.width]}
    if "tags" in columns:
        columns["tags"] = [orjson.dumps(tags).decode() if tags else None for tags in columns["tags"]]
    defaults = (repeat(table.row._field_defaults[name]) for name in table.columns[frame.width :])
    return table.rows_from(zip(*columns.values(), *defaults, strict=False))


def tables_of(posts: Posts, named: Collection[str] = ()) -> dict[Table, Iterator[Row]]:
    """The rows of the posts and of their side tables. Documents do not rename the people in `named`."""
    frames, side = {POSTS: pl.DataFrame(posts), COMMENTS: posts.side.comments}, posts.side
    documents = side.documents.filter(~pl.col("author").is_in(list(named)))
    names = pl.concat(
        [
            *(each.select(id="author", name="author_name") for each in (documents, frames[POSTS])),
            side.people.select("id", "name"),
        ]
    )
    frames[NAMES] = names.drop_nulls().unique("id", keep="last", maintain_order=True)
    frames[PEOPLE], frames[HOLDS] = side.people, side.holds
    if len(side.votes):
        vote = "post_id", "kind", pl.col("created_at").dt.epoch("ms")
        nth = pl.int_range(pl.len()).over("post_id", "kind", "created_at")
        frames[VOTES] = side.votes.with_columns(id=pl.format("{} {} {} {}", *vote, nth))
    if len(side.friendships):
        frames[FRIENDSHIPS] = side.friendships.with_columns(
            id=pl.concat_str("person", "friend", separator=ID_SEPARATOR)
        )
    if len(side.documents):
        frames[DOCUMENTS] = side.documents.with_columns(
            id=pl.concat_str("id", "author", separator=ID_SEPARATOR), document_id="id"
        )
    return {table: rows_of(table, frame) for table, frame in frames.items()}


def without_future_dates(posts: Posts) -> Posts:
    """Leave out what is dated in the future, with a note, and bring later edit times back to the present.

    One such date would make every other post look old, or one version of a post win for ever.
    """
    now = time.time()
    limit, present = (pl.lit(limit).cast(TIME) for limit in (latest_believable_time(now), milliseconds(now)))
    is_future = (pl.col("created_at") > limit).fill_null(False)
    events = pl.col("updated_at", "closed_at", "deleted_at")
    side = posts.side.filled()
    dated = {name: table for name, table in side.items() if "created_at" in table.columns}
    has_future = pl.any_horizontal(pl.col(pl.Datetime) > limit).any()
    if not any(table.select(has_future).item() for table in (posts, *dated.values())):
        return posts
    for noun, table in ("post", posts), ("document", posts.side.documents):
        if len(future := table.filter(is_future).unique("id", maintain_order=True)):
            logger.info(
                "Left out %s dated in the future (first: id %r, %s); "
                "correct the date and run `askwho update`.",
                f"1 {noun}" if len(future) == 1 else f"{len(future):,} {noun}s",
                future["id"][0],
                future["created_at"][0].date(),
            )
    frame = posts.filter(~is_future).with_columns(
        pl.when(events > limit).then(present).otherwise(events).name.keep()
    )
    side |= {name: table.filter(~is_future) for name, table in dated.items()}
    return Posts.wrap(frame, SideTables(**side), posts.summary, checked=True)


def incoming_of(posts: Posts, sites: Sequence[Site] = (), named: Collection[str] = ()) -> Incoming:
    """A checked posts table as the store takes it in.

    `sites` are all those of the folder, and `named` is as for `tables_of`.
    """
    if posts.is_empty():
        return Incoming(tables_of(posts, named) if len(posts.side.documents) or len(posts.side.holds) else {})
    first, last = (milliseconds(posts["created_at"][end].timestamp()) for end in (0, -1))
    sample = list(rows_of(POSTS, pl.DataFrame(posts).gather_every(len(posts) // _SAMPLE_SIZE + 1)))
    whole_sites = {
        prefix: tuple(site.prefix for site in sites if site.prefix not in ("", prefix))
        for prefix in posts.summary.whole_sites
    }
    return Incoming(tables_of(posts, named), first, last, sample, whole_sites)


def _frame_of(rows: Iterator[Row], table: Table, schema: Schema) -> pl.DataFrame:
    parts = [pl.DataFrame(schema=schema)]
    while part := list(islice(rows, ROWS_PER_QUERY)):
        columns = dict(zip(table.columns, zip(*part, strict=True), strict=True))
        parts.append(pl.DataFrame([_series(name, columns[name], kind) for name, kind in schema.items()]))
    return pl.concat(parts)


def _series(name: str, values: Sequence[object], kind: pl.DataType) -> pl.Series:
    if kind == pl.List:
        return pl.Series(name, values, pl.String).str.json_decode(kind)
    return pl.Series(name, values, pl.String if kind == pl.String else pl.Int64).cast(kind)


def posts_in_passing(facts: Facts) -> Posts:
    """The posts and their side tables, without documents, read in short transactions that hold up no writer.

    A row that is written meanwhile may be missed, or given in either version.
    """

    def current(table: Table, schema: Schema) -> pl.DataFrame:
        frame = _frame_of(facts.current_rows(table), table, schema)
        return frame.unique("id", keep="last", maintain_order=True) if "id" in schema else frame

    posts = current(POSTS, POSTS_SCHEMA).sort("created_at", maintain_order=True)
    side = {each.name: current(each, SIDE_SCHEMAS[each.name]) for each in _SIDE_TABLES}
    return Posts.wrap(posts, SideTables(**side, **_sites_in(facts)), Summary())


def posts_and_documents(facts: Facts) -> Posts:
    """As `posts_in_passing`, with the documents too."""
    posts = posts_in_passing(facts)
    documents = (row._replace(id=row.document_id) for row in facts.current_rows(DOCUMENTS))
    side = replace(posts.side, documents=_frame_of(documents, DOCUMENTS, SIDE_SCHEMAS[DOCUMENTS.name]))
    return Posts.wrap(posts, side, Summary())


def posts_in(facts: Facts, name: str) -> Posts:
    """Everything that the facts hold, as a posts table. Deleted posts are in it, without their text."""
    facts.database.check_integrity()
    with facts.database.transaction(writing=False):
        posts = posts_and_documents(facts)
        if without_text := facts.database.value("SELECT count(*) FROM posts WHERE word_counts NOT NULL"):
            logger.info(
                "%s: %s posts came from an index of the first release, which kept no bodies; "
                "`askwho update` with an export fills them in.",
                name,
                f"{without_text:,}",
            )
    return Posts.wrap(posts, posts.side, Summary(sources=[name]), checked=True)


def sample_of(facts: Facts) -> Posts:
    """Some of the posts in a store, evenly spread, with its sites."""
    rows = facts.scan(POSTS, "absent = 0 AND change % ? = 0", facts.last_change // (10 * _SAMPLE_SIZE) + 1)
    frame = _frame_of(rows, POSTS, POSTS_SCHEMA).sort("created_at")
    return Posts.wrap(frame, SideTables(**_sites_in(facts)), Summary(sources=["the router"]), checked=True)


def _sites_in(facts: Facts) -> dict[str, pl.DataFrame]:
    sites = [Site(*site) for site in facts.state("sites", [])]
    return {"sites": sites_table(sites)} if any(map(any, sites)) else {}


class HeldPosts:
    """What the facts hold under some ids, so that a source can be told from another community's."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts

    def posts(self, ids: pl.Series) -> pl.DataFrame:
        """The held posts among these ids; an even sample of them, if there are many."""
        held = self.facts.current(POSTS, ids.gather_every(len(ids) // (10 * _SAMPLE_SIZE) + 1).to_list())
        return _frame_of(iter(held.values()), POSTS, _HELD_SCHEMA)

    def names(self, ids: Sequence[str]) -> dict[str, str]:
        return {id: row.name for id, row in self.facts.current(NAMES, ids).items()}
