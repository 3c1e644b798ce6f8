"""Writes tables to files. A write that fails leaves the old files as they were."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from askwho.errors import InputError
from askwho.sources.files import TABLE_FILES, side_path
from askwho.sources.reader import read
from askwho.sources.rows import one_line
from askwho.sources.schema import SIDE_SCHEMAS, Posts


def write(posts: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save posts and their side tables, so that `read` gives them back.

    Args:
        posts: A posts table. Any other frame is first passed through `read`.
        path: The file. Its extension chooses Parquet, CSV, TSV or JSON Lines. Side tables go beside it.

    Raises:
        InputError: The extension is unknown, or the file cannot be written.
    """
    path = _table_path(path)
    if not (isinstance(posts, Posts) and posts.is_checked()):
        posts = read(posts)
    side = posts.side.filled()
    _replace_files({side_path(path, name): table for name, table in side.items()} | {path: posts}, path)
    # Left over from an earlier write, they would be read as part of these posts.
    for name in SIDE_SCHEMAS.keys() - side.keys():
        side_path(path, name).unlink(missing_ok=True)


def write_table(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save any frame. In CSV, text that a spreadsheet would run as a formula gets an apostrophe.

    Args:
        frame: The table to save.
        path: The file. Its extension chooses Parquet, CSV, TSV or JSON Lines.

    Raises:
        InputError: The extension is unknown, or the file cannot be written.
    """
    path = _table_path(path)
    _replace_files({path: frame}, path)


def _table_path(path: str | os.PathLike[str]) -> Path:
    path = Path(path).expanduser()
    if path.is_dir() or path.suffix.lower() not in TABLE_FILES:
        raise InputError(
            f"{path}: cannot write a table there; name a file that ends in {', '.join(TABLE_FILES)}"
        )
    return path


def _replace_files(tables: Mapping[Path, pl.DataFrame], main: Path) -> None:
    write_rows = TABLE_FILES[main.suffix.lower()].write_rows
    try:
        main.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".askwho-", dir=main.parent) as staging:
            for path, frame in tables.items():
                write_rows(frame, Path(staging, path.name))
            for path in tables:
                Path(staging, path.name).replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise InputError(
            f"{main}: cannot be written ({one_line(error)}); choose a writable folder with free space"
        ) from None
