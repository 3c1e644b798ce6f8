"""Changing the merges of an index's folder, and rebuilding its cache to match."""

from collections.abc import Iterator
from contextlib import contextmanager

from askwho.persistence.cached_index import CachedIndex
from askwho.store.directory import Directory
from askwho.store.merges import Merges
from askwho.store.migrations import open_facts


@contextmanager
def changing_merges(directory: Directory) -> Iterator[Merges]:
    """Yield a folder's merges within a transaction, and rebuild its index if the block changes them.

    Should the process be killed before the rebuild ends, whoever opens the folder next does it.
    """
    facts = open_facts(directory)
    with directory.locked():
        edition = facts.edition
        with facts.database.transaction():
            yield Merges(facts)
        if facts.edition != edition:
            CachedIndex(facts, directory).rebuild()
