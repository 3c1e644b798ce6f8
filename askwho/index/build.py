"""Builds an index from a posts table or from the stored facts, and applies later changes to it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from math import inf
from operator import attrgetter
from typing import TYPE_CHECKING

from askwho._util.arrays import UInt8Array
from askwho._util.parallel import spread, workers_share
from askwho._util.time import seconds
from askwho.errors import InputError
from askwho.index.analysis.analyser import Analyser
from askwho.index.analysis.languages import likeliest_language
from askwho.index.corpus.batch import (
    batches_of,
    comment_events,
    document_events,
    vote_events,
    with_explanations,
)
from askwho.index.corpus.event_log import ANSWERED, DOCUMENTED, NEWEST, live_events
from askwho.index.corpus.history import TOPICS, AnalysedBatch, History, analysed
from askwho.index.corpus.periods import Period, periods_of, under_main_ids
from askwho.index.index import Index
from askwho.index.structures.string_pool import ABSENT, pack
from askwho.store.assignments import Assignments
from askwho.store.facts import Facts
from askwho.store.merges import Merges, accounts_by_person
from askwho.store.schema import (
    COMMENTS,
    DOCUMENTS,
    NAMES,
    PEOPLE,
    POSTS,
    VOTES,
    Changes,
    Post,
    Vote,
    milliseconds,
)

if TYPE_CHECKING:
    from askwho.sources import Posts

_POSTS_FOR_LANGUAGE = 500
_POSTS_FREED_AT_ONCE = 50_000


def posts_before(posts: "Posts", timestamp: datetime) -> "Posts":
    """Return the posts as they were just before a timestamp, so far as their dates show."""
    import polars as pl

    from askwho.sources import Posts

    earlier = pl.col("created_at") < timestamp
    later_events = pl.col("updated_at", "closed_at", "deleted_at")
    table = posts.filter(earlier).with_columns(pl.when(later_events < timestamp).then(later_events))
    side = replace(
        posts.side,
        votes=posts.side.votes.filter(earlier),
        comments=posts.side.comments.filter(earlier),
        documents=posts.side.documents.filter(earlier.fill_null(True)),
    )
    return Posts.wrap(table, side, posts.summary, checked=True)


def build_index(
    posts: "Posts",
    start: datetime | None = None,
    language: str | None = None,
    votes: bool = False,
    topics: int = TOPICS,
    seed: int = 0,
    drain: bool = False,
) -> Index:
    """Build an index of a posts table for evaluation. Self-descriptions are undated, so it has none.

    Args:
        posts: The posts table.
        start: The index stops just before this time, ready to advance through the later posts. By default it
            includes all the posts.
        language: The language of the stemmer and the stop words. By default it is detected.
        votes: Whether to compute reputation from the dated votes.
        topics: The number of LDA topics.
        seed: The seed of the LDA model.
        drain: Whether to free the table's text as it is indexed, which leaves the table empty.

    Raises:
        InputError: If no answer or document is before `start`, or `votes` is set without dated votes.
    """
    from askwho.store.frames import rows_of, tables_of

    end = inf if start is None else milliseconds(seconds(start))
    tables = tables_of(posts)
    documents = sorted(document_events(tables.get(DOCUMENTS, ())), key=attrgetter("created_at"))
    first = [*rows_of(POSTS, posts.head(_POSTS_FOR_LANGUAGE)), *documents[:_POSTS_FOR_LANGUAGE]]
    early = list(islice((post for post in first if post.created_at < end), _POSTS_FOR_LANGUAGE))
    history = History(Analyser(language or _language_of(early)), topics, seed)
    comments = sorted(comment_events(tables[COMMENTS]), key=attrgetter("created_at"))
    reputation = []
    if votes:
        require_votes(posts)
        reputation = vote_events(tables[VOTES], {post.id: post for post in rows_of(POSTS, posts)})
    if drain:
        tables[POSTS] = chain.from_iterable(
            rows_of(POSTS, part) for part in posts.drain(_POSTS_FREED_AT_ONCE)
        )
    history.append(batches_of(with_explanations(tables[POSTS]), comments, reputation, documents))
    history.set_names({row.id: row.name for row in tables[NAMES]})
    position = len(history.event_log) if start is None else history.position_before(seconds(start))
    if not _has_somebody_to_ask(history, position):
        raise nobody_to_ask("" if start is None else f" before {start:%Y-%m-%d}")
    return Index(history, position)


def index_of_facts(
    facts: Facts, up_to_change: int, language: str | None, votes: bool, topics: int = TOPICS, seed: int = 0
) -> Index:
    """Build an index of the live posts in the facts, as they were at the change number `up_to_change`.

    The refresh schedule starts at the last `askwho index`, so a rebuilt index gives the same lists as one
    that received the later posts through updates. The other arguments are as for `build_index`.
    """
    history = History(Analyser(language or _language_of(_earliest_texts(facts, up_to_change))), topics, seed)
    history.main_ids = Merges(facts).main_ids()
    reputation = _reputation_events(facts, facts.current_rows(VOTES)) if votes else []
    periods = periods_of(facts, up_to_change, reputation, history.main_ids)
    if workers_share(facts.database.path):
        batches = spread(_read_and_analysed, periods, history.analyser.classes)
        history.append_analysed(chain.from_iterable(batches))
    else:
        history.append(chain.from_iterable(periods))
    history.set_names(_by_person(history, {row.id: row.name for row in facts.current_rows(NAMES)}))
    descriptions = {row.id: row.about for row in facts.scan(PEOPLE, "about NOT NULL")}
    history.set_descriptions(_by_person(history, descriptions))
    history.set_assigned(Assignments(facts).first_times())
    end = len(history.event_log)
    if not _has_somebody_to_ask(history, end):
        raise nobody_to_ask()
    trained_until = facts.state("trained_until", inf) / 1000
    position = int(history.ingested_at.array.searchsorted(trained_until, "right"))
    index = Index(history, position if _has_somebody_to_ask(history, position) else end)
    index.advance(end)
    return index


def _read_and_analysed(classes: UInt8Array, period: Period) -> list[AnalysedBatch]:
    return [analysed(classes, batch) for batch in period]


def _earliest_texts(facts: Facts, up_to_change: int) -> list[Post]:
    """Return the posts that the language is detected from, filled up with documents if they are few."""
    earliest = "absent = 0 AND +change <= ? ORDER BY created_at, change LIMIT ?"
    posts = facts.select(POSTS, f"deleted_at IS NULL AND {earliest}", up_to_change, _POSTS_FOR_LANGUAGE)
    documents = facts.select(DOCUMENTS, earliest, up_to_change, _POSTS_FOR_LANGUAGE - len(posts))
    return [*posts, *document_events(documents)]


def apply_changes(index: Index, facts: Facts, changes: Changes, votes: bool) -> int:
    """Bring an index up to date with changed rows of the facts, without a refresh.

    The text of replaced and deleted posts is erased from the index. The result is the number of such posts.
    """
    history, known_people = index.history, len(index.history.people)
    streams = [
        list(with_explanations(changes.get(POSTS, []), are_changes=True)),
        list(comment_events(changes.get(COMMENTS, []))),
        _reputation_events(facts, changes.get(VOTES, [])) if votes else [],
        list(document_events(changes.get(DOCUMENTS, []))),
    ]
    in_order = [sorted(_worth_applying(history, events), key=attrgetter("created_at")) for events in streams]
    replaced = history.append(batches_of(*(under_main_ids(history.main_ids, events) for events in in_order)))
    history.erase_rows(replaced)
    index.advance(len(history.event_log), refresh=False)

    newcomers = history.people.since(known_people)
    changed = [*newcomers, *(row.id for table in (NAMES, PEOPLE) for row in changes.get(table, ()))]
    accounts = accounts_by_person(history.main_ids) if changed else {}
    merged = [account for id in changed for account in accounts.get(history.main_id(id), ())]
    names, people = (
        facts.current(table, [*newcomers, *merged]) | {row.id: row for row in changes.get(table, ())}
        for table in (NAMES, PEOPLE)
    )
    if names:
        history.set_names(_by_person(history, {id: row.name for id, row in names.items()}))
    if people:
        descriptions = _by_person(history, {id: row.about for id, row in people.items()})
        index.replace_descriptions(*history.set_descriptions(descriptions))
    return len(replaced)


def _by_person(history: History, texts: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the accounts' texts, with the first that a merged person's accounts have under their main id."""
    return dict(texts) | {
        main: next(filter(None, map(texts.get, accounts)), None)
        for main, accounts in accounts_by_person(history.main_ids).items()
        if not texts.keys().isdisjoint(accounts)
    }


