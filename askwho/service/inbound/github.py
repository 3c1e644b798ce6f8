"""Applies what the folder knows to a GitHub event: whether it may be stored, and whose its assignees are."""

import time

from askwho.dispatch.live_index import LiveIndex
from askwho.sources.formats.builder import HOLD, Row
from askwho.sources.formats.github.api import REPOSITORY_URL
from askwho.sources.formats.github.posts import Json, assignees_of, link_of
from askwho.sources.formats.github.webhook import github_rows, is_private, privatised, thread_of
from askwho.sources.normalise.site_ids import site_called
from askwho.store.access import readers_of
from askwho.store.connection import connection_of, save_connection


def rows_to_store(live: LiveIndex, event: str, payload: Json, now: str) -> list[Row]:
    """Return an event's posts, and take out what has become private. Call this within `live.writing`."""
    sites = live.router.sites
    if repository := privatised(event, payload):
        site_prefix, prefix = site_called(repository.host, sites).prefix, f"{repository.repository}#"
        if readers_of(live.facts, site_prefix + prefix) is None:
            live.take_out_repository(site_prefix, prefix, time.time())
            _pull_anew(live, repository.repository)
        return []
    if not (rows := github_rows(event, payload, sites, now, live.post)):
        return []
    question, thread = rows[0], thread_of(payload)
    # Only a pull of a private repository records its readers.
    if is_private(payload) and readers_of(live.facts, question["id"]) is None:
        live.take_out([question["id"]], time.time())
        return []
    if question.get(HOLD) == "assigned":
        link = link_of(thread)
        people_prefix = site_called(link and link.host, sites).people_prefix
        if live.assignments.has_asked(
            question["id"], [people_prefix + each for each in assignees_of(thread)]
        ):
            question[HOLD] = None
    return rows


def _pull_anew(live: LiveIndex, repository: str) -> None:
    """If the folder is connected to this repository, make the next pull that can read it fetch all of it."""
    connection = connection_of(live.facts)
    parts = connection and REPOSITORY_URL.fullmatch(connection.url)
    if connection and parts and f"{parts['owner']}/{parts['name']}".lower() == repository:
        cursor = {"private": connection.cursor.get("private", False)}
        save_connection(live.facts, connection._replace(restart_from=cursor))
