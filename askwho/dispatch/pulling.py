"""Stores what a connector pulls, a page at a time, and queues the new questions for routing."""

import time
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence

from askwho._util.progress import track
from askwho._util.time import DAY
from askwho.errors import InputError
from askwho.index.build import nobody_to_ask
from askwho.persistence.importing import publish_import, stage_update
from askwho.retrieval.settings import Settings
from askwho.sources.normalise.index_sites import sites_of
from askwho.sources.remote.connector import Connector, Page
from askwho.sources.schema import Posts
from askwho.store.access import set_readers, take_out_repository
from askwho.store.assignments import Assignments
from askwho.store.categories import questions_tagged
from askwho.store.connection import Connection, connection_of, questions_since, replies_to, save_connection
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.holds import hold_reason, take_out_threads
from askwho.store.migrations import open_facts
from askwho.store.queues import FollowUps
from askwho.store.schema import HOLDS, POSTS, Hold, milliseconds
from askwho.store.sites import posts_of_site, site_of_post, stored_sites

# A question that is older than this when it is first pulled is history, and is not routed.
RECENT = 2 * DAY


def pull_into(directory: Directory, connector: Connector) -> Counter[str]:
    """Store what has changed in a community since the folder's cursor. The folder is made if need be.

    Each page is stored with its cursor in one transaction, so an interrupted pull goes on where it stopped.
    A new folder becomes an index once its first pull is complete.

    Returns:
        The numbers of posts that were "new", "edited" and "deleted", and of changed "documents".

    Raises:
        InputError: The platform fails, the folder is connected elsewhere, or there is nobody to ask.
    """
    facts = open_or_create(directory)
    with directory.locked(name="sync"):
        connection = _connect(facts, directory, connector)
        if connection.restart_from is not None:
            connection = connection._replace(cursor=connection.restart_from, restart_from=None)
            save_connection(facts, connection)
        pages = track(connector.pull(connection.cursor), f"Pulling pages of {connector.url}")
        counts = store_pages(facts, pages)
        if connection.is_complete and not counts.total():
            return counts
        with facts.database.transaction():
            publish_import(facts)
            if not connection.is_complete:
                _follow_unassigned(facts)
            if not directory.format():
                if not facts.has_somebody_to_ask():
                    raise nobody_to_ask()
                facts.set_state("trained_until", facts.last_event_at())
        if not directory.format():
            directory.mark()
        save_connection(facts, _connection(facts)._replace(is_complete=True))
    return counts


def _follow_unassigned(facts: Facts) -> None:
    """Queue the recent questions that nobody was assigned, as those of an export are not new to a pull."""
    for question, asked_at in questions_since(facts, milliseconds(time.time() - RECENT)):
        if not Assignments(facts).of_question(question):
            FollowUps(facts.database).add(question, 0, asked_at / 1000)


def open_or_create(directory: Directory) -> Facts:
    """Return the facts of an index, of a first pull that is unfinished, or of a new folder."""
    if directory.format():
        return open_facts(directory)
    directory.create()
    facts = directory.connect(create=True)
    with facts.database.transaction():
        if not facts.state("store_id"):
            facts.set_state("store_id", uuid.uuid4().hex)
            facts.set_state("settings", vars(Settings()))
            facts.set_state("sites", [])
            facts.start_edition()
    return facts


def _connect(facts: Facts, directory: Directory, connector: Connector) -> Connection:
    """Return the folder's connection, or a new one if nothing has been pulled into the folder yet."""
    held = connection_of(facts)
    if held and (held.url, held.platform) == (connector.url, connector.platform):
        return held
    if held and (held.cursor or held.is_complete):
        raise InputError(f"{directory.name}: is connected to {held.url}; use another folder")
    save_connection(facts, connection := Connection(connector.url, connector.platform, {}))
    return connection


def _connection(facts: Facts) -> Connection:
    connection = connection_of(facts)
    assert connection is not None
    return connection


