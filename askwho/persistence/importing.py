"""Imports a source into a store, either as an update or as a full replacement."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from askwho._util.precompile import loading_kernels
from askwho._util.progress import logger
from askwho.index.analysis.languages import stop_words_of
from askwho.index.build import nobody_to_ask, posts_before, require_votes
from askwho.index.corpus.reply_counts import explain_answer_count
from askwho.persistence.cached_index import CachedIndex
from askwho.retrieval.settings import Settings
from askwho.sources.dates import parse_moment
from askwho.store.database import Database
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.ingest import Incoming, IngestCounts, replace_facts, update_facts
from askwho.store.merges import Merges
from askwho.store.migrations import open_facts
from askwho.store.roster import has_other_documents
from askwho.store.schema import PEOPLE, Changes, milliseconds
from askwho.store.sites import stored_sites
from askwho.store.written_rows import WrittenRows

if TYPE_CHECKING:
    from askwho.sources import Posts

# A new store's rows stay in memory until they are indexed, if they take less than this as Python objects.
_MAX_KEPT_BYTES, _BYTES_PER_ROW = 500 * 2**20, 500


def stage_update(facts: Facts, posts: "Posts", seen_at: int | None = None) -> tuple[IngestCounts, Changes]:
    """Stage a source's new, edited and deleted posts. Returns their counts and the rows that change.

    `seen_at` is the present in milliseconds, for posts that were just pulled from their platform. They then
    win over held versions that were seen earlier, and restore threads that were taken out.
    """
    from askwho.persistence.mail_people import with_held_people
    from askwho.persistence.mail_threads import with_held_threads
    from askwho.sources.normalise.index_sites import sites_of, with_index_ids
    from askwho.store.frames import HeldPosts, incoming_of, without_future_dates
    from askwho.store.merges_table import stage_merges

    held, known = HeldPosts(facts), facts.state("sites")
    posts, mail = without_future_dates(posts), posts.summary.mail
    if facts.known_until() or posts.is_empty():
        posts, sites = with_index_ids(posts, known, held.posts, held.names)
    else:
        # An index of documents alone has no site yet, so its first posts keep their ids.
        sites = sites_of(posts)
    if list(map(list, sites)) != known:
        facts.set_state("sites", list(map(list, sites)))
    posts = with_held_threads(facts, with_held_people(facts, posts, mail), mail)
    named = held.names(posts.side.documents["author"].unique().to_list())
    incoming = incoming_of(posts, sites, named)
    incoming.last_post_at = max(incoming.last_post_at, seen_at or 0)
    counts, changes = update_facts(facts, incoming)
    stage_merges(facts, posts)
    if counts.missing and seen_at is None:
        logger.info(
            "The index has %s from that period that this source lacks. They stay; if the source is a whole "
            "export, `askwho index` with it drops them.",
            "1 post" if counts.missing == 1 else f"{counts.missing:,} posts",
        )
    return counts, changes


def publish_import(facts: Facts) -> None:
    """Write what is staged, and count it as an import, so that a router loaded earlier can tell."""
    facts.set_state("imports", facts.state("imports", 0) + 1)
    with facts.database.transaction():
        facts.publish()
        Merges(facts).refresh()


def update_directory(path: str | os.PathLike[str], posts: "Posts") -> tuple[IngestCounts, CachedIndex]:
    """Take a source's changes into a folder, as `askwho update` does."""
    directory = Directory(path)
    facts = open_facts(directory)
    with directory.locked():
        counts, _ = stage_update(facts, posts)
        if facts.has_staged:
            publish_import(facts)
        cached = CachedIndex(facts, directory)
        cached.load(finish_rebuild=False)
        cached.maintain()
    return counts, cached


