"""The lines of a text file, none longer than the limit on a row."""

from collections.abc import Iterator

from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.rows import MAX_ROW_SIZE


def read_lines(source: File) -> Iterator[str]:
    """Yield the lines of a UTF-8 file with their endings. Refuse any that is too long or not UTF-8."""
    # Bad bytes are let through as surrogates so that the message can name their line.
    with source.path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_SIZE + 1), ""), 1):
            if len(line) > MAX_ROW_SIZE:
                raise InputError(
                    f"{source.name}, line {number}: longer than {MAX_ROW_SIZE:,} characters; "
                    "shorten or remove it"
                )
            try:
                line.encode()
            except UnicodeEncodeError:
                raise InputError(
                    f"{source.name}, line {number}: not UTF-8 text; save the file as UTF-8"
                ) from None
            yield line
