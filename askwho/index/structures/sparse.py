"""Sparse matrices: one that only gains rows, and one whose cells change in place."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from askwho._util.arrays import Array, Float32Array, Int64Array, UInt32Array
from askwho._util.jit import inlined, kernel, prefetch, u64
from askwho.index.cache.serialisable import Serialisable
from askwho.index.structures.growable import GrowableArray

START, SIZE, ROOM, TAIL = range(4)
# A cell that would push more than this many aside goes into its row's tail.
_LONG_SHIFT = 1024
ROWS_AT_ONCE = 5_000


class Vector(NamedTuple):
    """One sparse row: the terms or topics of a text, and how much of each."""

    keys: Array
    values: Array


class PostingArrays(NamedTuple):
    """`MutablePostings` as kernels take it. `row_of` reads one posting list."""

    spans: Int64Array  # (rows, 4): each list's `START`, `SIZE`, `ROOM` and `TAIL`
    keys: UInt32Array  # (pool,): the postings' keys, such as slots or question numbers
    values: Float32Array  # (pool,): the postings' counts or weights


@kernel
def _gather(starts: Array, keys: Array, values: Array, rows: Array) -> tuple[Array, Array, Array]:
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
        for cell in range(starts[rows[owner]], starts[rows[owner] + 1]):
            owners[done], found_keys[done], found_values[done] = owner, keys[cell], values[cell]
            done += 1
    return owners, found_keys, found_values


@kernel
def _net_cells(
    starts: Array, keys: Array, values: Array, rows: Array, targets: Array, signs: Array, sums: Array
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
def _count_holders(starts: Array, keys: Array, rows: Array, groups: Array, width: int) -> Array:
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
    """A vector a text, in compressed rows."""

    def __init__(self, kept_as: DTypeLike = np.float32) -> None:
        self.starts = GrowableArray(np.int64)
        self.starts.grow_to(1)
        self.keys = GrowableArray(np.uint32)
        self.values = GrowableArray(kept_as)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> Vector:
        start, end = self.starts.array[row : row + 2]
        return Vector(self.keys.array[start:end], self.values.array[start:end].astype(np.float32))

    def extend(self, ends: Array, keys: Array, values: Array) -> None:
        self.starts.extend(ends + len(self.keys))
        self.keys.extend(keys)
        self.values.extend(values)

    def cells(self, rows: Array) -> tuple[Array, Array, Array]:
        """Every cell of these rows: its row's place in `rows`, its key and its value."""
        return _gather(self.starts.array, self.keys.array, self.values.array, rows.astype(np.int64))

    def cells_in_parts(
        self, rows: Array, targets: Array, signs: Array
    ) -> Iterator[tuple[Array, Array, Array]]:
        """The cells of these rows as key, its row's target and signed value, a bounded number at a time."""
        for start in range(0, len(rows), ROWS_AT_ONCE):
            owners, keys, values = self.cells(rows[start : start + ROWS_AT_ONCE])
            yield keys, targets[start:][owners].astype(np.uint32), values * signs[start:][owners]

    def net_cells_in_parts(
        self, rows: Array, targets: Array, signs: Array, width: int
    ) -> Iterator[tuple[Array, Array, Array]]:
        """As `cells_in_parts` for whole-number values, but summed by target and key, less what cancels.

        Targets come in ascending order. `width` is the number of keys.
        """
        matrix, sums = (self.starts.array, self.keys.array, self.values.array), np.zeros(width, np.int32)
        by_target = np.argsort(targets, kind="stable")
        for start in range(0, len(rows), ROWS_AT_ONCE):
            part = by_target[start : start + ROWS_AT_ONCE]
            yield _net_cells(*matrix, rows[part], targets[part], signs[part], sums)

    def doc_freq(self, rows: Array, groups: Array, width: int) -> Array:
        """For each key, the number of groups with a row that holds it. Groups come in runs."""
        rows, groups = rows.astype(np.int64), groups.astype(np.int32)
        return _count_holders(self.starts.array, self.keys.array, rows, groups, width)


@inlined
def seek(keys: Array, low: int, high: int, key: int) -> int:
    """The first place between low and high whose key is not below `key`."""
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def find_cell(spans: Array, keys: Array, row: int, key: int) -> int:
    """Its place in the pool, or -1."""
    end = spans[row, START] + spans[row, SIZE]
    tail = end - spans[row, TAIL]
    place = seek(keys, spans[row, START], tail, key)
    if place < tail and keys[place] == key:
        return place
    place = seek(keys, tail, end, key)
    return place if place < end and keys[place] == key else -1


@kernel
def _move(keys: Array, values: Array, source: int, target: int, count: int) -> None:
    old, new = np.uint64(source), np.uint64(target)
    for step in range(count):
        offset = np.uint64(step if target < source else count - 1 - step)
        keys[new + offset], values[new + offset] = keys[old + offset], values[old + offset]


@kernel
def _merge_tail(keys: Array, values: Array, start: int, tail: int, end: int) -> None:
    tail_keys, tail_values = keys[tail:end].copy(), values[tail:end].copy()
    for last in range(len(tail_keys) - 1, -1, -1):
        place = seek(keys, start, tail, tail_keys[last])
        _move(keys, values, place, place + last + 1, tail - place)
        keys[place + last], values[place + last], tail = tail_keys[last], tail_values[last], place


