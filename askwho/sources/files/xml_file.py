"""XML that is a list of `<row Name="value" />` elements, in batches of bounded size.

Files with one row a line are cut up by Polars, without a parser. At the first thing that this cannot
vouch for, Expat takes over, so both ways give the same rows and Expat words the errors.
"""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from xml.parsers import expat

import polars as pl

from askwho._util.parallel import spread
from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.rows import MAX_ROW_SIZE, PLACE

CHUNK_SIZE = 4 * 2**20

_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_OPENING = re.compile(
    rf"(?:\xef\xbb\xbf)?(?:<\?xml [^>]*\?>)?\s*(?:<!--(?:(?!--).)*-->\s*)*<({_NAME})>\r?\n".encode(),
    re.DOTALL,
)
_BEFORE_VALUE = re.compile(rf"( */>\r?\n[ \t]*<row)? +({_NAME})=")
_ESCAPES = {
    "&lt;": "<",
    "&gt;": ">",
    "&amp;": "&",
    "&quot;": '"',
    "&apos;": "'",
    "&#xA;": "\n",
    "&#xD;": "\r",
}
# Values with any other markup are marked with a NUL, to be decoded one by one.
_QUICK_ESCAPES = _ESCAPES | dict.fromkeys([*"&<\ufffe\uffff", *map(chr, range(1, 32))], "\0")
_MARKUP = re.compile(r"&#?\w{1,12};|[&<\t\n\r]", re.ASCII)
_NUMERIC_REFERENCE = re.compile(r"&#(?:x([0-9A-Fa-f]{1,8})|([0-9]{1,8}));")
_ILLEGAL_CHARACTER = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Old dumps spell an emoji as the two halves of a surrogate pair.
_SURROGATE_PAIR = re.compile(r"&#x([Dd][89ABab][0-9A-Fa-f]{2});&#x([Dd][C-Fc-f][0-9A-Fa-f]{2});")


class _NeedsParser(Exception):
    pass


