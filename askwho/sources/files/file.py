"""A file to read, which may have come out of an archive."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath

_COMPRESSION = re.compile(r"\.(?:gz|bz2|xz)$", re.IGNORECASE)
_HEAD_SIZE = 2**16


def uncompressed_name(name: str) -> str:
    return _COMPRESSION.sub("", PurePath(name).name)


@dataclass(frozen=True)
class File:
    """One uncompressed file.

    Attributes:
        path: Where its bytes are on disk, which may be a temporary file.
        name: What the user would call it, such as `forum.zip/t/1.json.gz`.
    """

    path: Path
    name: str
    # Given by its own name, so it must be read or refused; a file found in a folder may be passed over.
    given: bool = False

    @cached_property
    def basename(self) -> str:
        """The name in lower case, without folders and without a compression suffix such as `.gz`."""
        return uncompressed_name(self.name).lower()

    @cached_property
    def suffix(self) -> str:
        return PurePath(self.basename).suffix

    @property
    def folder(self) -> str:
        return str(PurePath(self.name).parent)

    def head(self, size: int = _HEAD_SIZE) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)
