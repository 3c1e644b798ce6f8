"""Side-by-side timing. Each system has a process of its own, so that its peak memory is its own.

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
SECONDS_PER_ROW = 25
_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

# Does round n's work and returns how many items that was. Round 0 is the warm-up.
Work = Callable[[int], int]
Command = Sequence[str | os.PathLike[str]]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def limit_threads(threads: int) -> None:
    """Limit the threads of later child processes. CPU affinity covers what has no setting, such as a JIT."""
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


def in_subprocess(function: Callable[..., Any], *arguments: Any, limit: float | None = None) -> Any:
    """Call a function in a new process. Returns its result, or None if it takes over `limit` seconds."""
    with _process(_call, function, *arguments) as pipe:
        return pipe.recv() if pipe.poll(limit) else None


def _serve_rounds(pipe: Connection, prepare: Callable[[Any], Work], subject: Any) -> None:
    work = prepare(subject)
    while True:
        try:
            number = pipe.recv()
        except EOFError:
            return
        start = time.perf_counter()
        items = work(number)
        seconds = (time.perf_counter() - start) / items
        pipe.send(Cost(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _BYTES_PER_RSS_UNIT))


def in_turns(systems: Mapping[str, Callable[[int], Cost]]) -> dict[str, Cost]:
    """Return each system's median cost after a warm-up. They take turns, so machine noise affects all."""
    for run in systems.values():
        run(0)
    costs: dict[str, list[Cost]] = {name: [] for name in systems}
    start = time.perf_counter()
    for number in range(1, ROUNDS + 1):
        for name, run in systems.items():
            costs[name].append(run(number))
        if time.perf_counter() - start > SECONDS_PER_ROW:
            break
    return {
        name: Cost(median(cost.seconds for cost in taken), max(cost.peak_bytes for cost in taken))
        for name, taken in costs.items()
    }


def race(systems: Mapping[str, Callable[[Any], Work]], subject: Any) -> dict[str, Cost]:
    """Time systems in turns, each in its own process, and return each one's cost for one item.

    A system is a function that takes the subject, does its untimed preparation, and returns its `Work`.
    """

    def turn_of(pipe: Connection) -> Callable[[int], Cost]:
        def turn(number: int) -> Cost:
            pipe.send(number)
            return pipe.recv()

        return turn

    with ExitStack() as stack:
        pipes = {
            name: stack.enter_context(_process(_serve_rounds, prepare, subject))
            for name, prepare in systems.items()
        }
        return in_turns({name: turn_of(pipe) for name, pipe in pipes.items()})


def command_cost(command: Command, **environment: str) -> Cost:
    """Run a command, and return its wall time and peak memory."""
    with tempfile.TemporaryFile("w+") as said:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=said, stderr=said, env=os.environ | environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            sys.exit(f"{' '.join(map(str, command))} failed:\n{said.read()}")
    return Cost(seconds, usage.ru_maxrss * _BYTES_PER_RSS_UNIT)
