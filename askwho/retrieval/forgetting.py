"""Removing a person from an index's folder, for good."""

import os

from askwho.errors import InputError
from askwho.index.folder import Folder
from askwho.index.history import fingerprint
from askwho.index.strings import ABSENT
from askwho.retrieval.router import Router
from askwho.retrieval.workload.desk import Desk


def forget(folder: str | os.PathLike[str], person: str | int) -> None:
    """By id. Their posts, name, limits and assignments go, and later posts of theirs are ignored."""
    person = str(person)
    Folder(folder).require_version()
    with Folder(folder).locked(), Desk.opened(folder) as desk:
        router = Router.load(folder)
        index = router.index
        if not (router.knows(person) or desk.holds(person) or fingerprint(person) in desk.forgotten()):
            raise InputError(
                f"{folder}: nobody has the id {person!r}; `askwho person` finds an id from a name"
            )
        has_answers = index.slot(index.person(person)) not in (ABSENT, *index.vacant)
        if has_answers and index.slots - len(index.vacant) == 1:
            raise InputError(
                f"{folder}: nobody else has answered, so no index would be left; delete the folder"
            )
        # Recorded first: whoever saves this folder next finishes the work, should this process be killed.
        desk.forget(person)
        router.save(folder)
        # A running service may have sent them a question in the meantime.
        desk.forget(person)
        desk.run("VACUUM")
