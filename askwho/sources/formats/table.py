"""Any table of posts: Parquet, CSV, TSV, Excel, JSON Lines or a JSON array, with its side tables."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import Any

from askwho.errors import InputError
from askwho.sources.files import TABLE_FILES, excel_file, json_file
from askwho.sources.files.file import File
from askwho.sources.files.jsonl_file import flattened
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export, Naming, Rows, Table, label_of
from askwho.sources.summary import Summary
from askwho.sources.tabular.classify import exports_of
from askwho.sources.tabular.frames import from_placed

DESCRIPTION = "a table (.csv, .tsv, .xlsx, .parquet, .json, .jsonl)"


def claims(file: File) -> bool:
    if file.suffix == ".json":
        return file.given or bool(json_file.peek(file.path))
    is_table = file.suffix in TABLE_FILES or file.suffix in excel_file.SUFFIXES
    return is_table and (file.given or file.path.stat().st_size > 0)


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    return exports_of(tables_in(files, summary), options, summary)


def tables_in(files: list[File], summary: Summary) -> list[Table]:
    """Return the tables that the files hold, ready to be read."""
    tables = []
    for file in files:
        readers, label = _readers(file), label_of(file.name)
        if not readers and file.given:
            raise InputError(f"{file.name}: holds no table; give a header and a row for each post")
        if not readers:
            summary.skip("files that hold no table", 1, file.name)
        if len(readers) == 1:
            stem = PurePath(file.basename).stem
            tables += [Table(read, stem, file.folder, label, file.given) for read in readers.values()]
        else:
            tables += [Table(read, name, file.name, label, False) for name, read in readers.items()]
    return tables


def _readers(file: File) -> dict[str, Callable[[Naming], Rows]]:
    """Return a reader for each table in the file: one per sheet of a workbook or list of a JSON object."""
    if file.suffix in excel_file.SUFFIXES:
        return {
            name: partial(excel_file.read_rows, sheet, f"{file.name}, sheet {name}")
            for name, sheet in excel_file.read_sheets(file).items()
        }
    is_array = file.head(100).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
    if file.suffix != ".json" and not (is_array and file.suffix in json_file.SUFFIXES):
        return {"": partial(TABLE_FILES[file.suffix].read_rows, file)}
    lists: dict[str, tuple[list[dict[str, Any]], list[str]]] = {}
    for key, item, place in _json_items(file):
        if not isinstance(item, dict):
            if not file.given:
                return {}
            raise InputError(f"{place}: not a JSON object; write one {{...}} for each post")
        records, places = lists.setdefault(key, ([], []))
        records.append(flattened(item))
        places.append(place)
    return {key: partial(from_placed, *placed, file.name) for key, placed in lists.items()}


def _json_items(file: File) -> Iterator[tuple[str, Any, str]]:
    for line, document in json_file.documents(file.path, file.name):
        lists = {"": document} if isinstance(document, list) else _wrapped_lists(document)
        if not lists:
            yield "", document, f"{file.name}, line {line}"
        for key, items in lists.items():
            place = f"{file.name}, line {line}, {key or 'item'}"
            yield from ((key, item, f"{place} {number}") for number, item in enumerate(items, 1))


def _wrapped_lists(document: Any) -> dict[str, list[Any]]:
    """Return the lists of rows in an object such as `{"posts": [...]}`. An object with an id is a row."""
    if not isinstance(document, dict) or "id" in document:
        return {}
    return {
        key: items
        for key, items in document.items()
        if isinstance(items, list) and items and isinstance(items[0], dict)
    }
