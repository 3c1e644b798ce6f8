"""The file that `askwho run --assign` writes. Assignments in it are never overwritten."""

import zlib
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from askwho._util.progress import logger
from askwho.assignment.backlog import OpenQuestion
from askwho.batch_search.lists import Listed, write_lists
from askwho.store.facts import Facts

_STATE = "assignment_files"
_FILES_REMEMBERED = 100


def write_assignments(
    path: str, questions: Sequence[OpenQuestion], new: Mapping[str, Listed], method: str, facts: Facts
) -> None:
    """Write the new assignments to a file.

    If it still holds those of an earlier run, it is left alone when there are no new ones, and is otherwise
    first renamed: `today.csv` to `today.1.csv`, or the next free number. The store keeps the checksums by
    which such files are recognised.
    """
    file, written = Path(path), facts.state(_STATE, [])
    if file.is_file() and zlib.crc32(file.read_bytes()) in written:
        if not any(new.values()):
            logger.info("%s still holds the assignments of an earlier run.", path)
            return
        numbered = (file.with_stem(f"{file.stem}.{number}") for number in count(1))
        aside = next(name for name in numbered if not name.exists())
        file.rename(aside)
        logger.info("The assignments of an earlier run are now in %s", aside)
    write_lists(path, questions, new.values(), method)
    if any(new.values()) and file.is_file():
        with facts.database.transaction():
            facts.set_state(_STATE, [*written, zlib.crc32(file.read_bytes())][-_FILES_REMEMBERED:])
