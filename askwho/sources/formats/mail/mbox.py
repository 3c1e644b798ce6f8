"""Mailing-list archives: mbox files, the text files of pipermail, and folders with a file for each mail."""

import re
from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.formats.builder import ExportBuilder
from askwho.sources.formats.mail.splitting import begins_with_mail, split
from askwho.sources.formats.mail.threads import parents
from askwho.sources.mail_links import Mail
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export, Rows
from askwho.sources.schema import POSTS_SCHEMA
from askwho.sources.summary import Summary

DESCRIPTION = "a mailing list as mbox, Maildir or pipermail text"
# Message-IDs and addresses are the same on every list, so all mail is one site.
SITE = "mail"

# An archive gives an empty file for a month without mail.
_ARCHIVE_NAME = re.compile(r".*\.mbox|\d{4}-[a-z]+\.txt")
# Maildir's flags for a draft and for a mail in the bin.
_UNSENT_OR_TRASHED = re.compile(r"[:;!]2,[A-Z]*[DT][A-Za-z]*$")


def claims(file: File) -> bool:
    head = file.head()
    return begins_with_mail(head) if head.strip() else bool(_ARCHIVE_NAME.fullmatch(file.basename))


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    from askwho.sources.formats.mail.addresses import person_id, shown_name
    from askwho.sources.formats.mail.messages import parse_mail
    from askwho.sources.formats.mail.senders import writers

    posts = ExportBuilder()
    mails: list[Mail] = []
    origins = []
    for place, delivered, raw in track(_mails_in(files, summary), "Reading mail"):
        try:
            parsed = parse_mail(raw, delivered, place, summary)
        except RecursionError:
            raise InputError(f"{place}: a mail with parts nested too deeply; remove it") from None
        if parsed:
            mails.append(parsed[0])
            posts.add(parsed[1], place)
            origins.append(parsed[2])
    if not mails and not summary.skipped:
        return [Export(Rows.numbered(pl.DataFrame(schema=POSTS_SCHEMA), files[0].name), site=SITE)]

    names = {}
    found = writers(origins, [row["tags"] for row in posts.rows])
    for origin, writer, row, place in zip(origins, found, posts.rows, posts.places, strict=True):
        row |= {"author": None, "author_name": None}
        if writer is None:
            summary.note("mails whose sender the list hides", 1, place)
        elif not origin.is_automatic and (author := person_id(writer, summary.mail.addresses)):
            row |= {"author": author, "author_name": writer.mailbox}
            if name := shown_name(writer.name):
                names[author] = name
            if writer.exact_id is None:
                summary.mail.masked.append(row["id"])
            stated = writer._replace(address="") if origin.relayed_name else writer
            if (former := stated.literal_id) and former != writer.id:
                summary.mail.former_ids[author] = former

    summary.mail.headers += mails
    parent_of = parents(mails)
    for mail, row, place in zip(mails, posts.rows, posts.places, strict=True):
        row |= {"parent_id": parent_of[mail.id], "author_name": names.get(row["author"], row["author_name"])}
        if row["parent_id"]:
            row |= {"title": None, "tags": None}
        elif mail.marked_as_reply:
            summary.note("replies whose thread is not among these mails", 1, place)
    return [posts.export(files[0].name, SITE)]


def _mails_in(files: list[File], summary: Summary) -> Iterator[tuple[str, str, bytes]]:
    """Yield each mail's place, delivery date and bytes."""
    for file in files:
        if _UNSENT_OR_TRASHED.search(PurePath(file.name).name):
            summary.skip("drafts and deleted mails", 1, file.name)
        elif file.head(1):
            for line, delivered, raw in split(file):
                yield f"{file.name}, line {line}", delivered, raw
