"""A NumPy array that can be appended to."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from askwho._util.arrays import Array
from askwho._util.memory import ArrayFile, belongs_in_file, disk_has_room, release_memory
from askwho.index.structures.serialisable import Serialisable


class GrowableArray(Serialisable):
    """An array whose capacity doubles when it is full, so that appending takes amortised constant time.

    `array` is the part that is in use, and is replaced whenever the size changes. `room` is the whole buffer.
    `width` gives the shape of one row, and new rows are set to `fill`. After `move_to_file` the buffer is a
    mapped temporary file, which grows in smaller steps because it need not be copied.
    """

    _file: ArrayFile | None = None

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
        shape, dtype = (rows, *self.room.shape[1:]), self.room.dtype
        size = math.prod(shape) * dtype.itemsize
        if self._file and disk_has_room(size - self._file.size):
            self.room = np.ndarray(shape, dtype, self._file.mapped(size))
        else:
            self._file, self.room = None, np.zeros(shape, dtype)
            self.room[: self.size] = self.array
        self.after_load()

    def move_to_file(self) -> None:
        """Keep the array in a temporary file from now on, if it is large and the disk has room."""
        if self._file is None and belongs_in_file(self.array.nbytes):
            self._file, content = ArrayFile(), self.array
            self.room = np.ndarray(content.shape, content.dtype, self._file.mapped(content.nbytes))
            step = self.size // 8 + 1
            for start in range(0, self.size, step):
                self.room[start : start + step] = content[start : start + step]
                release_memory()
            self.after_load()

    def grow_to(self, size: int) -> None:
        """Append rows of `fill` until there are at least `size`."""
        if size <= self.size:
            return
        if size > len(self.room):
            self.reserve(max(size, len(self.room) + len(self.room) // (16 if self._file else 1)))
        if self.fill:
            self.room[self.size : size] = self.fill
        self.size = size
        self.after_load()

    def extend(self, values: Array) -> None:
        start = self.size
        self.grow_to(start + len(values))
        self.array[start:] = values


def move_to_files(value: object) -> None:
    """Call `move_to_file` on every growable array that an object holds, at any depth."""
    if isinstance(value, GrowableArray):
        value.move_to_file()
    elif isinstance(value, Serialisable):
        for attribute in vars(value).values():
            move_to_files(attribute)
