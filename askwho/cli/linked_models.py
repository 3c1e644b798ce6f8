"""Keeps the community models that were trained from an index free of its deleted posts."""

from askwho._util.progress import logger
from askwho.errors import InputError


def erase_deleted_in_models(index: str) -> None:
    """Erase an index's deleted posts from its linked models. A model that cannot be opened gets a warning."""
    from askwho.community.storage.directory import is_saved
    from askwho.persistence.forgetting import linked_models
    from askwho.store.directory import Directory
    from askwho.store.migrations import open_facts

    for model in filter(is_saved, linked_models(Directory(index))):
        from askwho.community.storage.deletions import erase_deleted_in_index

        try:
            erase_deleted_in_index(model, open_facts(Directory(index)))
        except InputError as error:
            logger.warning("A linked model may still hold deleted posts. %s", error)
