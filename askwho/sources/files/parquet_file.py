"""Reads and writes Parquet."""

from pathlib import Path

import polars as pl

from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.rows import Naming, Rows, one_line


def read_rows(file: File, naming: Naming) -> Rows:
    try:
        frame = pl.read_parquet(file.path.absolute(), glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{file.name}: not a whole Parquet file ({one_line(error)}); export it again"
        ) from None
    return Rows.numbered(frame, file.name, naming)


def write_rows(frame: pl.DataFrame, path: Path) -> None:
    frame.write_parquet(path)
