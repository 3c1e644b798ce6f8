"""Stored objects as a folder of .npy files and one JSON file, without pickle."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from askwho.index.arrays import Array, Growing, Stored

STATE = "state.json"


@contextmanager
def durable(path: Path) -> Iterator[BinaryIO]:
    """A new file that is on disk when the block ends."""
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def write_snapshot(root: dict[str, Any], folder: Path) -> None:
    def write_array(array: Array, name: str, spare: int) -> dict[str, str]:
        # Spare rows are a hole in the file. They let a mapped array grow without being copied.
        shape = (len(array) + spare, *array.shape[1:])
        with durable(folder / f"{name}.npy") as file:
            header = {
                "descr": np.lib.format.dtype_to_descr(array.dtype),
                "fortran_order": False,
                "shape": shape,
            }
            np.lib.format.write_array_header_1_0(file, header)
            end = file.tell() + int(np.prod(shape)) * array.itemsize
            file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            file.truncate(end)
        return {"array": name}

    def fields(values: dict[str, Any], prefix: str) -> dict[str, Any]:
        return {key: describe(value, prefix + key) for key, value in values.items()}

    def describe(value: Any, name: str) -> Any:
        if isinstance(value, Growing):
            room = write_array(value.array, name, len(value) // 16 + 64)
            return {"kind": "Growing", "fields": {"room": room, "size": value.size, "fill": value.fill}}
        if isinstance(value, np.ndarray):
            return write_array(value, name, 0)
        if isinstance(value, Stored):
            public = {key: part for key, part in vars(value).items() if not key.startswith("_")}
            return {"kind": type(value).__name__, "fields": fields(public, f"{name}.")}
        if isinstance(value, dict):
            return {"fields": fields(value, f"{name}.")}
        return value

    folder.mkdir()
    state = fields(root, "")
    with durable(folder / STATE) as file:
        file.write(json.dumps({"fields": state}).encode())


def read_snapshot(folder: Path) -> dict[str, Any]:
    """Arrays are mapped copy-on-write: only the pages in use are read, and the files never change."""

    def restore(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return np.asarray(np.load(folder / f"{Path(value['array']).name}.npy", mmap_mode="c"))
        fields = {key: restore(part) for key, part in value["fields"].items()}
        if "kind" not in value:
            return fields
        stored = object.__new__(next(c for c in Stored.subclasses.values() if c.__name__ == value["kind"]))
        vars(stored).update(fields)
        stored.wake()
        return stored

    return dict(restore(json.loads((folder / STATE).read_bytes())))
