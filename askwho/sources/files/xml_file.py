"""Reads XML that is a list of `<row Name="value" />` elements with Expat, in batches of bounded size."""

import codecs
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from xml.parsers import expat

import polars as pl

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.rows import MAX_ROW_SIZE, PLACE

# A chunk is passed over several times, so it should fit the processor's cache. A batch has many chunks.
CHUNK_SIZE = 2**18
CHUNKS_PER_BATCH = 16

# The first bytes that fix an encoding, from appendix F of the XML specification.
_SIGNATURES = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_CONTROLS_TO_SPACES = bytes(byte if byte >= 32 or byte in b"\t\n\r" else 32 for byte in range(256))
# Line breaks are nearly all of a dump's references and are legal, so the pattern passes over them.
# Old dumps spell an emoji as two references, to the halves of a UTF-16 surrogate pair.
_REFERENCE = re.compile(
    rb"&#(?!x[AD];)(?:x(?P<high>[Dd][89ABab][0-9A-Fa-f]{2});&#x(?P<low>[Dd][C-Fc-f][0-9A-Fa-f]{2})"
    rb"|x(?P<hex>[0-9A-Fa-f]{1,8})|(?P<decimal>[0-9]{1,8}));"
)
_NONCHARACTER = re.compile(rb"\xef\xbf[\xbe\xbf]")


def read_batches(path: Path, source: str, columns: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    """Read the attributes of every `<row>` element.

    Args:
        path: The XML file.
        source: The name of the file in messages.
        columns: Our column name for each attribute to read. Attributes match in any letter case.

    Yields:
        At least one frame, with a text column for each of `columns` and each row's line in `PLACE`.

    Raises:
        InputError: The file is not well-formed XML in its declared encoding, has a DOCTYPE, has other
            elements than rows, or has a row that is larger than `MAX_ROW_SIZE`.
    """
    parser = expat.ParserCreate("utf-8")
    rows: list[dict[str, str]] = []
    lines: list[int] = []

    def error_here(problem: str) -> InputError:
        return InputError(f"{source}, line {parser.CurrentLineNumber}: {problem}")

    def on_doctype(*_: object) -> None:
        raise error_here("has a DOCTYPE, which dumps lack and which could define entities; remove it")

    def on_root(*_: object) -> None:
        parser.StartElementHandler = on_row

    def on_row(tag: str, attributes: dict[str, str]) -> None:
        if tag != "row" and tag.rpartition(":")[2].lower() != "row":
            raise error_here(f"<{tag[:40]}> where only <row ... /> elements belong; give the dump's own file")
        rows.append(attributes)
        lines.append(parser.CurrentLineNumber)

    parser.StartDoctypeDeclHandler = on_doctype
    parser.StartElementHandler = on_root
    bytes_fed = 0
    try:
        for number, chunk in enumerate(_utf8_chunks(path, source), 1):
            legal = _without_illegal_characters(chunk)
            parser.Parse(legal, False)
            bytes_fed += len(legal)
            # Expat buffers a row until it ends. Its byte index may be only 32 bits wide.
            if (bytes_fed - parser.CurrentByteIndex) % 2**32 > MAX_ROW_SIZE:
                raise error_here(f"a row of over {MAX_ROW_SIZE:,} bytes; shorten or remove it")
            if number % CHUNKS_PER_BATCH == 0:
                yield _frame(rows, lines, columns)
                rows.clear()
                lines.clear()
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        raise InputError(
            f"{source}, line {error.lineno}: broken or cut-off XML ({expat.ErrorString(error.code)}); "
            "fix that line or download the dump again"
        ) from None
    yield _frame(rows, lines, columns)


def _frame(rows: list[dict[str, str]], lines: list[int], columns: Mapping[str, str]) -> pl.DataFrame:
    wanted = set(map(str.lower, columns))
    spellings = sorted(name for name in set().union(*rows) if name.lower() in wanted)
    written = pl.DataFrame(rows, dict.fromkeys(spellings, pl.String))
    series = []
    for attribute, name in columns.items():
        column = pl.Series(name, dtype=pl.String).clear(len(rows))
        for spelling in spellings:
            if spelling.lower() == attribute.lower():
                values = written[spelling].alias(name)
                column = column.fill_null(values) if column.count() else values
        series.append(column)
    return pl.DataFrame([*series, pl.Series(PLACE, lines, pl.Int64)])


def _encoding(path: Path) -> str:
    """Return the encoding that the first bytes show, or else the XML declaration, or else UTF-8."""
    with path.open("rb") as file:
        head = file.read(200)
    for signature, encoding in _SIGNATURES.items():
        if head.startswith(signature):
            return encoding
    declared = ["utf-8"]
    parser = expat.ParserCreate("utf-8")
    parser.XmlDeclHandler = lambda _version, encoding, _standalone: declared.append(encoding or "utf-8")
    with suppress(expat.ExpatError):  # The main pass reports errors, with their line.
        parser.Parse(head, False)
    return declared[-1]


def _utf8_chunks(path: Path, source: str) -> Iterator[bytes]:
    """Yield the file as UTF-8, so that illegal characters can be found whatever its own encoding is."""
    encoding = _encoding(path)
    try:
        with path.open(encoding=encoding, newline="") as file:
            chunks = iter(partial(file.read, CHUNK_SIZE), "")
            rest = b""
            for chunk in track(chunks, f"Reading {source}", total=path.stat().st_size // CHUNK_SIZE + 1):
                # A character reference holds no space, so cutting at a space never splits one.
                data = rest + chunk.encode()
                end = data.rfind(b" ") + 1 or len(data)
                rest = data[end:]
                yield data[:end]
            yield rest
    except (UnicodeError, LookupError):
        raise InputError(
            f'{source}: cannot be read as {encoding} text; save the file as UTF-8, with encoding="utf-8" '
            "in its first line"
        ) from None


def _without_illegal_characters(chunk: bytes) -> bytes:
    """Replace the characters that XML forbids with spaces. Dumps hold them, mostly as in `&#x1B;`."""
    chunk = _NONCHARACTER.sub(b" ", chunk.translate(_CONTROLS_TO_SPACES))
    return _REFERENCE.sub(_legal_reference, chunk)


def _legal_reference(reference: re.Match[bytes]) -> bytes:
    if reference["high"]:
        return bytes.fromhex((reference["high"] + reference["low"]).decode()).decode("utf-16-be").encode()
    code = int(reference["hex"], 16) if reference["hex"] else int(reference["decimal"])
    # This is the `Char` production of XML 1.0.
    if (
        code in (9, 10, 13)
        or 0x20 <= code <= 0xD7FF
        or 0xE000 <= code <= 0xFFFD
        or 0x10000 <= code <= 0x10FFFF
    ):
        return reference[0]
    return b" "
