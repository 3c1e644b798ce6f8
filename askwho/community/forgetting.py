"""Forgetting a person in a saved model."""

import os

from askwho._util.progress import logger
from askwho.community.data.erasure import people_among
from askwho.community.model import train
from askwho.community.storage import store as storage
from askwho.errors import InputError
from askwho.store.facts import fingerprint


def forget_in_model(folder: str | os.PathLike[str], person: str) -> bool:
    """Erase the person with this id from a model's folder, and train the model again without them.

    Later sources given to the model are read without their posts. If the process dies after the request is
    recorded, whoever opens the folder next finishes it. Returns False, and records nothing, if the folder
    has never known the person.
    """
    digest = fingerprint(person)
    with storage.opened(folder) as store:
        facts = store.facts
        if digest not in facts.forgotten.people and not people_among(facts.posts, frozenset([digest])):
            return False
        store.forget(digest)
        try:
            store.weights(train)
        except InputError as error:
            # The person is erased all the same, though theirs were the only posts with a label.
            logger.info("%s", error)
    return True
