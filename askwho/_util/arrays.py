"""Type aliases for NumPy arrays."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one row of a structured array
