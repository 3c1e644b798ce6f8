"""Keeps a large index's resident memory small, on Linux, by holding its large arrays in temporary files."""

import ctypes
import mmap
import os
import shutil
import sys
import tempfile
import weakref
from pathlib import Path

import numpy as np

# An array of at least this size is kept in a file, if that leaves so much of the disk free.
LARGE_BYTES = 32 * 2**20
KEPT_FREE_BYTES = 2**30
# How much of the files may be resident: in general, and beside a view that is being built in memory.
MAX_MAPPED_BYTES, MAPPED_WHILE_BUILDING = 1536 * 2**20, 128 * 2**20
# The files may always take this share of a replay's limit, even if the rest of the process needs more.
REPLAY_SHARE = 0.3
# Its limit is checked between steps, and one step can make about so much more resident.
_REPLAY_STEP_BYTES = 500 * 10**6

_mappings: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
_mapped_after_release = 0


class ArrayFile:
    """A temporary file without a name, which holds one array. The system pages it in and out."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with this object)
        self.size = 0
        weakref.finalize(self, self._file.close)

    def mapped(self, size: int) -> mmap.mmap:
        """Extend the file with zeros to `size` bytes, and map it."""
        # Writing to a hole in a mapped file would kill the process if the disk were full by then.
        os.posix_fallocate(self._file.fileno(), 0, size)
        self.size, mapping = size, mmap.mmap(self._file.fileno(), size)
        # Otherwise reading one posting can make megabytes around it resident.
        mapping.madvise(mmap.MADV_RANDOM)
        _mappings.add(mapping)
        return mapping


def disk_has_room(size: int) -> bool:
    """Return whether the temporary files may grow by so many bytes."""
    return shutil.disk_usage(tempfile.gettempdir()).free >= size + KEPT_FREE_BYTES


def belongs_in_file(size: int) -> bool:
    """Return whether an array of so many bytes is better kept in an `ArrayFile`."""
    return sys.platform == "linux" and size >= LARGE_BYTES and disk_has_room(size)


def _resident_bytes() -> tuple[int, int]:
    """Return the process's resident memory, and how much of that is backed by files."""
    _, whole, mapped, *_ = Path("/proc/self/statm").read_text().split()
    return int(whole) * mmap.PAGESIZE, int(mapped) * mmap.PAGESIZE


def release_memory() -> None:
    """Give back the pages of the array files, which are read again as needed, and what glibc keeps freed."""
    global _mapped_after_release
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
    if _mappings:
        for mapping in list(_mappings):
            mapping.madvise(mmap.MADV_DONTNEED)
        _mapped_after_release = _resident_bytes()[1]


def limit_memory(most: int = MAX_MAPPED_BYTES) -> None:
    """Release memory if over `most` bytes of the array files are resident. Long loops call this each step."""
    if _mappings and _resident_bytes()[1] > _mapped_after_release + most:
        release_memory()


def limit_replay_memory(most: float) -> None:
    """Keep the whole process under `most` bytes, in a loop whose steps read and write all over the files.

    Pages that are released are soon needed again. So it releases only as many files as it must, and always
    the same ones, the largest, so that the others stay resident.
    """
    for mapping in sorted(_mappings, key=len, reverse=True):
        whole, mapped = _resident_bytes()
        if whole <= most - _REPLAY_STEP_BYTES or mapped <= REPLAY_SHARE * most:
            return
        mapping.madvise(mmap.MADV_DONTNEED)


def reuse_freed_memory() -> None:
    """Have glibc keep up to 60 MB of freed memory, so that a query's arrays cause no page faults.

    It does so once a block of half that size has been freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(30 * 2**20, np.uint8)
