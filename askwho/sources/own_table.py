"""A small table that is not a community's export, with columns under our own names."""

import os
from pathlib import Path

from askwho.errors import InputError
from askwho.sources.files import TABLE_FILES
from askwho.sources.files.file import File
from askwho.sources.rows import Rows, exact_names


def read_own_table(path: str | os.PathLike[str], holding: str) -> Rows:
    path = Path(path).expanduser()
    if path.suffix.lower() not in TABLE_FILES or not path.is_file():
        raise InputError(f"{path}: give an existing table of {holding} ({', '.join(TABLE_FILES)})")
    return TABLE_FILES[path.suffix.lower()].read_rows(File(path, str(path)), exact_names)
