"""Texts as numbers, in arrays that can be memory-mapped.

Lists of texts travel "packed": as UTF-8 bytes with a zero byte after each text.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i64, inlined, kernel, prefetch, u64
from askwho.index.cache.serialisable import Serialisable
from askwho.index.structures.growable import GrowableArray

ABSENT = -1
# The byte that overwrites an erased text. It is not valid in UTF-8, so no look-up matches it.
ERASED = 0xFF
_HASH_START = np.uint64(0xCBF29CE484222325)
_HASH_FACTOR = np.uint64(0x100000001B3)
_STIR = np.uint64(0x9E3779B97F4A7C15)
# Texts are looked up in groups of this many, so that their waits for memory overlap.
_AHEAD = 32


def pack(texts: Iterable[str]) -> Array:
    listed = [*texts, ""]
    joined = "\0".join(listed)
    if joined.count("\0") >= len(listed):
        joined = "\0".join([text.replace("\0", " ") for text in listed])
    return np.frombuffer(bytearray(joined, "utf-8", "replace"), np.uint8)


def unpack(packed: Array) -> list[str]:
    return packed.tobytes().decode(errors="ignore").split("\0")[:-1]


def select(packed: Array, chosen: Array) -> Array:
    """The texts at the true places of `chosen`."""
    if chosen.all():
        return packed
    sizes = np.diff(np.flatnonzero(packed == 0), prepend=-1)
    return packed[np.repeat(chosen, sizes)]


@inlined
def _hash_from(packed: Array, start: int) -> tuple[np.uint64, int]:
    """The FNV-1a hash of the text that begins at `start`, and where it ends."""
    code = _HASH_START
    end = start
    while packed[end]:
        code = (code ^ np.uint64(packed[end])) * _HASH_FACTOR
        end += 1
    return code, end


@inlined
def _bucket(code: np.uint64, mask: int) -> int:
    # FNV barely stirs its last byte, and ids often differ in nothing else.
    return i64((code ^ code >> np.uint64(29)) * _STIR >> np.uint64(32)) & mask


@kernel
def _rehash(table: Array, letters: Array, starts: Array, count: int) -> None:
    """Enter the first `count` texts, apart from the erased ones, in an empty hash table."""
    mask = len(table) - 1
    for number in range(count):
        if letters[starts[number]] != ERASED:
            place = _bucket(_hash_from(letters, starts[number])[0], mask)
            while table[place]:
                place = (place + 1) & mask
            table[place] = number + 1


@kernel
def digests(packed: Array, count: int) -> Array:
    codes = np.empty(count, np.uint64)
    start = 0
    for text in range(count):
        codes[text], end = _hash_from(packed, start)
        start = end + 1
    return codes


@kernel
def look_up(
    packed: Array, table: Array, letters: Array, starts: Array, count: int, room: int
) -> tuple[Array, int, int]:
    """Number the packed texts. With `room`, unknown ones are added, and it stops when that runs out.

    Returns the numbers, the bytes read and the new count.
    """
    numbers = np.empty(len(packed), np.int32)
    mask = len(table) - 1
    places, ends = np.empty(_AHEAD, np.int64), np.empty(_AHEAD, np.int64)
    done = start = hashed = 0
    while start < len(packed):
        if done == hashed:
            end = start - 1
            while end + 1 < len(packed) and hashed < done + _AHEAD:
                code, end = _hash_from(packed, end + 1)
                place = _bucket(code, mask)
                places[hashed - done], ends[hashed - done] = place, end
                prefetch(table, place)
                hashed += 1
            for coming in range(hashed - done):
                prefetch(starts, table[places[coming]] - 1)
            for coming in range(hashed - done):
                prefetch(letters, starts[max(table[places[coming]] - 1, 0)])
        place, end = places[done % _AHEAD], ends[done % _AHEAD]
        number = ABSENT
        while end > start and table[place]:
            held = starts[table[place] - 1]
            same = 0
            while same <= end - start and letters[held + same] == packed[start + same]:
                same += 1
            if same > end - start:
                number = table[place] - 1
                break
            place = (place + 1) & mask
        if number == ABSENT and end > start and room:
            if count == room or starts[count] + end - start >= len(letters):
                break
            for offset in range(end + 1 - start):
                letters[starts[count] + offset] = packed[start + offset]
            starts[count + 1] = starts[count] + end + 1 - start
            number = count
            count += 1
            table[place] = count
        numbers[done] = number
        done += 1
        start = end + 1
    return numbers[:done], start, count


@kernel
def _number(packed: Array, table: Array, letters: Array, starts: Array, count: int) -> int:
    return look_up(packed, table, letters, starts, count, i64(0))[0][0]


@kernel
def _gather(letters: Array, starts: Array, numbers: Array) -> Array:
    size = 0
    for number in numbers:
        size += 1 if number == ABSENT else starts[number + 1] - starts[number]
    packed, size = np.zeros(size, np.uint8), 0
    for number in numbers:
        if number != ABSENT:
            for at in range(u64(starts[number]), u64(starts[number + 1] - 1)):
                packed[u64(size)] = letters[at]
                size += 1
        size += 1
    return packed


class ByteRange(NamedTuple):
    """The bytes from `start` up to `end` of a growable array's memory."""

    array: GrowableArray
    start: int
    end: int


class StringPool(Serialisable):
    """Distinct texts, numbered in order of arrival. The empty text is `ABSENT`."""

    def __init__(self) -> None:
        self.count = 0
        self.letters = GrowableArray(np.uint8)
        self._resize(256)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> str:
        if number == ABSENT:
            return ""
        start, end = self.extent(number)
        return self.letters.array[start:end].tobytes().decode(errors="ignore")

    def extent(self, number: int) -> tuple[int, int]:
        """Where a text starts and ends in `letters`."""
        return int(self.starts[number]), int(self.starts[number + 1] - 1)

    def byte_range(self, number: int) -> ByteRange:
        """Where a text lies. Once that is overwritten with `ERASED`, its number reads as the empty text."""
        return ByteRange(self.letters, *self.extent(number))

    def take(self, numbers: Array) -> list[str]:
        return unpack(_gather(self.letters.array, self.starts, numbers.astype(np.int32, copy=False)))

    def packed(self, first: int = 0) -> Array:
        return self.letters.array[self.starts[first] : self.starts[self.count]]

    def since(self, number: int) -> list[str]:
        return unpack(self.packed(number))

    def find(self, packed: Array) -> Array:
        return look_up(packed, self.table, self.letters.array, self.starts, self.count, 0)[0]

    def number(self, text: str) -> int:
        return _number(pack([text]), self.table, self.letters.array, self.starts, self.count)

    def add(self, packed: Array) -> Array:
        parts = []
        while True:
            room = len(self.starts) - 1
            numbers, read, self.count = look_up(
                packed, self.table, self.letters.array, self.starts, self.count, room
            )
            parts.append(numbers)
            if not len(packed := packed[read:]):
                return np.concatenate(parts)
            if self.count == room:
                self._resize(room * (8 if room < 2**20 else 2))
            else:
                self.letters.grow_to(len(self.letters) * 2 + 4096)

    def _resize(self, room: int) -> None:
        starts = np.zeros(room + 1, np.int64)
        if self.count:
            starts[: self.count + 1] = self.starts[: self.count + 1]
        self.starts: Array = starts
        self.table: Array = np.zeros(2 * room, np.int32)
        _rehash(self.table, self.letters.array, self.starts, self.count)
