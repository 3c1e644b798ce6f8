"""Writes the list of kernels that askwho compiles after an install. Run it when a kernel's types change.

It runs the common commands on the simulated community, and notes the types that each kernel was called with.
With --check it writes nothing, and fails if the list is out of date.
"""

import inspect
import io
import json
import sys
import tempfile
from contextlib import redirect_stdout

import numba
import numpy as np
import polars as pl
from numba.extending import is_jitted

import askwho
from askwho._util.precompile import SIGNATURES, FirstCompilation, listed_kernels, type_of
from askwho.cli import main
from askwho.sources.simulated import EXAMPLE_QUESTIONS, simulate


def run_common_commands(folder: str) -> None:
    posts, index = askwho.read(simulate()), f"{folder}/index"
    posts.write_parquet(f"{folder}/posts.parquet")
    edited = posts.head(50).with_columns(body=pl.lit("edited"), updated_at=posts["created_at"].max())
    edited.write_parquet(f"{folder}/edited.parquet")
    (title, _), person = EXAMPLE_QUESTIONS[0], posts.drop_nulls("parent_id")["author"][0]
    for command in (
        ["demo"],
        ["index", f"{folder}/posts.parquet", "--out", index],
        ["ask", index, title, "--asker", person, "--json"],
        ["experts", index, title],
        ["person", index, person],
        ["update", index, f"{folder}/edited.parquet"],
    ):
        with redirect_stdout(io.StringIO()):
            if main(command):
                sys.exit(f"askwho {command[0]} failed")


def definitions() -> dict[str, object]:
    """Return the values of askwho's loaded modules, by `module:name`."""
    modules = {name: module for name, module in sys.modules.items() if name.startswith("askwho.")}
    return {
        f"{module}:{name}": value
        for module in sorted(modules)
        for name, value in vars(modules[module]).items()
    }


def described(kind):
    """Return a numba type in the form that `example_of` reads."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        return {
            f"{kind.instance_class.__module__}:{kind.instance_class.__name__}": list(map(described, kind))
        }
    if isinstance(kind, numba.types.Array):
        return [described(kind.dtype), kind.ndim, kind.layout]
    if isinstance(kind, numba.types.Record):
        dtypes = ((name, value) for name, value in definitions().items() if isinstance(value, np.dtype))
        return next(name for name, value in dtypes if numba.from_dtype(value) == kind)
    return str(kind)


def listing() -> str:
    """Return the JSON, with a line for each kernel. The longest come first, to balance the workers."""
    kernels = {
        name: value
        for name, value in definitions().items()
        if is_jitted(value) and value.signatures and name == f"{value.__module__}:{value.__name__}"
    }
    lines = []
    for name in sorted(kernels, key=lambda name: -len(inspect.getsource(kernels[name].py_func))):
        signatures = sorted((list(map(described, each)) for each in kernels[name].signatures), key=str)
        examples = {tuple(map(type_of, each)) for each in signatures}
        if examples != set(kernels[name].signatures):
            sys.exit(f"{name} has an argument that cannot be listed: {kernels[name].signatures}")
        lines.append(f"{json.dumps(name)}: {json.dumps(signatures)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    FirstCompilation.has_happened = True
    # Otherwise the commands would load the kernels of the old list.
    listed_kernels().clear()
    with tempfile.TemporaryDirectory() as scratch:
        run_common_commands(scratch)
    if "--check" not in sys.argv:
        SIGNATURES.write_text(listing())
    elif json.loads(listing()) != json.loads(SIGNATURES.read_text()):
        sys.exit("The list of kernels is out of date: run python scripts/kernel_signatures.py")
