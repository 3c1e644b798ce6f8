"""Connects a folder to a community: recognises its platform, pulls it and indexes it."""

import os
from typing import Any
from urllib.parse import urlsplit

from askwho.dispatch.first_wait import choose_first_wait
from askwho.dispatch.pulling import open_or_create, pull_into
from askwho.errors import InputError
from askwho.persistence.cached_index import CachedIndex
from askwho.sources.formats.connectors import connector_for
from askwho.sources.remote.http import PlatformError
from askwho.store.connection import save_routing, saved_routing
from askwho.store.directory import Directory


def connect_folder(
    directory: Directory, url: str, platform: str | None, routing: dict[str, Any]
) -> tuple[CachedIndex, str | None]:
    """Pull a community into a folder, save its routing options, and index it.

    Args:
        directory: A new folder, an index of that community, or what an interrupted call has left.
        url: The community's address.
        platform: The name of its connector, or None to recognise it.
        routing: The routing options to save, by name. A first wait is chosen if none is given or saved.

    Returns:
        The trained index, and the reason for the first wait if this call chose it.
    """
    directory.require_index_or_nothing()
    connector = connector_for(_checked(url), platform, os.environ)
    facts = open_or_create(directory)
    try:
        pull_into(directory, connector)
    except PlatformError as error:
        raise PlatformError(f"{error} (what was pulled is kept, and the same command resumes)") from None
    reason = None
    if "first_wait" not in saved_routing(facts) | routing:
        hours, reason = choose_first_wait(facts)
        routing = routing | {"first_wait": hours}
    save_routing(facts, routing)
    with directory.locked():
        cached = CachedIndex(facts, directory)
        if cached.snapshot_status() is None:
            cached.rebuild()
        else:
            cached.load(finish_rebuild=False)
            cached.maintain()
    return cached, reason


def require_finished(directory: Directory) -> None:
    """Refuse a folder that is not an index yet, and say that `connect` makes it one."""
    if not directory.format():
        raise InputError(
            f"{directory.name}: no index here, or its first pull is unfinished; "
            f"run: askwho connect URL --out {directory.name}"
        )


def _checked(url: str) -> str:
    """Return a web address without its final slash. One without a scheme is taken as https."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_web = False
    if not is_web:
        raise InputError("the URL must be a web address, such as https://forum.example.org")
    if "@" in parts.netloc:
        raise InputError("the URL is stored, so it must hold no login: give keys in the environment")
    return parts._replace(query="", fragment="").geturl().rstrip("/")
