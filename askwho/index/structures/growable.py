"""A NumPy array that can be appended to."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from askwho._util.arrays import Array
from askwho.index.structures.serialisable import Serialisable


class GrowableArray(Serialisable):
    """An array whose capacity doubles when it is full, so that appending takes amortised constant time.

    `array` is the part that is in use, and is replaced whenever the size changes. `room` is the whole buffer.
    `width` gives the shape of one row, and new rows are set to `fill`.
    """

    def __init__(self, dtype: DTypeLike, *width: int, fill: int = 0) -> None:
        self.room: Array = np.zeros((0, *width), dtype)
        self.size = 0
        self.fill = fill
        self.after_load()

    def after_load(self) -> None:
        self.array = self.room[: self.size]

    def __getstate__(self) -> dict[str, Any]:
        return {"room": self.array, "size": self.size, "fill": self.fill}

    def __len__(self) -> int:
        return self.size

    def reserve(self, rows: int) -> None:
        """Move the array to a buffer with room for this many rows."""
        room = np.zeros((rows, *self.room.shape[1:]), self.room.dtype)
        room[: self.size] = self.array
        self.room = room
        self.after_load()

    def grow_to(self, size: int) -> None:
        """Append rows of `fill` until there are at least `size`."""
        if size <= self.size:
            return
        if size > len(self.room):
            self.reserve(max(size, len(self.room) * 2))
        if self.fill:
            self.room[self.size : size] = self.fill
        self.size = size
        self.after_load()

    def extend(self, values: Array) -> None:
        start = self.size
        self.grow_to(start + len(values))
        self.array[start:] = values
