"""Sparse matrices: an append-only forward index, and posting lists that can be changed in place.

A cell is one stored (key, value) pair of either. In an inverted index, it is a posting.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from askwho._util.arrays import Array, Float32Array, Int8Array, Int64Array, UInt32Array
from askwho._util.jit import inlined, kernel, prefetch, subroutine, u64
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.serialisable import Serialisable

# The columns of `MutablePostings.spans`: where a row starts in the pool, how many postings it has, how many
# it has room for, and how many of them are in its tail.
START, SIZE, ROOM, TAIL = range(4)
# A posting whose insertion would shift more than this many others goes into its row's tail instead.
_LONG_SHIFT = 1024
# Rows of a forward index are read in chunks of this many, which bounds the working memory.
ROWS_AT_ONCE = 5_000
_NO_VALUES = np.zeros(0, np.float32)


class Vector(NamedTuple):
    """A sparse vector: the terms or topics of a text, and the count or share of each."""

    keys: UInt32Array
    values: Array


class RowArrays(NamedTuple):
    """`ForwardIndex` as kernels take it."""

    starts: Int64Array
    keys: UInt32Array
    values: Array


class PostingArrays(NamedTuple):
    """`MutablePostings` as kernels take it. `row_of` reads one posting list."""

    spans: Int64Array  # (rows, 4): each list's `START`, `SIZE`, `ROOM` and `TAIL`
    keys: UInt32Array  # (pool,): the postings' keys, such as slots or question numbers
    values: Float32Array  # (pool,): the postings' counts or weights


@kernel
def _gather(starts: Int64Array, keys: UInt32Array, values: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Implement `ForwardIndex.cells` on the CSR arrays `starts`, `keys` and `values`."""
    total = 0
    for row in rows:
        total += starts[row + 1] - starts[row]
    owners = np.empty(total, np.uint32)
    found_keys = np.empty(total, np.uint32)
    found_values = np.empty(total, np.float32)
    done = 0
    for owner in range(len(rows)):
        if owner + 4 < len(rows):
            prefetch(keys, starts[rows[owner + 4]])
            prefetch(values, starts[rows[owner + 4]])
        start, end = starts[rows[owner]], starts[rows[owner] + 1]
        for offset in range(end - start):
            place, cell = u64(done + offset), u64(start + offset)
            owners[place], found_keys[place], found_values[place] = owner, keys[cell], values[cell]
        done += end - start
    return owners, found_keys, found_values


@kernel
def _net_cells(
    starts: Int64Array,
    keys: UInt32Array,
    values: Array,
    rows: Array,
    targets: Array,
    signs: Int8Array,
    sums: Array,
) -> tuple[Array, Array, Array]:
    """Sum signed rows of a CSR matrix by target. Returns key, target and amount of each sum that is not 0.

    `rows`, `targets` and `signs` have one element for each row to add, and equal targets are adjacent.
    `sums` is working space with an element for each key. It is all zero before and after.
    """
    total = 0
    for row in rows:
        total += starts[row + 1] - starts[row]
    found_keys, found_targets = np.empty(total, np.uint32), np.empty(total, np.uint32)
    amounts = np.empty(total, np.float32)
    done = run_start = 0
    for place in range(len(rows)):
        sign = signs[place]
        for cell in range(u64(starts[rows[place]]), u64(starts[rows[place] + 1])):
            sums[keys[cell]] += sign * values[cell]
        if place + 1 == len(rows) or targets[place + 1] != targets[place]:
            for member in range(run_start, place + 1):
                for cell in range(u64(starts[rows[member]]), u64(starts[rows[member] + 1])):
                    key = keys[cell]
                    if sums[key] != 0:
                        found_keys[done], found_targets[done], amounts[done] = key, targets[place], sums[key]
                        sums[key] = 0
                        done += 1
            run_start = place + 1
    return found_keys[:done], found_targets[:done], amounts[:done]