def _worth_applying(history: History, events: list[Post]) -> list[Post]:
    """Return the events, less the deletions of posts that the history never held."""
    is_gone = [bool(event.absent) or event.deleted_at is not None for event in events]
    if not any(is_gone):
        return events
    numbers = history.ids.find(pack(event.id for event in events))
    is_held = (numbers != ABSENT) & (history.links.array[numbers, NEWEST] != ABSENT)
    return [event for event, gone, held in zip(events, is_gone, is_held, strict=True) if held or not gone]


def _reputation_events(facts: Facts, votes: Iterable[Vote]) -> list[Post]:
    votes = list(votes)
    posts = facts.current(POSTS, {vote.post_id for vote in votes})
    return vote_events(votes, posts)


def _language_of(posts: list[Post]) -> str:
    return likeliest_language(text[:1000] for post in posts for text in (post.title, post.body) if text)


def _has_somebody_to_ask(history: History, position: int) -> bool:
    events = history.event_log.array[:position]
    return any(len(live_events(events, role, "slot")) for role in (ANSWERED, DOCUMENTED))


def require_votes(posts: "Posts") -> None:
    """Raise `InputError` if the posts come without dated votes."""
    if posts.side.votes["kind"].is_in(["resolve", "reject"]).all():
        raise InputError(
            "reputation is rebuilt from dated votes, and this source has none: leave that option out"
        )


def nobody_to_ask(when: str = "") -> InputError:
    """Return the error for posts without answers. `when` is a phrase such as " before 2020-01-01"."""
    return InputError(
        f"nobody to ask: the posts hold no answer{when} by a known author other than the asker "
        '(thanks and "+1" are not answers); '
        "export the questions together with their answers and authors, or add --documents"
    )
