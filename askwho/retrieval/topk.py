"""The best k of a score array."""

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import i32, i64, inlined, kernel, prefetch
from askwho.index.views.activity import EVER

_PLACE_BITS = 25
_LAST_PLACE = (1 << _PLACE_BITS) - 1
_LANES = 512
_RUN = 192
NO_TIE_BREAK = np.zeros((0, EVER + 1))


@inlined
def _orderly(bits: int) -> int:
    """A float's bits as an integer that sorts as the float does."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@kernel
def _peaks(bits: Array, lanes: int) -> Array:
    """The best score in each lane, a lane being every so-manyth place."""
    peaks = np.full(lanes, -(2**31), np.int32)
    for start in range(0, len(bits), lanes):
        part = bits[start : start + lanes]
        for lane in range(len(part)):
            peaks[lane] = max(peaks[lane], i32(_orderly(part[lane])))
    return peaks


@kernel
def _floor(peaks: Array, k: int) -> int:
    """A bound, found without branching, that at least k peaks reach and not many more."""
    floor = -(2**31)
    for bit in range(31, 14, -1):
        trial = i32(floor + (1 << bit))
        reached = i32(0)
        for lane in range(len(peaks)):
            reached = i32(reached + (peaks[lane] >= trial))
        if reached >= k:
            floor = i64(trial)
            if reached <= k + k // 8:
                break
    return floor


@kernel
def _largest(keys: Array, k: int) -> Array:
    """The k largest of distinct keys, falling: short runs are sorted by counting, then merged."""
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
        for place in range(min(k, held + size)):
            if place - taken == size or (taken < held and best[taken] > run[place - taken]):
                spare[place] = best[taken]
                taken += 1
            else:
                spare[place] = run[place - taken]
        best, spare, held = spare, best, min(k, held + size)
    return best


@kernel
def top(scores: Array, k: int, least: float, answers: Array) -> Array:
    """The places of the k best scores above `least`, best first.

    Ties go to whoever has more `answers`, then to the lower place.
    """
    bits = scores.view(np.int32)
    lanes = max(min(max(_LANES, 4 * k, len(bits) // 64), len(bits)), 1)
    peaks = _peaks(bits, lanes)
    floor = max(_floor(peaks, k), _orderly(np.full(1, least, np.float32).view(np.int32)[0]) + 1)
    wide_lanes = 0
    for peak in peaks:
        wide_lanes += peak >= floor
    keys = np.empty(wide_lanes * (len(bits) // lanes + 1) + 1, np.int64)
    count = 0
    for lane in range(lanes):
        if peaks[lane] >= floor:
            for place in range(lane, len(bits), lanes):
                keys[np.uint64(count)] = place
                count += _orderly(bits[np.uint64(place)]) >= floor
    for found in range(count if len(answers) else 0):
        prefetch(answers, keys[found] * (EVER + 1) + EVER)
    for found in range(count):
        place = keys[found]
        weight = min(int(4 * np.sqrt(answers[place, EVER])), 127) if len(answers) else 0
        keys[found] = (i64(_orderly(bits[place])) << 7 | weight) << _PLACE_BITS | (_LAST_PLACE - place)
    best = _largest(keys[:count], min(k, count))
    for found in range(len(best)):
        best[found] = _LAST_PLACE - (best[found] & _LAST_PLACE)
    return best