def reread(facts: Facts, connector: Connector, questions: Sequence[str]) -> Counter[str]:
    """Store these threads as they stand now. Ids are the folder's, and other sites' are left out."""
    prefix = _connection(facts).prefix
    others = tuple(site.prefix for site in stored_sites(facts) if site.prefix not in ("", prefix))
    own = [id.removeprefix(prefix) for id in questions if id.startswith(prefix) and not id.startswith(others)]
    return store_pages(facts, connector.reread(own) if own else ())


def store_pages(facts: Facts, pages: Iterable[Page]) -> Counter[str]:
    """Store each page in a transaction of its own, and return the counts of what changed."""
    counts = Counter[str]()
    # A page is known to hold as of when it was requested. A webhook that came since then knows better.
    requested_at = time.time()
    for page in pages:
        with facts.database.transaction():
            counts += _store_page(facts, page, milliseconds(requested_at))
        requested_at = time.time()
    return counts


def _store_page(facts: Facts, page: Page, seen_at: int) -> Counter[str]:
    connection, counts = _connection(facts), Counter[str]()
    since, before = seen_at - milliseconds(RECENT), facts.last_change
    known = dict(questions_since(facts, since))
    held_before = facts.current(POSTS, [connection.prefix + id for id in page.whole_threads])
    given: set[str] = set()
    if page.posts is not None:
        # A site's dump is as old as its last post, however recently it was fetched.
        stored, _ = stage_update(facts, page.posts, None if page.posts.summary.whole_sites else seen_at)
        counts.update(new=stored.new, edited=stored.edited, deleted=stored.deleted)
        counts.update(documents=stored.documents or 0)
        if not page.posts.is_empty():
            connection = connection._replace(prefix=_prefix(facts, page.posts))
        given = {connection.prefix + id for id in page.posts["id"]}
    lacking = [
        POSTS.without_text(reply)._replace(absent=1, as_of=seen_at)
        for reply in replies_to(facts, held_before.values())
        if reply.id not in given and reply.as_of <= seen_at
    ]
    facts.put(POSTS, lacking)
    gone = [connection.prefix + id for id in page.gone]
    for tag in page.gone_tags:
        gone += questions_tagged(facts, tag, connection.prefix)
    if page.is_site_gone:
        gone += posts_of_site(facts, connection.prefix)
    taken_out = take_out_threads(facts, gone, seen_at)
    counts["deleted"] += len(lacking) + len(taken_out.get(POSTS, ()))
    if page.gone_prefix:
        taken_out = take_out_repository(facts, connection.prefix, page.gone_prefix, seen_at)
        counts["deleted"] += len(taken_out.get(POSTS, ()))
    _store_accounts(facts, page, connection.prefix, seen_at)
    if facts.last_change != before:
        for question, asked_at in questions_since(facts, since):
            if question not in known:
                FollowUps(facts.database).add(question, 0, asked_at / 1000)
    save_connection(facts, connection if page.cursor is None else connection._replace(cursor=page.cursor))
    return counts


def _store_accounts(facts: Facts, page: Page, prefix: str, seen_at: int) -> None:
    """Record who can see the page's questions, and lift the holds that our own assignments have caused."""
    site = site_of_post(prefix, stored_sites(facts))
    people_prefix = site.people_prefix if site else ""
    for start, readers in page.readers.items():
        set_readers(facts, prefix + start, readers and [people_prefix + account for account in readers])
    for id, accounts in page.assignees.items():
        is_ours = Assignments(facts).has_asked(prefix + id, [people_prefix + each for each in accounts])
        if is_ours and hold_reason(facts, prefix + id) == "assigned":
            facts.put(HOLDS, [Hold(prefix + id, None, absent=1, as_of=seen_at)])


def _prefix(facts: Facts, posts: Posts) -> str:
    """Return what the ids of these posts' site begin with in the folder."""
    name = sites_of(posts)[0].name
    return next((site.prefix for site in stored_sites(facts) if site.name == name), "")
