"""Opening a folder's facts, after bringing an older format up to date.

A migration builds the new database beside the old files and then replaces `askwho.json`. Until then the
folder is of the old format and a killed migration starts again. From then on the old files are leftovers.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.store.database import Database
from askwho.store.directory import FACTS, Directory
from askwho.store.facts import Facts

_FORMAT_1_NAMES = re.compile(r"snapshot-[0-9a-f]{32}|desk\.sqlite(-journal)?")


def open_facts(directory: Directory) -> Facts:
    """The facts of an existing index. A folder of format 1 is migrated first."""
    directory.require_index()
    if directory.format() == 1:
        if not directory.is_writable:
            return _temporary_facts(directory)
        with directory.locked():
            # Another process may have migrated it while this one waited.
            if directory.format() == 1:
                _migrate(directory)
    facts = directory.connect()
    _remove_format_1_files(directory)
    return facts


def _migrate(directory: Directory) -> None:
    from askwho.store.format1 import copy_facts

    with _without_service(directory):
        logger.info("%s: migrating this index to the current format, which happens once", directory.name)
        directory.create()
        _remove_unfinished_facts(directory)
        try:
            facts = directory.connect(create=True)
            with closing(facts.database):
                copy_facts(directory, facts)
        except BaseException:
            _remove_unfinished_facts(directory)
            raise
        directory.mark()


def _temporary_facts(directory: Directory) -> Facts:
    """The facts of a read-only folder of format 1. They refuse writes, which would be lost."""
    from askwho.store.format1 import copy_facts

    logger.info(
        "%s: this index has an older format and is read-only, so it is converted each time that it is "
        "opened; open it once with write access to migrate it",
        directory.name,
    )
    facts = Facts(Database())
    copy_facts(directory, facts)
    facts.database.run("PRAGMA query_only = ON")
    facts.database.name = directory.name
    return facts


@contextmanager
def _without_service(directory: Directory) -> Iterator[None]:
    """Hold the service's lock. An older `serve` would go on acknowledging posts into the old files."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(directory.path / "serve.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"{directory.name}: an older `askwho serve` is using this folder; "
            "stop it, so that the index can be migrated to the current format"
        ) from None
    with held:
        yield


def _remove_unfinished_facts(directory: Directory) -> None:
    for name in (FACTS, f"{FACTS}-journal"):
        (directory.path / name).unlink(missing_ok=True)


def _remove_format_1_files(directory: Directory) -> None:
    """This needs no lock: nothing reads these files any more, and two processes may remove them at once."""
    if not directory.is_writable:
        return
    for name in filter(_FORMAT_1_NAMES.fullmatch, os.listdir(directory.path)):
        if name.startswith("snapshot-"):
            shutil.rmtree(directory.path / name, ignore_errors=True)
        else:
            (directory.path / name).unlink(missing_ok=True)
