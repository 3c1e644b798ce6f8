"""Mailing-list archives: mbox files, and the text files of pipermail."""

import re
from collections.abc import Iterator

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.formats.builder import ExportBuilder
from askwho.sources.formats.mail.threads import Mail, parents
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary

DESCRIPTION = "a mailing list as mbox or pipermail text"
MAX_MAIL_SIZE = 64 * 2**20

# Pipermail does not escape "From " in a body, so the standard library's mbox would cut mails there.
_SEPARATOR = re.compile(
    rb"(?:\xef\xbb\xbf)?From .{0,300}? "
    rb"(\w{3},? (?:\w{3} +\d\d?|\d\d? \w{3} \d{4}) \d\d?:\d\d[\w :+-]{0,30})\r?\n"
)


def claims(file: File) -> bool:
    return bool(_SEPARATOR.match(file.head(1024).lstrip()))


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    from askwho.sources.formats.mail.messages import parse_mail

    posts = ExportBuilder()
    mails: list[Mail] = []
    for file in files:
        for line, delivered, raw in track(_split(file), f"Reading {file.name}"):
            place = f"{file.name}, line {line}"
            try:
                parsed = parse_mail(raw, delivered, place, summary)
            except RecursionError:
                raise InputError(f"{place}: a mail with parts nested too deeply; remove it") from None
            if parsed:
                mails.append(parsed[0])
                posts.add(parsed[1], place)

    parent_of = parents(mails)
    names = {row["author"]: row["author_name"] for row in posts.rows if row["author_name"]}
    for mail, row, place in zip(mails, posts.rows, posts.places, strict=True):
        mailbox = row.pop("mailbox")
        row |= {"parent_id": parent_of[mail.id], "author_name": names.get(row["author"], mailbox)}
        if row["parent_id"]:
            row |= {"title": None, "tags": None}
        elif mail.marked_as_reply:
            summary.note("replies whose thread was not found, as questions", 1, place)
    # Message-IDs and addresses are the same on every list.
    return [posts.export(files[0].name, "mail")]


def _split(file: File) -> Iterator[tuple[int, str, bytes]]:
    """Yield each mail's first line number, delivery date and bytes."""
    start, delivered, raw = 0, "", bytearray()
    with file.path.open("rb") as lines:
        for number, line in enumerate(iter(lambda: lines.readline(MAX_MAIL_SIZE + 1), b""), 1):
            if separator := _SEPARATOR.match(line):
                if start:
                    yield start, delivered, bytes(raw)
                start, delivered, raw = number, separator[1].decode(), bytearray()
            else:
                raw += line
                if len(raw) > MAX_MAIL_SIZE:
                    raise InputError(
                        f"{file.name}, line {start}: a mail of over {MAX_MAIL_SIZE:,} bytes; remove it"
                    )
    yield start, delivered, bytes(raw)
