"""`forget`: removing a person from an index and from community models, for good."""

import os
from collections.abc import Sequence
from pathlib import Path

from askwho._util.progress import logger
from askwho.community.storage.directory import is_saved
from askwho.errors import InputError, UnknownPersonError
from askwho.persistence.cached_index import CachedIndex
from askwho.persistence.forgetting import forgetting_in_index, link_models, linked_models
from askwho.retrieval.people.resolver import PersonResolver
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.migrations import open_facts

Folder = str | os.PathLike[str]


def forget(folder: Folder, person: str | int, models: Sequence[Folder] = ()) -> list[str]:
    """Remove a person's posts, name, limits and assignments, and ignore their later posts.

    Args:
        folder: An index, or a community model. An index brings in the models that were trained from its
            folder, or that were named in `models` before.
        person: Their id. With an index, a whole name, login or mail address works too, if it fits only one
            member.
        models: More folders of community models.

    Returns:
        The folders that knew the person.

    Raises:
        InputError: No folder knows the person, the name fits several, or nobody else has answered in the
            index.
    """
    person, directory = str(person), Directory(folder)
    for model in models:
        if not is_saved(Path(model).expanduser()):
            raise InputError(f"{model}: no community model here; name a folder that --model has made")
    if is_saved(directory.path):
        known_in = _forget_in_models([folder, *models], [person])
    else:
        link_models(directory, models)
        person = _owner_of_limits(directory, person)
        # An exact id wins, even one that only a model knows.
        known_in = _forget_id(directory, person) or _forget_id(directory, _id_of(directory, person))
    if not known_in:
        raise InputError(f"{folder}: nobody has the id {person!r}; `askwho person` finds an id from a name")
    return known_in


def _id_of(directory: Directory, text: str) -> str:
    cached = CachedIndex.open(directory)
    resolver = PersonResolver(cached.fitted.index, cached.facts)
    id = resolver.resolve_among_members(text)
    logger.info("%r is %s.", text, resolver.describe(id))
    return id


def _owner_of_limits(directory: Directory, text: str) -> str:
    """Return the id to forget. Limits may be stored under a name, which must not pass for an id."""
    assignments = Assignments(open_facts(directory))
    if text not in assignments.own_limits():
        return text
    try:
        id = _id_of(directory, text)
    except UnknownPersonError:
        return text
    if id != text:
        assignments.set_own_limits(text, None)
    return id


def _forget_id(directory: Directory, person: str) -> list[str]:
    with forgetting_in_index(directory, person) as accounts:
        linked = [model for model in linked_models(directory) if is_saved(model)]
        return ([directory.name] if accounts else []) + _forget_in_models(linked, accounts or [person])


def _forget_in_models(models: Sequence[Folder], accounts: Sequence[str]) -> list[str]:
    if not models:
        return []
    from askwho.community.forgetting import forget_in_model

    knew = [os.fspath(model) for model in models for account in accounts if forget_in_model(model, account)]
    return list(dict.fromkeys(knew))