@kernel
def _merge_tails(postings: PostingArrays, rows: Array) -> None:
    """Put each of these rows wholly in key order. `parts` is `SparseRows.parts`; rows may repeat."""
    spans, keys, values = postings
    for row in rows:
        if spans[row, TAIL]:
            end = spans[row, START] + spans[row, SIZE]
            _merge_tail(keys, values, spans[row, START], end - spans[row, TAIL], end)
            spans[row, TAIL] = 0


@kernel
def _drop_zeros(postings: PostingArrays, rows: Array) -> None:
    """Remove the cells that are zero from these rows, in one pass each. `parts` is `SparseRows.parts`."""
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
    postings: PostingArrays, used: int, rows: Array, at: Array, amounts: Array, before: Array
) -> tuple[int, int]:
    """Add `amounts` to the cells (`rows`, `at`), and write their former values to `before`.

    Cells that reach zero stay, and a long row may gain a tail. Returns how many cells it changed before
    the pool ran out, and how much of the pool is in use.
    """
    spans, keys, values = postings
    for cell in range(len(rows)):
        if cell + 16 < len(rows):
            prefetch(spans, spans.shape[1] * rows[cell + 16])
            coming = spans[rows[cell + 8], START] + spans[rows[cell + 8], SIZE]
            prefetch(keys, coming - 1)
            prefetch(values, coming)
        row, key = rows[cell], at[cell]
        start, size, tail_size = spans[row, START], spans[row, SIZE], spans[row, TAIL]
        end = start + size
        is_last = tail_size == 0 and (size == 0 or keys[end - 1] < key)
        place = -1 if is_last else end - 1 if keys[end - 1] == key else find_cell(spans, keys, row, key)
        if place >= 0:
            before[cell] = values[place]
            values[place] += amounts[cell]
            continue
        if size == spans[row, ROOM]:
            room = size + min(size // 2, size // 8 + 64) + 2
            if used + room > len(keys):
                return cell, used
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
        keys[place], values[place], before[cell] = key, amounts[cell], 0
        spans[row, SIZE] += 1
        if tail_size * tail_size > 4 * size:
            _merge_tail(keys, values, start, end + 1 - tail_size, end + 1)
            spans[row, TAIL] = 0
    return len(rows), used


class MutablePostings(Serialisable):
    """Rows of (key, value) in key order, each contiguous in one pool. A cell that reaches zero goes.

    With `tails`, a long row may end in a short second run of keys, which keeps insertions cheap.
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
            self.spans.extend(np.column_stack([np.cumsum(room) - room, 0 * room, room, 0 * room]))
            self.used = int(room.sum())
            for pool in (self.keys, self.values):
                # Memory that is never written costs nothing, and spares a copy of the pool later.
                pool.reserve(2 * self.used)
                pool.grow_to(self.used)

    @property
    def arrays(self) -> PostingArrays:
        """What a kernel needs to read the rows with `row_of`."""
        return PostingArrays(self.spans.array, self.keys.array, self.values.array)

    @property
    def sizes(self) -> Array:
        return self.spans.array[:, SIZE]

    def __getitem__(self, row: int) -> Vector:
        start, size = self.spans.array[row, :ROOM].tolist()
        return Vector(self.keys.array[start : start + size], self.values.array[start : start + size])

    def cells(self, rows: Array | slice = slice(None)) -> tuple[Array, Array, Array]:
        """Every cell of these rows: its row's place among them, its key and its value."""
        starts, sizes = self.spans.array[rows, :ROOM].T
        owners = np.repeat(np.arange(len(sizes)), sizes)
        places = np.arange(len(owners)) + (starts - (np.cumsum(sizes) - sizes))[owners]
        return owners, self.keys.array[places], self.values.array[places]

    def add(self, rows: Array, keys: Array, amounts: Array) -> Array:
        """Add to cells, one after the other. Returns the value that each had just before."""
        rows, keys = np.ascontiguousarray(rows, np.uint32), np.ascontiguousarray(keys, np.uint32)
        amounts = np.ascontiguousarray(amounts, np.float32)
        before = np.empty(len(rows), np.float32)
        done = 0
        while True:
            changed, self.used = _add(
                self.arrays, self.used, rows[done:], keys[done:], amounts[done:], before[done:]
            )
            done += changed
            if done == len(rows):
                break
            for pool in (self.keys, self.values):
                pool.grow_to(len(pool) * 33 // 32 + 1024)
        # Rows are tidied once a call, since shifting a long row for each of its cells takes quadratic time.
        after = before + amounts
        filled = np.count_nonzero(after)
        if filled < len(after):
            _drop_zeros(self.arrays, np.unique(rows[after == 0]))
        if not self.tails:
            _merge_tails(self.arrays, rows)
        self.count += int(filled - np.count_nonzero(before))
        return before


@inlined
def row_of(postings: PostingArrays, row: int) -> tuple[Array, Array]:
    spans, keys, values = postings
    start = spans[row, START]
    end = start + spans[row, SIZE]
    return keys[start:end], values[start:end]


@inlined
def prefetch_rows(postings: PostingArrays, rows: Array) -> None:
    """Start fetching the first cells of all these rows at once."""
    spans, keys, values = postings
    for row in rows:
        for cell in range(spans[row, START], spans[row, START] + min(spans[row, SIZE], 128), 16):
            prefetch(keys, cell)
            prefetch(values, cell)
