"""Unpacks archives and compressed files, within a limit on their unpacked size.

Unpacked files are named by number, so an entry's own name never decides where it is written.
"""

import io
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from askwho._util.progress import logger, track
from askwho.errors import InputError
from askwho.sources.files.compression import SIGNATURE_SIZE, opener_for
from askwho.sources.files.file import File
from askwho.sources.rows import one_line

# Exports shrink five to thirty times, so far more than that is a decompression bomb.
MAX_EXPANSION = 200
ALWAYS_ALLOWED_SIZE = 64 * 2**20
# An empty file takes room too.
_ENTRY_SIZE = 1024
_PIECE_SIZE = 2**20

# A web server may compress a compressed file again.
_MAX_LAYERS = 2
_ZIP, _7Z = b"PK\x03\x04", b"7z\xbc\xaf\x27\x1c"
_TAR, _TAR_OFFSET = b"ustar", 257
# These are zip files too, but each is one document.
_ZIPPED_DOCUMENTS = (".xlsx", ".xlsm", ".xlsb", ".ods", ".docx", ".numbers")
_ARCHIVES = (".zip", ".7z", ".tar", ".tgz", ".tbz2", ".txz")


def is_archive(file: File) -> bool:
    """Return whether a file is an archive: by its name or, if the user gave that very file, by its bytes."""
    if file.suffix in _ARCHIVES:
        return True
    if not file.given or file.suffix in _ZIPPED_DOCUMENTS:
        return False
    head = file.head(_TAR_OFFSET + len(_TAR) + 1)
    return head.startswith((_ZIP, _7Z)) or (head.startswith(_TAR, _TAR_OFFSET) and b"\0" in head)


def is_compressed(file: File) -> bool:
    return opener_for(file.head(SIGNATURE_SIZE)) is not None


def allowed_size(path: Path) -> int:
    """Return the number of bytes that this file may unpack to."""
    return max(ALWAYS_ALLOWED_SIZE, MAX_EXPANSION * path.stat().st_size)


def too_large(name: str) -> InputError:
    return InputError(
        f"{name}: unpacks to over {MAX_EXPANSION} times its size; "
        "if you trust it, unpack it and give what it holds"
    )


class Unpacker:
    """Unpacks one of the user's files. Archives inside it count towards the same size limit."""

    def __init__(self, outermost: File, scratch: Path, wanted: Callable[[str], bool]) -> None:
        self._name, self._wanted = outermost.name, wanted
        self._folder = Path(mkdtemp(dir=scratch))
        self._allowance = allowed_size(outermost.path)
        self._count = 0

    def decompressed(self, file: File) -> File:
        """Return a decompressed copy of a gzip, bzip2 or xz file, and any other file as it is."""
        for _ in range(_MAX_LAYERS):
            opener = opener_for(file.head(SIGNATURE_SIZE))
            if opener is None:
                break
            try:
                with opener(file.path) as stream:
                    file = File(self._copy(stream), file.name, file.given)
            except Exception as error:
                raise _refusal(file, error) from None
        return file

    def entries(self, archive: File) -> list[File]:
        """Unpack an archive and return its regular files. Links and devices are left out."""
        head = archive.head(len(_7Z))
        suffix = ".zip" if head.startswith(_ZIP) else ".7z" if head == _7Z else archive.suffix
        unpack = {".zip": self._zip_entries, ".7z": self._7z_entries}.get(suffix, self._tar_entries)
        if archive.path.parent == self._folder:
            self._allowance += archive.path.stat().st_size  # It is removed below.
        try:
            entries = track(unpack(archive.path), f"Unpacking {archive.name}")
            files = [File(path, f"{archive.name}/{name.removeprefix('./')}") for name, path in entries]
        except Exception as error:  # Each codec has errors of its own.
            raise _refusal(archive, error) from None
        if archive.path.parent == self._folder:
            archive.path.unlink()
        return sorted(files, key=lambda file: file.name)

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise too_large(self._name)

    def _reserve(self, size: int) -> None:
        """Check a declared size against the limit and the free disk space, before anything is unpacked."""
        self._spend(size)
        self._allowance += size
        if size > shutil.disk_usage(self._folder).free:
            raise InputError(f"{self._name}: needs {size / 1e6:,.0f} MB; set TMPDIR to a folder with room")
        if size > ALWAYS_ALLOWED_SIZE:
            logger.info("Unpacking %s MB from %s", f"{size / 1e6:,.0f}", self._name)

    def _new_path(self) -> Path:
        self._spend(_ENTRY_SIZE)
        self._count += 1
        return self._folder / str(self._count)

    def _copy(self, stream: Any) -> Path:
        path = self._new_path()
        with path.open("wb") as copy:
            while piece := stream.read(_PIECE_SIZE):
                self._spend(len(piece))
                copy.write(piece)
        return path

    def _zip_entries(self, path: Path) -> Iterator[tuple[str, Path]]:
        with zipfile.ZipFile(path) as archive:
            chosen = [e for e in archive.infolist() if not e.is_dir() and self._wanted(e.filename)]
            self._reserve(sum(entry.file_size for entry in chosen))
            for entry in chosen:
                with archive.open(entry) as stream:
                    yield entry.filename, self._copy(stream)

    def _tar_entries(self, path: Path) -> Iterator[tuple[str, Path]]:
        with tarfile.open(path, "r:") as archive:
            for entry in archive:
                if entry.isfile() and self._wanted(entry.name):
                    yield entry.name, self._copy(archive.extractfile(entry))

    def _7z_entries(self, path: Path) -> Iterator[tuple[str, Path]]:
        import py7zr
        from py7zr.io import Py7zIO, WriterFactory

        unpacker = self
        opened: list[tuple[str, io.FileIO]] = []

        class Entry(io.FileIO, Py7zIO):
            def size(self) -> int:
                return self.tell()

            def write(self, data: bytes | bytearray) -> int:  # type: ignore[override]
                unpacker._spend(len(data))
                if super().write(data) < len(data):
                    raise OSError("no space left in the temporary folder")
                return len(data)

        class Factory(WriterFactory):
            def create(self, filename: str) -> Py7zIO:
                if opened:
                    opened[-1][1].close()
                entry = Entry(unpacker._new_path(), "w+")
                opened.append((filename, entry))
                return entry

        # Given an open file, py7zr works in one thread, so one entry is done before the next begins.
        with path.open("rb") as file, py7zr.SevenZipFile(file) as archive:
            if archive.needs_password():
                raise ValueError("it needs a password")
            listed = archive.list()
            # Entries that are not wanted may still have to be decompressed, to reach the next.
            self._spend(sum(e.uncompressed for e in listed if not self._wanted(e.filename)))
            chosen = [entry for entry in listed if entry.is_file and self._wanted(entry.filename)]
            self._reserve(sum(entry.uncompressed for entry in chosen))
            try:
                if chosen:
                    archive.extract(targets=[entry.filename for entry in chosen], factory=Factory())
            finally:
                if opened:
                    opened[-1][1].close()
        return ((name, Path(str(entry.name))) for name, entry in opened)


def _refusal(file: File, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    return InputError(
        f"{file.name}: cannot be unpacked ({one_line(error)}); "
        "download it again, or unpack it and give what it holds"
    )
