"""Expands paths, folders, globs and archives into a flat list of uncompressed files."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from askwho.errors import InputError
from askwho.sources.files.archives import Unpacker, is_archive, is_compressed
from askwho.sources.files.compression import SIGNATURE_SIZE, refuse_zstandard
from askwho.sources.files.file import File

_MAX_ARCHIVE_DEPTH = 2
# zulip-archive escapes a topic's first character with a dot, as it does for every resolved topic.
_ZULIP_TOPIC = re.compile(r"\.[0-9A-F]{2}.*\.json")


def matching(pattern: Path) -> list[Path]:
    """Return the path itself if it exists, and otherwise the paths that match it as a glob."""
    if pattern.exists():
        return [pattern]
    if paths := sorted(glob.glob(str(pattern), recursive=True)):
        return [Path(path) for path in paths]
    raise InputError(f"{pattern}: no such file or folder; check the path")


def expand(path: Path, scratch: Path, wanted: Callable[[str], bool], given: bool) -> Iterator[File]:
    """Yield the files in a path, unpacking any archives.

    Args:
        path: A file, folder or archive.
        scratch: The temporary folder to unpack into.
        wanted: Says by name whether to take a file that lies inside a folder or archive.
        given: Whether the user named this very path.
    """

    def is_wanted(name: str) -> bool:
        return not any(map(_is_hidden, PurePath(name).parts)) and wanted(name)

    files = _walk(path, is_wanted) if path.is_dir() else [File(path, str(path), given)]
    for file in files:
        if file.given:
            refuse_zstandard(file.head(SIGNATURE_SIZE), file.name)
        if is_archive(file) or is_compressed(file):
            yield from _unpacked(file, Unpacker(file, scratch, is_wanted), 1)
        else:
            yield file


def _is_hidden(name: str) -> bool:
    if _ZULIP_TOPIC.fullmatch(name):
        return False
    return name not in (".", "..") and name.startswith((".", "~$", "__MACOSX"))


def _walk(top: Path, wanted: Callable[[str], bool]) -> Iterator[File]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(top, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if not _is_hidden(name))
        paths = [Path(folder, name) for name in sorted(names) if wanted(name)]
        yield from (File(path, str(path)) for path in paths if path.is_file())


def _unpacked(file: File, unpacker: Unpacker, depth: int) -> Iterator[File]:
    if is_archive(file) and depth > _MAX_ARCHIVE_DEPTH:
        raise InputError(
            f"{file.name}: archives are nested over {_MAX_ARCHIVE_DEPTH} deep; unpack the outer one"
        )
    file = unpacker.decompressed(file)
    if not is_archive(file):
        yield file
        return
    for entry in unpacker.entries(file):
        yield from _unpacked(entry, unpacker, depth + 1)
