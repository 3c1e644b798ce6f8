"""Finds the mails in a file: an mbox, a text file of pipermail, or a single mail as in a Maildir."""

import mmap
import re
from collections.abc import Iterator
from itertools import chain, pairwise

from askwho.errors import InputError
from askwho.sources.files.file import File

MAX_MAIL_SIZE = 64 * 2**20

_FROM_LINE = re.compile(rb"^(?:\xef\xbb\xbf)?From(?:[ \t](.{0,400}?))?\r?\n(?:\r?\n)?", re.MULTILINE)
_DATE = re.compile(rb"\b\w{3},? (?:\w{3} +\d\d?(?: \d{4})?|\d\d? \w{3} \d{4}) +\d\d?:\d\d[\w :+-]{0,30}$")
_HEADERS = re.compile(rb"(?:[A-Za-z][\w.-]*:.*\n(?:[ \t].*\n)*+)++")
_HEADER_NAME = re.compile(rb"^[\w.-]+(?=:)", re.MULTILINE)
# Apple Mail's .emlx files begin with the length of the mail.
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:(\d{1,9}) *\n)?")
# Git gives every patch this date. One without a Message-ID has been pasted into a mail.
_PATCH_DATE = b"Mon Sep 17 00:00:00 2001"

Bytes = bytes | mmap.mmap


def begins_with_mail(head: bytes) -> bool:
    """Return whether a file's first bytes are a separator line or a mail's headers."""
    start, _ = _start(head)
    line = _FROM_LINE.match(head[start:])
    return _is_separator(line, head[start:]) if line else _is_mail(_header_names(head, start))


def split(file: File) -> Iterator[tuple[int, str, bytes]]:
    """Yield each mail's first line number, the date on its separator line, and its bytes."""
    with file.path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data:
        first, length = _start(data)
        is_single = bool(_header_names(data, first))
        # Each mail's offset, the offset of its headers, and its delivery date.
        starts = [(first, first, "")] if is_single else []
        if not is_single or file.suffix in (".mbox", ".txt"):
            for line in _FROM_LINE.finditer(data):
                if _is_separator(line, data):
                    date = _DATE.search(line[1] or b"")
                    starts.append((line.start(), line.end(), date[0].decode() if date else ""))
        size = first + length if length else len(data)
        number = 1 + data[: starts[0][0]].count(b"\n") if starts else 1
        for (start, headers, delivered), (end, _, _) in pairwise(chain(starts, [(size, size, "")])):
            if end - start > MAX_MAIL_SIZE:
                raise InputError(
                    f"{file.name}, line {number}: a mail of over {MAX_MAIL_SIZE:,} bytes; remove it"
                )
            raw = data[start:end]
            yield number, delivered, raw[headers - start :]
            number += raw.count(b"\n")


def _start(data: Bytes) -> tuple[int, int]:
    """Return the offset of the first mail, and its length if the file states it, or else 0."""
    match = _START.match(data)
    return (match.end(), int(match[1] or 0)) if match else (0, 0)


def _is_separator(line: re.Match[bytes], data: Bytes) -> bool:
    """Tell a separator by the headers after it: its form varies, and pipermail leaves "From " unescaped."""
    rest, names = line[1] or b"", _header_names(data, line.end())
    if rest.endswith(_PATCH_DATE):
        return b"message-id" in names
    if _DATE.search(rest):
        return bool(names)
    is_prose = len(rest.split()) > 1 and not re.search(rb"\d", rest)
    return _is_mail(names) and not rest.endswith(b":") and (b"message-id" in names or not is_prose)


def _header_names(data: Bytes, start: int) -> set[bytes]:
    block = _HEADERS.match(data, start)
    return set(_HEADER_NAME.findall(block[0].lower())) if block else set()


def _is_mail(names: set[bytes]) -> bool:
    return b"from" in names and bool(names & {b"date", b"message-id", b"received"})