def import_whole(facts: Facts, posts: "Posts", until: date | str | None, settings: Settings) -> None:
    """Replace a store's posts with a source's, or with those before `until`. Later posts are kept."""
    from askwho.persistence.mail_people import with_held_people
    from askwho.sources.normalise.index_sites import is_same_community, sites_of
    from askwho.store.frames import HeldPosts, incoming_of, without_future_dates
    from askwho.store.merges_table import stage_merges

    posts = without_future_dates(posts)
    if posts.is_empty() and posts.side.documents.is_empty():
        raise nobody_to_ask()
    covers_until = 0 if posts.is_empty() else milliseconds(posts["created_at"][-1].timestamp())
    had_documents = has_other_documents(facts)
    if until is not None:
        posts = _without_descriptions(facts, posts_before(posts, parse_moment(until)))
    if settings.activity == "reputation":
        require_votes(posts)
    if settings.language is not None:
        stop_words_of(settings.language)  # An unknown language is refused before anything is written.
    posts = with_held_people(facts, posts, posts.summary.mail)
    held, known, sites = HeldPosts(facts), facts.state("sites"), list(map(list, sites_of(posts)))
    is_same = known is not None and is_same_community(posts, known, held.posts, held.names)
    stage_merges(facts, posts)
    has_memory_to_spare = _fits_in_memory_twice(posts)
    if facts.last_change == 0 and has_memory_to_spare:
        facts.written = WrittenRows()
    with loading_kernels() if has_memory_to_spare else nullcontext():
        replace_and_publish(
            facts, incoming_of(posts), is_same, covers_until, {"settings": vars(settings), "sites": sites}
        )
    if had_documents and posts.side.documents.is_empty():
        logger.info("The index's documents were dropped, as none were given; --documents adds them again.")


def _fits_in_memory_twice(posts: "Posts") -> bool:
    tables = [posts, *posts.side.filled().values()]
    return sum(table.estimated_size() + _BYTES_PER_ROW * len(table) for table in tables) < _MAX_KEPT_BYTES


def _without_descriptions(facts: Facts, posts: "Posts") -> "Posts":
    """Return the posts without self-descriptions, and stage the removal of those that the store holds.

    They are undated, so they may have been written after a cut.
    """
    from askwho.sources import Posts

    facts.start_staging()
    facts.put(PEOPLE, [person._replace(about=None) for person in facts.scan(PEOPLE, "about NOT NULL")])
    people = posts.side.people
    side = replace(posts.side, people=people.with_columns(people["about"].clear(people.height)))
    return Posts.wrap(posts, side, posts.summary, checked=True)


def replace_and_publish(
    facts: Facts, incoming: Incoming, is_same: bool, covers_until: int, state: dict[str, object]
) -> bool:
    """As `replace_facts`, with new values for the state, all in one step. Starts a new edition."""
    database, former_sites = facts.database, stored_sites(facts)
    # Nobody else uses an empty store, so its rows go straight in rather than being staged in memory.
    with database.transaction() if facts.last_change == 0 else nullcontext():
        is_exact = replace_facts(facts, incoming, is_same, covers_until)
        with database.transaction():
            for name, value in state.items():
                facts.set_state(name, value)
            facts.set_state("store_id", facts.state("store_id") or uuid.uuid4().hex)
            facts.start_edition()
            publish_import(facts)
            Merges(facts).follow_sites(former_sites)
            if "trained_until" not in state:
                facts.set_state("trained_until", facts.last_event_at())
            if not facts.has_somebody_to_ask():
                raise nobody_to_ask()
    return is_exact


def index_in_memory(posts: "Posts", until: date | str | None, settings: Settings) -> CachedIndex:
    """A trained index of a source, on a private temporary store."""
    cached = CachedIndex(Facts(Database()))
    import_whole(cached.facts, posts, until, settings)
    cached.rebuild()
    return cached


@contextmanager
def writing_index(directory: Directory) -> Iterator[Facts]:
    """A folder's facts, with its lock held. A new folder is removed again if nothing gets stored."""
    is_new = not directory.path.exists()
    directory.create()
    try:
        with directory.locked():
            yield open_facts(directory) if directory.format() else directory.connect(create=True)
    finally:
        if is_new and not directory.format():
            shutil.rmtree(directory.path, ignore_errors=True)


def index_directory(
    path: str | os.PathLike[str], posts: "Posts", until: date | str | None, settings: Settings
) -> CachedIndex:
    """Build or replace the index in a folder, as `askwho index` does."""
    directory = Directory(path)
    with writing_index(directory) as facts:
        import_whole(facts, posts, until, settings)
        replies_read = posts["parent_id"].count()
        # Training needs the memory, and reads the posts from the store.
        del posts
        directory.mark()
        cached = CachedIndex(facts, directory)
        cached.rebuild()
    if explanation := explain_answer_count(cached.fitted.index.history, replies_read):
        logger.info(explanation)
    return cached
