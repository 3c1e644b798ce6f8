"""Reads CSV as people and spreadsheets save it, and writes CSV that is safe for a spreadsheet to open."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import polars as pl
import polars.selectors as cs

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.files.lines import read_lines
from askwho.sources.rows import BATCH_ROWS, HEADER_WITHIN_ROWS, MAX_ROW_SIZE, PLACE, Naming, Rows, our_names
from askwho.sources.schema import ID_COLUMNS, PERSON_COLUMNS
from askwho.sources.tabular.coerce import NULL_WORDS

_SEPARATORS = ",;\t|"
_SCIENTIFIC = r"\d[.,]\d+[Ee]\+\d\d$"
# Text that a spreadsheet would run, or that we would take for a number that one had respelled.
# Apostrophes before it count too, so that escaping can be undone.
_NEEDS_APOSTROPHE = rf"('*(?:[=+\-@\t\r\x00]|\d+\.0+$|{_SCIENTIFIC}))"


def read_rows(file: File, naming: Naming) -> Rows:
    """Read, as text, the columns that `naming` recognises. The header and the separator are detected."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
    top = list(islice(read_lines(file), HEADER_WITHIN_ROWS))
    if not "".join(top).strip():
        raise InputError(f"{file.name}: the file is empty; it needs a header that names its columns")
    lines_above, separator, header = _find_header(top, naming)
    positions = {ours: header.index(theirs) for theirs, ours in our_names(header, file.name, naming).items()}
    schema = dict.fromkeys(positions, pl.String)

    records = iter(track(_records(file, lines_above + 1, separator, header), f"Reading {file.basename}"))
    batches = [pl.DataFrame(schema={**schema, PLACE: pl.Int64})]
    while batch := list(islice(records, BATCH_ROWS)):
        columns = {name: [cells[position] for _, cells in batch] for name, position in positions.items()}
        batches.append(pl.DataFrame(columns | {PLACE: [line for line, _ in batch]}, batches[0].schema))
    frame = pl.concat(batches)

    if top[lines_above].endswith("\r\n"):
        frame = frame.with_columns(cs.string().str.replace_all("\r\n", "\n", literal=True))
    rows = Rows(_without_null_word(frame), file.name, "line", tuple(header))
    return rows.with_frame(
        _restore_ids(rows).with_columns(cs.string().str.replace(f"^'{_NEEDS_APOSTROPHE}", "$1"))
    )


def _find_header(top: list[str], naming: Naming) -> tuple[int, str, list[str]]:
    """Return the line index, separator and cells of the header that gives the most known columns."""
    readings = []
    for number, line in enumerate(top):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                readings.append(
                    (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
                )
    return max(
        readings,
        key=lambda reading: (len(set(naming(reading[2]).values())), -reading[0], len(reading[2])),
    )


def _records(
    file: File, lines_above: int, separator: str, header: list[str]
) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each row that is neither empty nor a repeated header."""
    lines = read_lines(file)
    padded = f"{separator} " in next(islice(lines, lines_above - 1, None))
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=padded)
    width, line = len(header), lines_above + 1
    try:
        for cells in reader:
            if len(cells) > width and "".join(cells[width:]).strip():
                raise InputError(
                    f"{file.name}, line {line}: {len(cells)} cells under {width} column names; "
                    f"put double quotes around text that holds {separator!r}"
                )
            if any(map(str.strip, cells)) and cells != header:
                yield line, cells + [""] * (width - len(cells))
            line = lines_above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {line}: broken CSV ({error}); "
            'close each quoted cell, and write " inside one as ""'
        ) from None


def _without_null_word(frame: pl.DataFrame) -> pl.DataFrame:
    """Replace a word such as NULL or NA with null, if the file uses it as questions' `parent_id`.

    In other files the word is kept, because it may be someone's name.
    """
    if not {"id", "parent_id"} <= set(frame.columns) or frame["parent_id"].eq("").any():
        return frame
    parents = frame["parent_id"]
    words = parents.filter(
        parents.str.to_lowercase().is_in(NULL_WORDS) & ~parents.is_in(frame["id"].implode())
    )
    return frame.with_columns(cs.string().replace(words[0], None)) if len(words) else frame


def _restore_ids(rows: Rows) -> pl.DataFrame:
    """Turn the id 12.0 back into 12, unless there are ids such as 4.10, among which 4.0 is a real id."""
    frame = rows.frame
    names = [name for name in ID_COLUMNS if name in frame.columns]
    for name in names:
        rows.refuse(
            frame[name].str.contains(f"^{_SCIENTIFIC}"),
            frame[name],
            "is in scientific notation and may have lost digits; export that column as text",
        )
    for group in (
        [name for name in names if name not in PERSON_COLUMNS],
        [name for name in names if name in PERSON_COLUMNS],
    ):
        if not any(frame[name].str.contains(r"^\d+\.\d*[1-9]").any() for name in group):
            frame = frame.with_columns(
                pl.col(name).str.replace(r"^\s*(-?\d+)\.0+\s*$", "$1") for name in group
            )
    return frame


def write_rows(frame: pl.DataFrame, path: Path) -> None:
    """Write CSV or TSV. Nested values become JSON, and text that looks like a formula is escaped."""
    nested = [name for name, dtype in frame.schema.items() if dtype.is_nested()]
    frame = frame.with_columns(
        *(pl.when(pl.col(name).is_not_null()).then(_as_json(name)).alias(name) for name in nested),
        (cs.categorical() | cs.enum()).cast(pl.String),
    )
    frame.with_columns(cs.string().str.replace(f"^{_NEEDS_APOSTROPHE}", "'$1")).write_csv(
        path, separator="\t" if path.suffix.lower() == ".tsv" else ","
    )


def _as_json(name: str) -> pl.Expr:
    """Encode a column as JSON. Polars encodes only structs, so it is wrapped in one and unwrapped again."""
    return pl.struct(v=name).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
