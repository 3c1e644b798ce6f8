"""Reads Excel workbooks, in which each sheet is a table."""

import warnings
import zipfile
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files.archives import allowed_size, too_large
from askwho.sources.files.file import File
from askwho.sources.rows import HEADER_WITHIN_ROWS, Naming, Rows, one_line, our_names
from askwho.sources.tabular.frames import from_placed

SUFFIXES = (".xlsx", ".xlsm")
_MAX_ROWS = 2**20
_MAX_COLUMNS = 256

Sheet = list[tuple[int, tuple[Any, ...]]]


def read_sheets(file: File) -> dict[str, Sheet]:
    """Return the non-empty rows of each non-empty sheet, with their row numbers, by sheet name."""
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(file.path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > allowed_size(file.path):
                raise too_large(file.name)
        # openpyxl warns of styles and extensions that it does not keep.
        with file.path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
            book = load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            return {sheet.title: rows for sheet in book.worksheets if (rows := list(_filled_rows(sheet)))}
    except InputError:
        raise
    except Exception as error:  # A broken workbook fails anywhere in its zip, its XML or openpyxl.
        raise InputError(
            f"{file.name}: not a readable workbook ({one_line(error)}); save it as .xlsx, without a password"
        ) from None


def _filled_rows(sheet: Any) -> Iterator[tuple[int, tuple[Any, ...]]]:
    # The size that a sheet declares is often wrong.
    sheet.reset_dimensions()
    for number, cells in enumerate(track(sheet.values, f"Reading {sheet.title}"), 1):
        if number > _MAX_ROWS:
            raise ValueError(f"it has over {_MAX_ROWS:,} rows")
        if any(cell is not None and cell != "" for cell in cells[:_MAX_COLUMNS]):
            yield number, tuple(cells[:_MAX_COLUMNS])


def read_rows(sheet: Sheet, source: str, naming: Naming) -> Rows:
    """Read one sheet. Its header is the row near the top that has the most known column names."""
    top = [["" if cell is None else str(cell) for cell in cells] for _, cells in sheet[:HEADER_WITHIN_ROWS]]
    header = max(top, key=lambda names: len(set(naming(names).values())))
    our_names(header, source, naming)  # Refuses a repeated name, which a dict would hide.
    above = top.index(header)
    body = [(number, cells) for number, cells in sheet[above + 1 :] if cells != sheet[above][1]]
    records = [dict(zip_longest(header, cells[: len(header)])) for _, cells in body]
    return from_placed(records, [f"{source}, row {number}" for number, _ in body], source, naming)
