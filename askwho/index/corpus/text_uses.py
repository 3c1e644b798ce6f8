"""Reference counts for the readable text in an index, so that a deletion can erase what nobody else uses."""

from collections.abc import Iterable

import numpy as np

from askwho._util.arrays import Array
from askwho.index.analysis.analyser import Analyser
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.serialisable import Serialisable
from askwho.index.structures.string_pool import ABSENT, ERASED, ByteRange, StringPool


class TextUses(Serialisable):
    """Counts the live posts and people that use each term, and each label (a title, link or name)."""

    def __init__(self) -> None:
        self.of_terms = GrowableArray(np.int32)
        self.of_labels = GrowableArray(np.int32)
        self.after_load()

    def after_load(self) -> None:
        self._erased: list[ByteRange] = []

    def add(self, terms: Array, labels: Array) -> None:
        """Count one use for each occurrence of a number in `terms` and `labels`."""
        _count(self.of_terms, terms, 1)
        _count(self.of_labels, labels, 1)

    def release(self, terms: Array, analyser: Analyser, labels: Array, label_pool: StringPool) -> None:
        """Subtract uses, and erase the strings that have none left. A term's surface forms go with it."""
        self._erase(label_pool, _unused_after_release(self.of_labels, labels))
        if len(unused := _unused_after_release(self.of_terms, terms)):
            self._erase(analyser.terms, unused)
            self._erase(analyser.surface_forms, np.flatnonzero(np.isin(analyser.term_of.array, unused)))

    def _erase(self, pool: StringPool, numbers: Array) -> None:
        self.erase(map(pool.byte_range, numbers.tolist()))

    def erase(self, ranges: Iterable[ByteRange]) -> None:
        """Overwrite bytes in memory, and note those that were not erased already."""
        for place in ranges:
            content = place.array.array.view(np.uint8)[place.start : place.end]
            if (content != ERASED).any():
                content[:] = ERASED
                self._erased.append(place)

    def take_erased(self) -> list[ByteRange]:
        """Return the byte ranges erased since the last call, so that they can be erased on disk too."""
        erased, self._erased = self._erased, []
        return erased


def _count(uses: GrowableArray, numbers: Array, step: int) -> Array:
    numbers = numbers.astype(np.intp)
    numbers = numbers[numbers != ABSENT]
    uses.grow_to(int(numbers.max(initial=ABSENT)) + 1)
    np.add.at(uses.array, numbers, np.int32(step))
    return numbers


def _unused_after_release(uses: GrowableArray, numbers: Array) -> Array:
    numbers = _count(uses, numbers, -1)
    return np.unique(numbers[uses.array[numbers] == 0])
