"""Reads and writes JSON Lines, which has one object on each line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.files.lines import read_lines
from askwho.sources.rows import Naming, Rows, one_line
from askwho.sources.tabular.frames import from_placed

# Numbers stay as they are written, so that the id 4.10 is not 4.1.
_DECODER = json.JSONDecoder(
    parse_float=lambda text: re.sub(r"\.0+$", "", text), parse_int=str, parse_constant=lambda _: None
)


def read_rows(file: File, naming: Naming) -> Rows:
    records = dict(_records(file))
    # `write` leaves the posts' file empty when there are only documents, which lie beside it.
    if not records and not file.path.with_stem(f"{file.path.stem}.documents").is_file():
        raise InputError(f"{file.name}: the file is empty; it needs one JSON object on each line")
    places = [f"{file.name}, line {number}" for number in records]
    return from_placed([flattened(record) for record in records.values()], places, file.name, naming)


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Flatten one level: `{"author": {"id": 1}}` gives `author.id`, and a list of objects their names."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": part for inner, part in value.items()}
        elif isinstance(value, list):
            flat[key] = [item.get("name") if isinstance(item, dict) else item for item in value]
        else:
            flat[key] = value
    return flat


def _records(file: File) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(track(read_lines(file), f"Reading {file.basename}"), 1):
        if line.isspace():
            continue
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            problem = error.msg if isinstance(error, json.JSONDecodeError) else one_line(error)
            raise InputError(
                f"{file.name}, line {number}: not JSON ({problem}); write one whole object on each line"
            ) from None
        if not isinstance(record, dict):
            raise InputError(f"{file.name}, line {number}: not a JSON object; write one {{...}} on each line")
        yield number, record


def write_rows(frame: pl.DataFrame, path: Path) -> None:
    frame.write_ndjson(path)