@kernel
def _count_doc_freq(starts: Int64Array, keys: UInt32Array, rows: Array, groups: Array, width: int) -> Array:
    """Implement `ForwardIndex.doc_freq` on the CSR arrays `starts` and `keys`."""
    counts = np.zeros(width, np.int64)
    last_group = np.full(width, -1, np.int32)
    for place in range(len(rows)):
        if place + 8 < len(rows):
            prefetch(starts, rows[place + 8])
            prefetch(keys, starts[rows[place + 4]])
        for key in keys[starts[rows[place]] : starts[rows[place] + 1]]:
            counts[key] += last_group[key] != groups[place]
            last_group[key] = groups[place]
    return counts


class ForwardIndex(Serialisable):
    """An append-only matrix in compressed sparse row (CSR) form, with a row for each text.

    Row `n` has the cells from `starts[n]` up to `starts[n + 1]` of `keys` and `values`.
    """

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.starts = GrowableArray(np.int64)
        self.starts.grow_to(1)
        self.keys = GrowableArray(np.uint32)
        self.values = GrowableArray(dtype)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Vector:
        start, end = self.starts.array[row : row + 2]
        return Vector(self.keys.array[start:end], self.values.array[start:end].astype(np.float32))

    @property
    def arrays(self) -> RowArrays:
        return RowArrays(self.starts.array, self.keys.array, self.values.array)

    def extend(self, ends: Int64Array, keys: UInt32Array, values: Array) -> None:
        """Append rows. `ends` gives the offset in `keys` and `values` at which each row ends."""
        self.starts.extend(ends + len(self.keys))
        self.keys.extend(keys)
        self.values.extend(values)

    def cells(self, rows: Array) -> tuple[Array, Array, Array]:
        """Return three arrays over these rows' cells: the position in `rows`, the key and the value."""
        return _gather(*self.arrays, rows.astype(np.int64))

    def postings_in_chunks(
        self, rows: Array, targets: Array, signs: Int8Array
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield these rows' cells as arguments for `MutablePostings.add`, a chunk at a time.

        Each row has a target, such as a slot, and a sign. A cell becomes (key, target, value * sign).
        """
        for start in range(0, len(rows), ROWS_AT_ONCE):
            owners, keys, values = self.cells(rows[start : start + ROWS_AT_ONCE])
            yield keys, targets[start:][owners].astype(np.uint32), values * signs[start:][owners]

    def net_postings_in_chunks(
        self, rows: Array, targets: Array, signs: Int8Array, width: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield what `postings_in_chunks` does, but summed by target and key, and without zero sums.

        The values must be whole numbers. `width` is the number of keys. Targets come in ascending order.
        """
        matrix, sums = self.arrays, np.zeros(width, np.int32)
        by_target = np.argsort(targets, kind="stable")
        for start in range(0, len(rows), ROWS_AT_ONCE):
            chunk = by_target[start : start + ROWS_AT_ONCE]
            yield _net_cells(*matrix, rows[chunk], targets[chunk], signs[chunk], sums)

    def doc_freq(self, rows: Array, groups: Array, width: int) -> Array:
        """Return the document frequency of each of `width` keys.

        `groups` gives the document that each of `rows` belongs to. A document's rows must be adjacent.
        """
        rows, groups = rows.astype(np.int64), groups.astype(np.int32)
        return _count_doc_freq(self.starts.array, self.keys.array, rows, groups, width)


@inlined
def seek(keys: UInt32Array, low: int, high: int, key: int) -> int:
    """Binary search: return the first position from `low` up to `high` whose key is at least `key`."""
    while low < high:
        middle = (low + high) >> 1
        if keys[u64(middle)] < key:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def find_cell(spans: Int64Array, keys: UInt32Array, row: int, key: int) -> int:
    """Return the position in the pool of a row's posting with this key, or -1 if it has none."""
    end = spans[row, START] + spans[row, SIZE]
    tail = end - spans[row, TAIL]
    place = seek(keys, spans[row, START], tail, key)
    if place < tail and keys[place] == key:
        return place
    place = seek(keys, tail, end, key)
    return place if place < end and keys[place] == key else -1


@subroutine
def _move(keys: UInt32Array, values: Array, source: int, target: int, count: int) -> None:
    """Move `count` postings within the pool. The source and the target may overlap."""
    old, new = np.uint64(source), np.uint64(target)
    for step in range(count):
        offset = np.uint64(step if target < source else count - 1 - step)
        keys[new + offset], values[new + offset] = keys[old + offset], values[old + offset]


@subroutine
def _merge_tail(keys: UInt32Array, values: Array, start: int, tail: int, end: int) -> None:
    """Merge the sorted runs `start:tail` and `tail:end` of the pool in place."""
    tail_keys, tail_values = keys[tail:end].copy(), values[tail:end].copy()
    for last in range(len(tail_keys) - 1, -1, -1):
        place = seek(keys, start, tail, tail_keys[last])
        _move(keys, values, place, place + last + 1, tail - place)
        keys[place + last], values[place + last], tail = tail_keys[last], tail_values[last], place


@kernel
def _drop_zeros(postings: PostingArrays, rows: Array) -> None:
    """Remove the postings whose value is zero from these rows, in one pass over each."""
    spans, keys, values = postings
    for row in rows:
        kept = start = spans[row, START]
        end = start + spans[row, SIZE]
        tail = end - spans[row, TAIL]
        for cell in range(start, end):
            if values[cell] != 0:
                keys[kept], values[kept] = keys[cell], values[cell]
                kept += 1
            elif cell >= tail:
                spans[row, TAIL] -= 1
        spans[row, SIZE] = kept - start


@kernel
def _add(
    spans: Int64Array,
    keys: UInt32Array,
    values: Float32Array,
    used: int,
    keeps_tails: bool,
    appends: bool,
    rows: UInt32Array,
    at: UInt32Array,
    amounts: Float32Array,
    before: Float32Array,
    first: int,
) -> tuple[int, int, int, int]:
    """Add `amounts` to the postings with keys `at` in `rows`, and write their former values to `before`.

    Those four arrays have one element for each change, and the changes up to `first` have been made. The
    first three arguments are those of `PostingArrays`, and `used` is the size of the pool's occupied part.
    Postings that reach zero stay. `appends` is as for `MutablePostings.add`.

    Returns:
        The number of changes that were made before the pool ran out of room, and the new `used`. Once all
        are made, also the net number of postings gained, and the number of changes that left a zero.
    """
    for cell in range(first, len(rows)):
        if cell + 16 < len(rows):
            prefetch(spans, spans.shape[1] * rows[cell + 16])
            coming = spans[rows[cell + 8], START] + spans[rows[cell + 8], SIZE]
            prefetch(keys, coming - 1)
            prefetch(values, coming)
        row, key = rows[cell], at[cell]
        start, size, tail_size = spans[row, START], spans[row, SIZE], spans[row, TAIL]
        end = start + size
        is_last = appends or (tail_size == 0 and (size == 0 or keys[u64(end - 1)] < key))
        if is_last:
            place = -1
        elif keys[u64(end - 1)] == key:
            place = end - 1
        else:
            place = find_cell(spans, keys, row, key)
        if place >= 0:
            before[u64(cell)] = values[u64(place)]
            values[u64(place)] += amounts[u64(cell)]
            continue
        if size == spans[row, ROOM]:
            # The row is full, so it moves to the end of the pool.
            room = size + min(size // 2, size // 8 + 64) + 2
            if used + room > len(keys):
                return cell, used, 0, 0
            _move(keys, values, start, used, size)
            spans[row, START], spans[row, ROOM] = used, room
            start, end, used = used, used + size, used + room
        place = end
        if not is_last:
            place = seek(keys, end - tail_size if tail_size else start, end, key)
            if tail_size or end - place > _LONG_SHIFT:
                place = place if tail_size else end
                spans[row, TAIL] = tail_size = tail_size + 1
            _move(keys, values, place, place + 1, end - place)
        keys[u64(place)], values[u64(place)], before[u64(cell)] = key, amounts[u64(cell)], 0
        spans[row, SIZE] += 1
        if tail_size * tail_size > 4 * size:
            _merge_tail(keys, values, start, end + 1 - tail_size, end + 1)
            spans[row, TAIL] = 0
    gained = emptied = 0
    for cell in range(len(rows)):
        row, is_empty = rows[cell], before[cell] + amounts[cell] == 0
        gained, emptied = gained + (before[cell] == 0) - is_empty, emptied + is_empty
        # Tails are merged once a call, since shifting a long row for each of its cells takes quadratic time.
        if not keeps_tails and spans[row, TAIL]:
            end = spans[row, START] + spans[row, SIZE]
            _merge_tail(keys, values, spans[row, START], end - spans[row, TAIL], end)
            spans[row, TAIL] = 0
    return len(rows), used, gained, emptied


class MutablePostings(Serialisable):
    """Posting lists that can be changed in place. Each is a row of (key, value) pairs in key order.

    All rows lie in one pool, each contiguous and with some room to grow. A posting whose value reaches zero
    is removed. With `tails`, a long row may end in a short second sorted run, its tail, which keeps
    insertions cheap. `count` is the total number of postings.
    """

    def __init__(self, expected: Array | None = None, tails: bool = False) -> None:
        """`expected` gives each row's size, so that a bulk load need not move rows."""
        self.tails = tails
        self.spans = GrowableArray(np.int64, 4)
        self.keys = GrowableArray(np.uint32)
        self.values = GrowableArray(np.float32)
        self.used = self.count = 0
        if expected is not None:
            room = expected + expected // 32
            zeros = np.zeros_like(room)
            self.spans.extend(np.column_stack([np.cumsum(room) - room, zeros, room, zeros]))
            self.used = int(room.sum())
            for pool in (self.keys, self.values):
                # Memory that is never written costs nothing, and spares a copy of the pool later.
                pool.reserve(3 * self.used)
                pool.grow_to(self.used)

    @property
    def arrays(self) -> PostingArrays:
        """The arrays that a kernel needs in order to read rows with `row_of`."""
        return PostingArrays(self.spans.array, self.keys.array, self.values.array)

    @property
    def sizes(self) -> Array:
        return self.spans.array[:, SIZE]

    def __getitem__(self, row: int) -> Vector:
        start, size = self.spans.array[row, :ROOM].tolist()
        return Vector(self.keys.array[start : start + size], self.values.array[start : start + size])

    def cells(self, rows: Array | slice = slice(None)) -> tuple[Array, Array, Array]:
        """Return three arrays over these rows' postings: the position in `rows`, the key and the value."""
        starts, sizes = self.spans.array[rows, :ROOM].T
        owners = np.repeat(np.arange(len(sizes)), sizes)
        places = np.arange(len(owners)) + (starts - (np.cumsum(sizes) - sizes))[owners]
        return owners, self.keys.array[places], self.values.array[places]

    def add(self, rows: Array, keys: UInt32Array, amounts: Array, appends: bool = False) -> Array:
        """Add amounts to the postings (row, key) in order, and return the value that each had before.

        `appends` promises that each key is above all of its row's. The rows are then written without being
        read, which in a mapped file makes far fewer pages resident.
        """
        if not len(rows):
            return _NO_VALUES
        rows, keys = np.ascontiguousarray(rows, np.uint32), np.ascontiguousarray(keys, np.uint32)
        amounts = np.ascontiguousarray(amounts, np.float32)
        before = np.empty(len(rows), np.float32)
        done = 0
        while True:
            matrix = self.spans.array, self.keys.array, self.values.array
            done, self.used, gained, emptied = _add(
                *matrix, self.used, self.tails, appends, rows, keys, amounts, before, done
            )
            if done == len(rows):
                break
            for pool in (self.keys, self.values):
                pool.grow_to(len(pool) * 33 // 32 + 1024)
        if emptied:
            _drop_zeros(self.arrays, np.unique(rows[before + amounts == 0]))
        self.count += gained
        return before


@inlined
def row_of(postings: PostingArrays, row: int) -> tuple[Array, Array]:
    """Return the keys and the values of one row, without copying them."""
    spans, keys, values = postings
    start = spans[row, START]
    end = start + spans[row, SIZE]
    return keys[start:end], values[start:end]


@inlined
def prefetch_rows(postings: PostingArrays, rows: Array) -> None:
    """Start to load the first postings of all these rows into the processor's cache."""
    spans, keys, values = postings
    for row in rows:
        for cell in range(spans[row, START], spans[row, START] + min(spans[row, SIZE], 128), 16):
            prefetch(keys, cell)
            prefetch(values, cell)
