"""Compiles all the common kernels at once, on several cores, when the first of them is needed.

numba compiles a kernel when it is first called, one at a time. `kernel_signatures.json` lists the kernels
with the types that they are called with, so that worker processes can fill numba's cache beforehand. A kernel
that the list lacks is compiled when it is called. `scripts/kernel_signatures.py` writes the list.
"""

import gc
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import takewhile
from pathlib import Path
from pkgutil import resolve_name
from threading import Event
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import is_jitted

from askwho._util.progress import logger

SIGNATURES = Path(__file__).with_name("kernel_signatures.json")
_MAX_WORKERS = 6
_WORKER = "import sys; from askwho._util.precompile import work; work(sys.argv[1:])"


@cache
def listed_kernels() -> dict[str, list[list[Any]]]:
    """Return the signatures of each kernel, by `module:name`. See `example_of` for an argument's form."""
    return dict(json.loads(SIGNATURES.read_text()))


def example_of(argument: Any) -> Any:
    """Return a value of a listed type.

    A type is a NumPy scalar's name, `[dtype, dimensions, layout]` for an array, or `{class: fields}` for a
    named tuple. A class or a structured dtype is given as `module:name`.
    """
    if isinstance(argument, str):
        return np.dtype(argument).type(0)
    if isinstance(argument, dict):
        ((kind, fields),) = argument.items()
        return resolve_name(kind)(*map(example_of, fields))
    dtype, dimensions, layout = argument
    array = np.zeros((4,) * dimensions, resolve_name(dtype) if ":" in dtype else dtype)
    return array if layout == "C" else array[..., ::2]


def type_of(argument: Any) -> Any:
    """Return numba's type for a listed one."""
    return numba.typeof(example_of(argument))


def _load(name: str) -> None:
    """Load a listed kernel from the cache, or compile it."""
    if is_jitted(kernel := resolve_name(name)):
        for arguments in listed_kernels()[name]:
            kernel.compile(tuple(map(type_of, arguments)))


@contextmanager
def loading_kernels() -> Iterator[None]:
    """Load kernels on another thread for as long as the block runs, so that their first calls do not wait."""
    has_ended = Event()

    def load() -> None:
        # The shortest comes first: if the cache is empty, it is compiled only after the workers have ended.
        for name in takewhile(lambda _: not has_ended.is_set(), reversed(listed_kernels())):
            _load(name)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(load)  # An error comes up again when the kernel is called.
        try:
            yield
        finally:
            has_ended.set()


def work(names: list[str]) -> None:
    """Compile kernels into the cache. Each byte of standard input is the position of one among these."""
    FirstCompilation.has_happened = True
    gc.disable()  # Compiling makes millions of objects, and the process is about to end.
    while position := os.read(0, 1):
        _load(names[position[0]])


def _compile_in_workers(names: list[str]) -> None:
    """Have a process for each core share these kernels between them, and wait for them."""
    queue, queue_input = os.pipe()
    os.write(queue_input, bytes(range(len(names))))
    os.close(queue_input)
    command = [sys.executable, "-P", "-c", _WORKER, *names]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # Whatever a worker fails to compile is compiled on first use, which also reports the error.
    workers = [
        subprocess.Popen(command, stdin=queue, stderr=subprocess.DEVNULL, env=environment)
        for _ in range(min(os.cpu_count() or 1, _MAX_WORKERS))
    ]
    os.close(queue)
    for worker in workers:
        worker.wait()


class FirstCompilation(event.Listener):
    """Explains the pause when a listed kernel is not in the cache, and has the others compiled in it too."""

    has_happened = False

    def on_start(self, started: Any) -> None:
        kernel = started.data["dispatcher"]
        name = f"{kernel.py_func.__module__}:{kernel.py_func.__name__}"
        if FirstCompilation.has_happened or not name.startswith("askwho.") or name not in listed_kernels():
            return
        FirstCompilation.has_happened = True
        logger.info("Compiling for this machine. It takes 10 to 20 seconds, the first time only.")
        if kernel.stats.cache_path and sys.executable:
            _compile_in_workers([other for other in listed_kernels() if other != name])

    def on_end(self, ended: Any) -> None:
        pass
