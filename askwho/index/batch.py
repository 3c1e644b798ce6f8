"""A slice of the posts table as plain arrays: what an index takes in, and what its journal keeps."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from askwho.index.arrays import Array
from askwho.index.strings import blank, pack, select
from askwho.shards import on_threads

if TYPE_CHECKING:
    import polars as pl

    from askwho.sources import Posts

QUESTION, REPLY, COMMENT, VOTE = range(4)
POSTS_A_BATCH = 10_000

FACTS = np.dtype(
    [
        ("kind", "i1"),
        ("accepted", "?"),
        ("closed", "?"),
        ("score", "f4"),
        ("time", "f8"),
        ("version", "f8"),
        ("deleted", "f8"),
    ]
)


class Batch(NamedTuple):
    """Times are seconds since 1970. All but `facts` are packed texts; `text` has three a post."""

    facts: Array
    ids: Array
    parents: Array
    authors: Array
    names: Array
    titles: Array
    urls: Array
    text: Array
    descriptions: Array

    def only(self, chosen: Array) -> "Batch":
        if chosen.all():
            return self
        labels = (select(packed, chosen) for packed in self[1:-2])
        texts = (select(packed, np.repeat(chosen, 3)) for packed in self[-2:])
        return Batch(self.facts[chosen], *labels, *texts)

    def to_bytes(self) -> bytes:
        """Each part's size in eight bytes, then the parts."""
        return b"".join(part.tobytes() for part in (np.array([part.nbytes for part in self], "<i8"), *self))

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Batch":
        sizes = np.frombuffer(stored, "<i8", len(cls._fields))
        facts, *texts = np.split(
            np.frombuffer(bytearray(stored), np.uint8)[sizes.nbytes :], sizes.cumsum()[:-1]
        )
        return cls(facts.view(FACTS), *texts)

    def without(self, theirs: Array) -> "Batch":
        """Less these posts. Their questions stay, closed and emptied, so that the answers still count."""
        if not theirs.any():
            return self
        labels = (blank(packed, theirs) for packed in self[3:-2])
        texts = (blank(packed, np.repeat(theirs, 3)) for packed in self[-2:])
        facts = self.facts.copy()
        facts["closed"] |= theirs
        return Batch(facts, *self[1:3], *labels, *texts).only(~theirs | (facts["kind"] == QUESTION))


def batches_of(posts: "Posts", descriptions: bool = True, votes: bool = False) -> Iterator[Batch]:
    """The posts, with their comments and perhaps their votes, in time order."""
    import polars as pl

    is_question = pl.col("parent_id").is_null()
    events = [posts.lazy().with_columns(kind=pl.when(is_question).then(QUESTION).otherwise(REPLY))]
    if len(posts.side.comments):
        events.append(
            posts.side.comments.lazy().select(
                "author", "created_at", id="\x1fcomment " + pl.col("id"), parent_id="post_id", kind=COMMENT
            )
        )
    if votes:
        events.append(_reputation_changes(posts))
    table = pl.concat(events, how="diagonal_relaxed").drop_nulls("created_at")
    if len(events) > 1:
        table = table.sort("created_at", maintain_order=True)
    about = pl.lit(None, pl.String)
    if descriptions and len(people := posts.side.people):
        said = pl.col("author").replace_strict(people["id"], people["about"], default=None)
        about = pl.when(pl.col("author").is_first_distinct()).then(said)
    yield from on_threads(_batch, table.with_columns(about=about).collect().iter_slices(POSTS_A_BATCH))