def read_batches(path: Path, source: str, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    """Text columns, named by `columns` from the attributes in any letter case, and each row's line."""
    columns = {attribute.lower(): name for attribute, name in columns.items()}
    done = 0
    try:
        for batch in _cut_batches(path, source, columns):
            done += batch.height
            yield batch
    except _NeedsParser:
        for batch in _parse_batches(path, source, columns):
            yield batch.slice(min(done, batch.height))
            done = max(0, done - batch.height)


def _chunk_numbers(path: Path, source: str) -> Iterator[int]:
    return iter(track(count(), f"Reading {source}", total=path.stat().st_size // CHUNK_SIZE + 1))


def _cut_batches(path: Path, source: str, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    with path.open("rb") as file:
        opening = _OPENING.match(file.read(2**14))
        if not opening:
            raise _NeedsParser
        file.seek(opening.end())

        def chunks() -> Iterator[tuple[bytes, str]]:
            """Whole lines, and the closing tag that the last of them must end with."""
            near_end = path.stat().st_size - 100
            for _ in _chunk_numbers(path, source):
                # Looking ahead for the line's end spares a copy of the chunk.
                start = file.tell()
                file.seek(start + CHUNK_SIZE)
                size = CHUNK_SIZE + len(file.readline(CHUNK_SIZE))
                file.seek(start)
                chunk = file.read(size)
                if file.tell() > near_end:
                    yield chunk + file.read(), f"</{opening[1].decode()}>"
                    return
                yield chunk, ""

        line = opening[0].count(b"\n") + 1
        for batch in spread(_cut_chunk, chunks(), dict(columns)):
            yield batch.with_columns(pl.int_range(line, line + batch.height).alias(PLACE))
            line += batch.height


def _cut_chunk(columns: Mapping[str, str], lines: tuple[bytes, str]) -> pl.DataFrame:
    """Between the double quotes of whole rows, names and values take turns."""
    chunk, closing = lines
    try:
        pieces = pl.Series([chunk]).cast(pl.String).str.split('"').explode()
    except pl.exceptions.PolarsError:
        raise _NeedsParser from None
    ending = rf" */>\s*{closing}\s*" if closing else r" */>\r?\n"
    if len(pieces) < 3 or len(pieces) % 2 == 0 or not re.fullmatch(ending, pieces[-1]):
        raise _NeedsParser
    values = pieces.gather_every(2, offset=1)
    leads = pieces.gather_every(2).head(len(values))
    if not re.match(r"[ \t]*<row ", leads[0]):
        raise _NeedsParser
    leads = pl.concat([pl.Series(["/>\n" + leads[0]]), leads.slice(1)])

    matches = {lead: _BEFORE_VALUE.fullmatch(lead) for lead in leads.unique().head(1000)}
    known = {lead: match for lead, match in matches.items() if match}
    codes = leads.cast(pl.Enum(list(known)), strict=False).to_physical()
    if codes.has_nulls():
        raise _NeedsParser
    starts_row = pl.Series([bool(match[1]) for match in known.values()]).gather(codes)
    row_numbers = starts_row.cum_sum() - 1
    height = row_numbers[-1] + 1

    # The table is laid out as one column after another, so that it is gathered and decoded in one go.
    offsets = {attribute: number * height for number, attribute in enumerate(columns)}
    offset_by_code = pl.Series([offsets.get(match[2].lower()) for match in known.values()], dtype=pl.UInt32)
    slots = offset_by_code.gather(codes) + row_numbers
    wanted = slots.is_not_null().arg_true()
    layout = pl.Series(dtype=pl.UInt32).clear(height * len(columns)).scatter(slots.drop_nulls(), wanted)
    if layout.count() != len(wanted):
        raise _NeedsParser  # An attribute given twice.
    cells = _unescaped(values.gather(layout))
    return pl.DataFrame(
        {name: cells.slice(offsets[attribute], height) for attribute, name in columns.items()}
    )


def _unescaped(escaped: pl.Series) -> pl.Series:
    plain = escaped.str.replace_many(_QUICK_ESCAPES, leftmost=True)
    marked = plain.str.contains("\0", literal=True).arg_true()
    if marked.is_empty():
        return plain
    return plain.scatter(marked, [_unescape(text) for text in escaped.gather(marked)])


def _unescape(text: str) -> str:
    def meaning(markup: re.Match[str]) -> str:
        if reference := _NUMERIC_REFERENCE.fullmatch(markup[0]):
            return chr(_code_point(reference))
        if markup[0] not in _ESCAPES:
            raise _NeedsParser
        return _ESCAPES[markup[0]]

    return _MARKUP.sub(meaning, _made_legal(text))


def _code_point(reference: re.Match[str]) -> int:
    return int(reference[1], 16) if reference[1] else int(reference[2])


def _made_legal(text: str) -> str:
    """Dumps hold characters that XML forbids, mostly as references such as &#x1B;. They become spaces."""

    def legal(reference: re.Match[str]) -> str:
        code = _code_point(reference)
        return " " if code > 0x10FFFF or _ILLEGAL_CHARACTER.match(chr(code)) else reference[0]

    text = _SURROGATE_PAIR.sub(lambda pair: bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be"), text)
    return _NUMERIC_REFERENCE.sub(legal, _ILLEGAL_CHARACTER.sub(" ", text))


def _parse_batches(path: Path, source: str, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    parser = expat.ParserCreate()
    schema = dict.fromkeys(columns.values(), pl.String) | {PLACE: pl.Int64}
    rows: list[list[str | int | None]] = []
    depth = 0

    def refuse(problem: str) -> InputError:
        return InputError(f"{source}, line {parser.CurrentLineNumber}: {problem}")

    def on_doctype(*_: object) -> None:
        raise refuse("has a DOCTYPE, which dumps lack and which could define entities; remove it")

    def on_start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth == 1:
            return
        if depth > 2 or tag.rpartition(":")[2].lower() != "row":
            raise refuse(f"<{tag[:40]}> where only <row ... /> elements belong; give the dump's own file")
        values = {name.lower(): value for name, value in attributes.items()}
        rows.append([*map(values.get, columns), parser.CurrentLineNumber])

    def on_end(_: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartDoctypeDeclHandler = on_doctype
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))
    try:
        with path.open(encoding=encoding) as file:
            unparsed, size_fed = "", 0
            for _ in _chunk_numbers(path, source):
                fresh = file.read(CHUNK_SIZE)
                text = unparsed + fresh
                # No reference holds a space, so none is cut in two.
                end = text.rfind(" ") + 1 if fresh else len(text)
                text, unparsed = _made_legal(text[:end]), text[end:]
                parser.Parse(text, not fresh)
                size_fed += len(text.encode())
                # Expat's index may be 32 bits wide.
                if (size_fed - parser.CurrentByteIndex) % 2**32 + len(unparsed) > MAX_ROW_SIZE:
                    raise refuse(f"a row of over {MAX_ROW_SIZE:,} bytes; shorten or remove it")
                yield pl.DataFrame(rows, schema, orient="row")
                rows.clear()
                if not fresh:
                    return
    except UnicodeError:
        raise InputError(f"{source}: not UTF-8 or UTF-16 text; save the file as UTF-8") from None
    except expat.ExpatError as error:
        raise InputError(
            f"{source}, line {error.lineno}: broken or cut-off XML ({expat.ErrorString(error.code)}); "
            "mend that line or download the dump again"
        ) from None
