"""Compiling hot loops with numba."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from askwho._util.arrays import Array
from askwho._util.kernel_folders import is_private, temporary_folder
from askwho._util.progress import announce_compiling

announce_compiling()

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels: they keep numba to one signature and to 32-bit arithmetic, and type as plain numbers.
i64: Callable[[Any], int] = cast(Any, np.int64)
u64: Callable[[Any], int] = cast(Any, np.uint64)  # an index that is not checked for a sign
u32: Callable[[Any], int] = cast(Any, np.uint32)
i32: Callable[[Any], int] = cast(Any, np.int32)
f32: Callable[[Any], float] = cast(Any, np.float32)


class _QuickCache(FunctionCache):
    """numba loads its whole compiler before it reads compiled code, which needs only the runtime."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _cache_of(function: Callable[..., Any]) -> _QuickCache | None:
    """The function's cache in the folder that numba chooses, if there is one and it can be trusted.

    numba takes the first that it can write to: `NUMBA_CACHE_DIR`, the module's `__pycache__`, and the user's
    cache folder. Python itself runs code from `__pycache__`, so that one needs no check.
    """
    try:
        cache = _QuickCache(function)
    except RuntimeError:  # None of them can be written to.
        return None
    folder = Path(cache.cache_path)
    return cache if folder.name == "__pycache__" or is_private(folder) else None


def kernel(function: Function, **options: Any) -> Function:
    """Compile a hot loop on first use, and keep the machine code on disk where that is safe."""
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    cache = _cache_of(function)
    if cache is None and (folder := temporary_folder()):
        config: Any = numba.config
        # The setting is put back, because it also applies to the calling program's own functions.
        theirs, config.CACHE_DIR = config.CACHE_DIR, str(folder)
        cache = _cache_of(function)
        config.CACHE_DIR = theirs
    if cache is not None:
        compiled._cache = cache
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compile a small step into the kernels that use it, sparing the cost of a call."""
    return kernel(function, inline="always")


def fastmath_kernel(function: Function) -> Function:
    """A kernel that may add in any order, and so many numbers at once."""
    return kernel(function, fastmath={"reassoc", "contract", "nsz"})


@intrinsic
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address, number = (
            builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t),
            cgutils.int32_t,
        )
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, number(0), number(3), number(1)],
        )
        return context.get_dummy_value()

    return numba.void(array, numba.int64), generate


# In a kernel: start fetching array.flat[place]. On a large site, waiting for memory is most of the work.
prefetch: Callable[[Array, int], None] = cast(Any, _prefetch)
