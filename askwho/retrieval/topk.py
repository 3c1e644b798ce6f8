"""Top-k selection from an array of scores, without sorting all of it.

The scores are dealt into *lanes*, position i to lane i modulo their number. The lanes' maxima give a
threshold that at least k scores reach, and only the scores that reach it are sorted.
"""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i32, i64, inlined, kernel, prefetch, subroutine, u64
from askwho.index.views.activity import EVER

_POSITION_BITS = 25
_LAST_POSITION = (1 << _POSITION_BITS) - 1
_LANES = 512
_RUN = 192
NO_TIE_BREAK = np.zeros((0, EVER + 1))


@inlined
def _sortable(bits: int) -> int:
    """Map the bits of a float32, read as an int32, to an integer that sorts as the float does."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@subroutine
def _lane_maxima(bits: Array, lanes: int) -> Array:
    """Return the highest sortable score in each lane. `bits` are the scores, viewed as int32."""
    maxima = np.full(lanes, -(2**31), np.int32)
    for start in range(0, len(bits), lanes):
        part = bits[start : start + lanes]
        for lane in range(len(part)):
            maxima[lane] = max(maxima[lane], i32(_sortable(part[lane])))
    return maxima


@subroutine
def _threshold(maxima: Array, k: int) -> int:
    """Find, bit by bit, a threshold that at least k of the maxima reach, and not many more."""
    threshold = -(2**31)
    for bit in range(31, 14, -1):
        trial = i32(threshold + (1 << bit))
        reached = i32(0)
        for lane in range(len(maxima)):
            reached = i32(reached + (maxima[lane] >= trial))
        if reached >= k:
            threshold = i64(trial)
            if reached <= k + k // 8:
                break
    return threshold


@subroutine
def _largest(keys: Array, k: int) -> Array:
    """Return the k largest of distinct int64 keys, in descending order. This overwrites `keys`.

    Short runs are sorted by counting each key's rank, and then merged into the result.
    """
    best, spare = np.empty(k, np.int64), np.empty(k, np.int64)
    run = np.empty(_RUN, np.int64)
    held = 0
    start = 0
    while start < len(keys):
        size = 0
        while start < len(keys) and size < _RUN:
            if held < k or keys[start] > best[k - 1]:
                keys[size] = keys[start]
                size += 1
            start += 1
        part = keys[:size]
        for key in part:
            larger = 0
            for other in range(size):
                larger += part[other] > key
            run[larger] = key
        taken = 0
        for position in range(min(k, held + size)):
            if position - taken == size or (taken < held and best[taken] > run[position - taken]):
                spare[position] = best[taken]
                taken += 1
            else:
                spare[position] = run[position - taken]
        best, spare, held = spare, best, min(k, held + size)
    return best


@kernel
def top(scores: Array, k: int, least: float, answers: Array) -> Array:
    """Return the positions of the k best scores that are above `least`, best first.

    Args:
        scores: A contiguous float32 array.
        k: The most positions to return.
        least: Only higher scores are returned.
        answers: `ActivityArrays.answers`, so that ties go to the slot with more answers (in coarse steps), or
            `NO_TIE_BREAK`. Remaining ties go to the lower position.
    """
    bits = scores.view(np.int32)
    lanes = max(min(max(_LANES, 4 * k, len(bits) // 64), len(bits)), 1)
    maxima = _lane_maxima(bits, lanes)
    threshold = max(_threshold(maxima, k), _sortable(np.full(1, least, np.float32).view(np.int32)[0]) + 1)
    open_lanes = 0
    for maximum in maxima:
        open_lanes += maximum >= threshold
    keys = np.empty(open_lanes * (len(bits) // lanes + 1) + 1, np.int64)
    count = 0
    for lane in range(lanes):
        if maxima[lane] >= threshold:
            for position in range(lane, len(bits), lanes):
                keys[np.uint64(count)] = position
                count += _sortable(bits[np.uint64(position)]) >= threshold
    for found in range(count if len(answers) else 0):
        prefetch(answers, keys[found] * (EVER + 1) + EVER)
    for found in range(count):
        # One integer holds the score, the tie-break and the position, so that one comparison orders them.
        position = keys[found]
        weight = min(int(4 * np.sqrt(answers[position, EVER])), 127) if len(answers) else 0
        keys[found] = (i64(_sortable(bits[position])) << 7 | weight) << _POSITION_BITS | (
            _LAST_POSITION - position
        )
    best = _largest(keys[:count], min(k, count))
    for found in range(len(best)):
        best[found] = _LAST_POSITION - (best[found] & _LAST_POSITION)
    return best


@kernel
def top_of_rows(scores: Array, k: int, least: float, answers: Array) -> tuple[Array, Array, Array]:
    """Apply `top` to each row of a matrix, and return CSR arrays (row ends, positions, scores)."""
    ends, done = np.empty(len(scores), np.int64), 0
    positions, best = np.empty(len(scores) * k, np.int64), np.empty(len(scores) * k, np.float32)
    for row in range(len(scores)):
        for position in top(scores[row], k, least, answers):
            positions[u64(done)], best[u64(done)] = position, scores[row, u64(position)]
            done += 1
        ends[row] = done
    return ends, positions, best
