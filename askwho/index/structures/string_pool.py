"""A string pool: distinct strings with consecutive numbers, kept in arrays that can be memory-mapped.

Kernels take a list of strings in packed form, which is one uint8 array of their UTF-8 bytes with a zero byte
after each string.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array, BoolArray, Int32Array, Int64Array, UInt8Array
from askwho._util.jit import i64, inlined, kernel, prefetch, u64
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.serialisable import Serialisable

# The number that stands for no string, person, slot or row.
ABSENT = -1
# The byte that overwrites an erased text. It is not valid in UTF-8, so no look-up matches it.
ERASED = 0xFF
_HASH_START = np.uint64(0xCBF29CE484222325)
_HASH_FACTOR = np.uint64(0x100000001B3)
_MIX_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# Strings are looked up in groups of this many, so that their cache misses overlap.
_AHEAD = 32


def pack(texts: Iterable[str]) -> Array:
    """Return the strings in packed form. A NUL character within a string becomes a space."""
    encoded = [text.encode("utf-8", "replace").replace(b"\0", b" ") for text in texts]
    return np.frombuffer(bytearray(b"\0").join([*encoded, b""]), np.uint8)


def unpack(packed: UInt8Array) -> list[str]:
    """Return the strings of a packed array. An erased string comes out empty."""
    return packed.tobytes().decode(errors="ignore").split("\0")[:-1]


def select(packed: UInt8Array, chosen: BoolArray) -> Array:
    """Return, in packed form, the packed strings for which `chosen` is true."""
    if chosen.all():
        return packed
    sizes = np.diff(np.flatnonzero(packed == 0), prepend=-1)
    return packed[np.repeat(chosen, sizes)]


@inlined
def _hash_from(packed: UInt8Array, start: int) -> tuple[np.uint64, int]:
    """Return the FNV-1a hash of the string that begins at `start`, and the offset of its end."""
    code = _HASH_START
    end = start
    while packed[end]:
        code = (code ^ np.uint64(packed[end])) * _HASH_FACTOR
        end += 1
    return code, end


@inlined
def _bucket(code: np.uint64, mask: int) -> int:
    # FNV hardly mixes in the last byte, and ids often differ in nothing else.
    return i64((code ^ code >> np.uint64(29)) * _MIX_FACTOR >> np.uint64(32)) & mask


@kernel
def _rehash(table: Int32Array, letters: UInt8Array, starts: Int64Array, count: int) -> None:
    """Enter the first `count` texts, apart from the erased ones, in an empty hash table."""
    mask = len(table) - 1
    for number in range(count):
        if letters[starts[number]] != ERASED:
            place = _bucket(_hash_from(letters, starts[number])[0], mask)
            while table[place]:
                place = (place + 1) & mask
            table[place] = number + 1


@kernel
def digests(packed: UInt8Array, count: int) -> Array:
    """Return the uint64 hash of each of the first `count` packed strings."""
    codes = np.empty(count, np.uint64)
    start = 0
    for text in range(count):
        codes[text], end = _hash_from(packed, start)
        start = end + 1
    return codes


@kernel
def look_up(
    packed: UInt8Array, table: Int32Array, letters: UInt8Array, starts: Int64Array, count: int, room: int
) -> tuple[Array, int, int]:
    """Find packed strings in a pool, and add the unknown ones unless `room` is 0.

    `table`, `letters`, `starts` and `count` are the attributes of a `StringPool`. `room` is the number of
    strings that the pool can hold. The function stops early when the pool is full.

    Returns:
        The int32 number of each string that was read (`ABSENT` if it is empty or was not found), the number
            of bytes that were read, and the new `count`.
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
            stored = starts[table[place] - 1]
            same = 0
            while same <= end - start and letters[stored + same] == packed[start + same]:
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
def _gather(letters: UInt8Array, starts: Int64Array, numbers: Array) -> Array:
    """Return the pool's strings with these numbers in packed form. `ABSENT` gives an empty string."""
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
    """Distinct strings, numbered in order of arrival. The empty string has the number `ABSENT`.

    Attributes:
        count: The number of strings.
        letters: The strings in packed form.
        starts: The offset of each string in `letters`, followed by the end of the last.
        table: A hash table with linear probing. A bucket holds a string's number plus 1, or 0 if it is free.
    """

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
        """Return the offsets in `letters` at which a string starts and ends."""
        return int(self.starts[number]), int(self.starts[number + 1] - 1)

    def byte_range(self, number: int) -> ByteRange:
        """Return a string's bytes. Once they are overwritten with `ERASED`, it reads as empty."""
        return ByteRange(self.letters, *self.extent(number))

    def take(self, numbers: Array) -> list[str]:
        """Return the strings with these numbers."""
        return unpack(_gather(self.letters.array, self.starts, numbers.astype(np.int32, copy=False)))

    def packed(self, first: int = 0) -> Array:
        """Return the strings from number `first` on, in packed form."""
        return self.letters.array[self.starts[first] : self.starts[self.count]]

    def since(self, number: int) -> list[str]:
        """Return the strings from this number on."""
        return unpack(self.packed(number))

    def find(self, packed: UInt8Array) -> Array:
        """Return the number of each packed string, or `ABSENT` for one that is not in the pool."""
        return look_up(packed, self.table, self.letters.array, self.starts, self.count, 0)[0]

    def number(self, text: str) -> int:
        return int(self.find(pack([text]))[0])

    def add(self, packed: UInt8Array) -> Array:
        """Return the number of each packed string, adding those that are not in the pool."""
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
        self.starts: Int64Array = starts
        self.table: Int32Array = np.zeros(2 * room, np.int32)
        _rehash(self.table, self.letters.array, self.starts, self.count)
