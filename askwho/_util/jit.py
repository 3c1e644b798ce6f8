"""Compiles hot loops ("kernels") with numba, and caches the machine code on disk.

With `NUMBA_DISABLE_JIT=1`, kernels run as plain Python, so that they can be stepped through and measured for
coverage. To run both ways, a kernel widens a small integer with `i64` before doing arithmetic on it, and
never divides a Python number by zero.

numba recompiles a kernel only when the kernel's own file changes. After editing a kernel, constant or named
tuple that kernels in other files use, delete the cached code: `find askwho -name '*.nb[ic]' -delete`.
After changing the types that a kernel is called with, run `python scripts/kernel_signatures.py`.
"""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic, register_jitable

from askwho._util.arrays import Array
from askwho._util.kernel_folders import is_private, temporary_folder
from askwho._util.precompile import FirstCompilation

event.register("numba:compile", FirstCompilation())

Function = TypeVar("Function", bound=Callable[..., Any])
_config: Any = numba.config

# Casts for use in kernels. They keep numba to one signature for each kernel, and to 32-bit arithmetic where
# that is wanted. To a type checker, their results are plain numbers.
i64: Callable[[Any], int] = cast(Any, np.int64)
u64: Callable[[Any], int] = cast(Any, np.uint64)  # An unsigned index spares the check for a negative one.
u32: Callable[[Any], int] = cast(Any, np.uint32)
i32: Callable[[Any], int] = cast(Any, np.int32)
f32: Callable[[Any], float] = cast(Any, np.float32)


def kernel(function: Function, **options: Any) -> Function:
    """Decorate a function so that it is compiled on first use. `options` go to `numba.njit`.

    The code is cached in the folder that numba chooses, or else in a private temporary folder. If neither
    can be trusted, every process compiles it again.
    """
    if _config.DISABLE_JIT:
        return cast(Function, _interpreted(function))
    options |= {"nogil": True, "error_model": "numpy"}
    compiled = _with_trusted_cache(function, options)
    if compiled is None and (folder := temporary_folder()):
        # The setting is put back, because it also applies to the calling program's own functions.
        original, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
        compiled = _with_trusted_cache(function, options)
        _config.CACHE_DIR = original
    return cast(Function, compiled or numba.njit(**options)(function))


def _interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a kernel so that NumPy behaves in it as it does in compiled code.

    There, a record's fields can be read as attributes, and integers wrap around without a warning.
    """

    def as_records(value: Any) -> Any:
        return value.view(np.recarray) if type(value) is np.ndarray and value.dtype.names else value

    @wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*map(as_records, arguments))

    return run


def _with_trusted_cache(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Return the kernel with caching on, or None if numba's cache folder is missing or others can write it.

    numba takes the first folder that it can write to: `NUMBA_CACHE_DIR`, the module's `__pycache__`, or the
    user's cache folder. It loads nothing until the kernel is called. Python itself runs code from
    `__pycache__`, so that folder needs no check.
    """
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # None of the folders can be written to.
        return None
    folder = Path(compiled.stats.cache_path)
    return compiled if folder.name == "__pycache__" or is_private(folder) else None


def inlined(function: Function) -> Function:
    """Decorate a small kernel so that it is compiled into its callers, which spares the cost of a call."""
    return kernel(function, inline="always")


def subroutine(function: Function) -> Function:
    """Decorate a function that only kernels call. It compiles faster, and is cached within them."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def fastmath_kernel(function: Function) -> Function:
    """Decorate a kernel whose floating-point sums may be reordered, so that they can be vectorised."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


@intrinsic
def _llvm_prefetch(_: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        for_reading, into_every_level, of_data_cache = int32(0), int32(3), int32(1)
        builder.call(function, [address, for_reading, into_every_level, of_data_cache])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


def _no_prefetch(array: Array, offset: int) -> None:
    """Stands in for the processor instruction when kernels run as plain Python."""


# In a kernel, `prefetch(array, offset)` starts to load `array.flat[offset]` into the processor's cache.
# On a large site, waiting for memory takes most of the time.
prefetch: Callable[[Array, int], None] = cast(Any, _no_prefetch if _config.DISABLE_JIT else _llvm_prefetch)
