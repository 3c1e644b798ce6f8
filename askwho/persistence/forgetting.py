"""Removing a person from an index's folder and from community models, for good."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from askwho.errors import InputError
from askwho.persistence.cached_index import CachedIndex
from askwho.persistence.importing import publish_import
from askwho.store.directory import Directory
from askwho.store.erasure import erase_person
from askwho.store.merges import Merges
from askwho.store.migrations import open_facts


@contextmanager
def forgetting_in_index(directory: Directory, person: str) -> Iterator[list[str]]:
    """Remove a person from an index's folder. Yields their accounts' ids, or none if it never knew them.

    The facts lose them in one transaction before the block, and the slow rebuild of the cache follows it.
    Should the process be killed in between, whoever opens the folder next does the rebuild.
    """
    facts = open_facts(directory)
    with directory.locked():
        accounts = Merges(facts).accounts_of(person)
        if facts.has_somebody_to_ask() and not facts.has_somebody_to_ask(apart_from=accounts):
            raise InputError(
                f"{directory.name}: nobody else has answered or has a document, "
                "so no index would be left; delete the folder"
            )
        if not erase_person(facts, person):
            yield []
            return
        publish_import(facts)
        try:
            yield accounts
        finally:
            CachedIndex(facts, directory).rebuild()


def linked_models(directory: Directory) -> list[Path]:
    """The folders of the community models that were trained from this index's posts."""
    return list(map(Path, open_facts(directory).state("models", [])))


def link_models(directory: Directory, folders: Iterable[str | os.PathLike[str]]) -> None:
    """Remember model folders, so that forgetting a person in the index reaches them too."""
    facts = open_facts(directory)
    with facts.database.transaction():
        paths = [str(Path(folder).expanduser().resolve()) for folder in folders]
        facts.set_state("models", list(dict.fromkeys([*facts.state("models", []), *paths])))
