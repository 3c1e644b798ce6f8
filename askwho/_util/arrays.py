"""Type aliases for NumPy arrays.

The aliases that name a dtype tell the reader what a function expects. To a type checker they are all the
same, because NumPy's stubs lose the dtype in most operations.
"""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
BoolArray = Array
Int8Array = Array
Int32Array = Array
Int64Array = Array
UInt8Array = Array
UInt32Array = Array
UInt64Array = Array
Float32Array = Array
Float64Array = Array
StructArray = Array  # An array with named fields.
StructRow = Any  # One element of a `StructArray`.
