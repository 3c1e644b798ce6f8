"""Side-by-side timing. Each contender has a process of its own, so that its peak memory is its own.

This module imports nothing heavy: a child's peak memory starts at its parent's.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from statistics import median
from typing import Any, NamedTuple

ROUNDS = 5
# No further round starts once a row's rounds have taken this long.
SECONDS_A_ROW = 25
_BYTES_A_UNIT = 1 if sys.platform == "darwin" else 1024

# Does round n's work and returns how many items that was. Round 0 is the warm-up.
Work = Callable[[int], int]
Command = Sequence[str | os.PathLike[str]]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def limit_threads(threads: int) -> None:
    """For every process started from now on. The same cores bind what has no setting, such as Java's JIT."""
    for library in ("POLARS_MAX", "NUMBA_NUM", "OMP_NUM", "OPENBLAS_NUM", "MKL_NUM"):
        os.environ[f"{library}_THREADS"] = str(threads)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])


def _child(target: Callable[..., None], pipe: Connection, *arguments: Any) -> None:
    # Stdout is for the table.
    os.dup2(2, 1)
    target(pipe, *arguments)


@contextmanager
def _process(target: Callable[..., None], *arguments: Any) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_child, args=(target, theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield ours
    except (EOFError, ConnectionError):
        sys.exit("A process of the benchmark failed: see above.")
    finally:
        ours.close()
        process.join(1)
        process.kill()
        process.join()


def _call(pipe: Connection, function: Callable[..., Any], *arguments: Any) -> None:
    pipe.send(function(*arguments))


def apart(function: Callable[..., Any], *arguments: Any, limit: float | None = None) -> Any:
    """The function's result from another process, or None if it takes over `limit` seconds."""
    with _process(_call, function, *arguments) as pipe:
        return pipe.recv() if pipe.poll(limit) else None


def _contend(pipe: Connection, prepare: Callable[[Any], Work], subject: Any) -> None:
    work = prepare(subject)
    while True:
        try:
            number = pipe.recv()
        except EOFError:
            return
        start = time.perf_counter()
        items = work(number)
        seconds = (time.perf_counter() - start) / items
        pipe.send(Cost(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_A_UNIT))


def in_turns(contenders: Mapping[str, Callable[[int], Cost]]) -> dict[str, Cost]:
    """Each one's median over the rounds after a warm-up. They take turns, so a busy moment hits them all."""
    for run in contenders.values():
        run(0)
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    start = time.perf_counter()
    for number in range(1, ROUNDS + 1):
        for name, run in contenders.items():
            costs[name].append(run(number))
        if time.perf_counter() - start > SECONDS_A_ROW:
            break
    return {
        name: Cost(median(cost.seconds for cost in taken), max(cost.peak_bytes for cost in taken))
        for name, taken in costs.items()
    }


def race(contenders: Mapping[str, Callable[[Any], Work]], subject: Any) -> dict[str, Cost]:
    """The cost of an item for each contender: a function that prepares its work on the subject, untimed."""

    def turn_of(pipe: Connection) -> Callable[[int], Cost]:
        def turn(number: int) -> Cost:
            pipe.send(number)
            return pipe.recv()

        return turn

    with ExitStack() as stack:
        pipes = {
            name: stack.enter_context(_process(_contend, prepare, subject))
            for name, prepare in contenders.items()
        }
        return in_turns({name: turn_of(pipe) for name, pipe in pipes.items()})


def command_cost(command: Command, **environment: str) -> Cost:
    """A whole process, from its start to its exit."""
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=said, stderr=said, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{said.read()}")
    return Cost(seconds, usage.ru_maxrss * _BYTES_A_UNIT)
