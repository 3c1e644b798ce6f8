"""A snapshot: objects saved as one file of arrays and a JSON manifest, without pickle.

The manifest holds the objects' other attributes, the stamp of what made them, and a checksum of each block
of the array file. A writer adds a new array file and then replaces the manifest in one step. Nothing is
synced to disk, because a snapshot that a crash has damaged fails its checksums and is rebuilt.
"""

import json
import mmap
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

from askwho._util.arrays import Array
from askwho._util.memory import limit_memory
from askwho._util.parallel import on_threads
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.serialisable import Serialisable
from askwho.index.structures.string_pool import ERASED, ByteRange

MANIFEST = "manifest.json"
BLOCK_BYTES = 4 * 2**20
_ALIGNMENT = 64


class UnusableCacheError(Exception):
    """The cache has to be rebuilt. The message completes the sentence "The cache ..."."""


class Snapshot:
    """A snapshot on disk. `state` holds the saved objects by name."""

    def __init__(self, folder: Path, file_name: str) -> None:
        self.folder = folder
        self.file_name = file_name
        self.state: dict[str, Any] = {}
        # For each growable array: its offset in the file, and how many bytes were saved.
        self._extents: dict[GrowableArray, tuple[int, int]] = {}
        # Whether a writer was killed between naming ranges in the manifest and overwriting them.
        self._is_erasure_unfinished = False

    @classmethod
    def write(cls, folder: Path, state: dict[str, Any], stamp: Mapping[str, Any]) -> "Snapshot":
        """Replace the folder's snapshot. The caller keeps other writers out.

        `state` holds arrays, JSON values, `Serialisable` objects and dicts of these. It is written in
        order, and a `Future` in it is waited for when its turn comes. `stamp` is any JSON object that
        describes what made them.
        """
        folder.mkdir(exist_ok=True)
        snapshot = cls(folder, f"arrays-{uuid.uuid4().hex}.bin")
        snapshot.state = state
        try:
            with (folder / snapshot.file_name).open("wb") as file:
                objects = snapshot._describe(state, file)
                file.truncate(file.tell() + _ALIGNMENT)
            manifest = {
                "stamp": stamp,
                "file": snapshot.file_name,
                "checksums": snapshot._checksums(erased=[]),
                "erased": [],
                "objects": objects,
            }
            with _manifest_lock(folder):
                _write_manifest(folder, manifest)
        finally:
            remove_unused_files(folder)
        return snapshot

    @classmethod
    def read(cls, folder: Path, stamp: Mapping[str, Any]) -> "Snapshot":
        """Open the folder's snapshot, or raise `UnusableCacheError`.

        Arrays are mapped copy-on-write, so changing them in memory leaves the file as it is.
        """
        while True:
            manifest = _read_manifest(folder)
            if manifest["stamp"] != stamp:
                raise UnusableCacheError("was made by another version of askwho, or from other data")
            snapshot = cls(folder, manifest["file"])
            try:
                if snapshot._checksums(manifest["erased"]) == manifest["checksums"]:
                    snapshot.state = snapshot._restore(manifest["objects"], snapshot._map(manifest["erased"]))
                    snapshot._is_erasure_unfinished = bool(snapshot._not_erased(manifest["erased"]))
                    return snapshot
            except (FileNotFoundError, ValueError):
                pass  # The array file is gone or empty.
            # A writer may have replaced the snapshot while it was being read.
            if _read_manifest(folder) == manifest:
                raise UnusableCacheError("is damaged")

    def is_current(self) -> bool:
        """Whether this is still the folder's snapshot."""
        return _current_file(self.folder) == self.file_name

    def erase(self, ranges: Iterable[ByteRange]) -> None:
        """Overwrite these bytes in the file with `ERASED`, unless another snapshot has replaced this one.

        The manifest names the ranges first, so readers get the same content however far the writing got.
        """
        places = []
        for array, start, end in ranges:
            offset, saved = self._extents[array]
            if start < saved:
                places.append([offset + start, offset + min(end, saved)])
        if not (places or self._is_erasure_unfinished) or not self.is_current():
            return
        with _manifest_lock(self.folder):
            if not self.is_current():
                return
            manifest, self._is_erasure_unfinished = _read_manifest(self.folder), False
            places = self._not_erased(manifest["erased"] + places)
            if not places:
                return
            for block in {block for start, end in places for block in _blocks(start, end)}:
                # A block that was damaged already must go on failing its checksum.
                if self._checksum(manifest["erased"], block) == manifest["checksums"][block]:
                    manifest["checksums"][block] = self._checksum(places, block)
            _write_manifest(self.folder, manifest | {"erased": places})
            with (self.folder / self.file_name).open("r+b") as file:
                for start, end in places:
                    file.seek(start)
                    file.write(bytes([ERASED]) * (end - start))

    def _not_erased(self, places: list[list[int]]) -> list[list[int]]:
        """Those of these ranges of the file that have yet to be overwritten."""
        on_disk = self._map()
        return [[start, end] for start, end in places if (on_disk[start:end] != ERASED).any()]

    def _map(self, erased: Iterable[list[int]] = ()) -> Array:
        """The array file as bytes, with the given ranges erased."""
        with (self.folder / self.file_name).open("rb") as file:
            content = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        for start, end in erased:
            content[start:end] = ERASED
        return content

    def _checksum(self, erased: list[list[int]], block: int) -> str:
        """Hash one block. Each has a mapping of its own, so that the whole file is never in memory."""
        start, end = block * BLOCK_BYTES, (block + 1) * BLOCK_BYTES
        content = self._map([place for place in erased if place[0] < end and place[1] > start])
        return xxhash.xxh3_64_hexdigest(content[start:end].data)

    def _checksums(self, erased: list[list[int]]) -> list[str]:
        size = (self.folder / self.file_name).stat().st_size
        return list(on_threads(self._checksum, _blocks(0, size), erased))

    def _describe(self, value: Any, file: BinaryIO) -> Any:
        """The value as JSON. Its arrays are written to the file."""
        if isinstance(value, GrowableArray):
            # The spare rows are a hole in the file. They let the mapped array grow without being copied.
            room = _write_array(file, value.array, spare_rows=len(value) // 16 + 64)
            self._extents[value] = room["offset"], value.array.nbytes
            fields = {"room": room, "size": value.size, "fill": value.fill}
            return {"class": GrowableArray.stored_name(), "fields": fields}
        if isinstance(value, np.ndarray):
            return _write_array(file, value, spare_rows=0)
        if isinstance(value, Serialisable):
            public = {name: field for name, field in vars(value).items() if not name.startswith("_")}
            return {"class": value.stored_name(), **self._describe(public, file)}
        if isinstance(value, Future):
            return self._describe(value.result(), file)
        if isinstance(value, dict):
            return {"fields": {name: self._describe(field, file) for name, field in value.items()}}
        return value

    def _restore(self, described: Any, content: Array) -> Any:
        """The inverse of `_describe`."""
        if not isinstance(described, dict):
            return described
        if "offset" in described:
            dtype = described["dtype"]
            dtype = dtype if isinstance(dtype, str) else list(map(tuple, dtype))
            return np.ndarray(described["shape"], dtype, content, described["offset"])
        fields = {name: self._restore(field, content) for name, field in described["fields"].items()}
        if "class" not in described:
            return fields
        value = object.__new__(Serialisable.subclasses[described["class"]])
        vars(value).update(fields)
        value.after_load()
        if isinstance(value, GrowableArray):
            self._extents[value] = described["fields"]["room"]["offset"], value.array.nbytes
        return value


def unused_files(folder: Path) -> list[Path]:
    """Array files that the manifest does not name: replaced, being written, or left by a killed writer."""
    current = _current_file(folder)
    return [path for path in folder.glob("arrays-*.bin") if path.name != current]


def remove_unused_files(folder: Path) -> None:
    """Remove what `unused_files` lists. The caller keeps other writers out."""
    for path in unused_files(folder):
        path.unlink(missing_ok=True)


def _write_array(file: BinaryIO, array: Array, spare_rows: int) -> dict[str, Any]:
    offset = file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
    shape = (len(array) + spare_rows, *array.shape[1:])
    content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for start in range(0, len(content), BLOCK_BYTES):
        file.write(content[start : start + BLOCK_BYTES].data)
        limit_memory()
    file.seek(offset + int(np.prod(shape)) * array.itemsize)
    return {"offset": offset, "shape": shape, "dtype": np.lib.format.dtype_to_descr(array.dtype)}


def _blocks(start: int, end: int) -> range:
    return range(start // BLOCK_BYTES, (end - 1) // BLOCK_BYTES + 1)


@contextmanager
def _manifest_lock(folder: Path) -> Iterator[None]:
    """Lock the manifest briefly. This lock is separate so that erasing need not wait for training."""
    from filelock import FileLock

    with FileLock(folder / "manifest.lock"):
        yield


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    checksum = xxhash.xxh3_64_hexdigest(json.dumps(manifest).encode())
    draft = folder / f"{MANIFEST}.new"
    draft.write_text(json.dumps({"checksum": checksum, **manifest}))
    draft.replace(folder / MANIFEST)


def _read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
    except FileNotFoundError:
        raise UnusableCacheError("is missing") from None
    except (ValueError, TypeError):
        raise UnusableCacheError("is damaged") from None
    if manifest.pop("checksum", None) != xxhash.xxh3_64_hexdigest(json.dumps(manifest).encode()):
        raise UnusableCacheError("is damaged")
    return manifest


def _current_file(folder: Path) -> str | None:
    try:
        return str(_read_manifest(folder)["file"])
    except UnusableCacheError:
        return None