def batch_of_post(row: Mapping[str, Any]) -> Batch:
    """As `batches_of` gives for a table of this one row, but much sooner."""
    created, updated, deleted = (
        row[name].timestamp() if row[name] else np.nan for name in ("created_at", "updated_at", "deleted_at")
    )
    is_question, score = row["parent_id"] is None, np.nan if row["score"] is None else row["score"]
    marks = QUESTION if is_question else REPLY, bool(row["accepted"]), row["closed_at"] is not None
    facts = np.array([(*marks, score, created, np.nanmax([created, updated, deleted]), deleted)], FACTS)
    title, url, tags = (row[name] if is_question else None for name in ("title", "url", "tags"))
    labels = row["id"], row["parent_id"], row["author"], row["author_name"], title, url
    fields: list[list[str | None]] = [
        *([label] for label in labels),
        [title, row["body"], "\n".join(tags or ())],
        [""] * 3,
    ]
    return Batch(facts, *(pack(text or "" for text in texts) for texts in fields))


def vote_known_at() -> "pl.Expr":
    """A vote dated only to the day is known from the next midnight."""
    import polars as pl

    time = pl.col("created_at")
    return pl.when(time == time.dt.truncate("1d")).then(time.dt.offset_by("1d")).otherwise(time)


def _reputation_changes(posts: "Posts") -> "pl.LazyFrame":
    """Stack Overflow's points, as the dissertation lists them, for the author of each voted post."""
    import polars as pl

    kind = pl.col("kind")
    up = pl.when(pl.col("parent_id").is_null()).then(5).otherwise(10)
    return (
        posts.side.votes.lazy()
        .filter(kind.is_in(["up", "down", "accept"]))
        .join(posts.lazy().select("author", "parent_id", post_id="id"), on="post_id", maintain_order="left")
        .select(
            "author",
            id=pl.format("\x1fvote {} {} {}", "post_id", kind, kind.cum_count().over("post_id", "kind")),
            parent_id="post_id",
            created_at=vote_known_at(),
            score=pl.when(kind == "up").then(up).when(kind == "down").then(-2).otherwise(15),
            kind=VOTE,
        )
    )


def _batch(part: "pl.DataFrame") -> Batch:
    import polars as pl

    def seconds(moment: pl.Expr) -> pl.Expr:
        return moment.dt.epoch("ms")

    def of_question(name: str) -> pl.Expr:
        return pl.when(pl.col("kind") == QUESTION).then(pl.col(name))

    nothing = pl.lit("")
    numbers = part.select(
        "kind",
        "score",
        accepted=pl.col("accepted").fill_null(False),
        closed=pl.col("closed_at").is_not_null(),
        time=seconds(pl.col("created_at")),
        version=seconds(pl.max_horizontal("created_at", "updated_at", "deleted_at")),
        deleted=seconds(pl.col("deleted_at")),
    )
    facts = np.empty(len(part), FACTS)
    for column in numbers:
        in_milliseconds = FACTS[column.name] == np.float64
        facts[column.name] = column.to_numpy() / 1000 if in_milliseconds else column.to_numpy()
    fields = (
        [pl.col("id")],
        [pl.col("parent_id")],
        [pl.col("author")],
        [pl.col("author_name")],
        [of_question("title")],
        [of_question("url")],
        [of_question("title"), pl.col("body"), of_question("tags").list.join("\n")],
        [nothing, pl.col("about"), nothing],
    )
    return Batch(facts, *_packed(part, fields))


def _packed(part: "pl.DataFrame", fields: "Sequence[list[pl.Expr]]") -> list[Array]:
    """For each list of fields, their texts row by row."""
    import polars as pl

    def joined(texts: list[pl.Expr]) -> pl.Expr:
        filled = [text.fill_null("") for text in texts]
        return pl.concat_str([*filled, pl.lit("")], separator="\0").str.join("").cast(pl.Binary)

    table = part.select(joined(texts).alias(str(number)) for number, texts in enumerate(fields))
    arrays = [np.frombuffer(bytearray(packed), np.uint8) for packed in table.row(0)]
    if sum(len(array) - np.count_nonzero(array) for array in arrays) == len(part) * sum(map(len, fields)):
        return arrays
    # Some text holds a zero byte of its own.
    return _packed(
        part, [[text.str.replace_all("\0", " ", literal=True) for text in texts] for texts in fields]
    )
