"""The formats that askwho reads, in the order in which they may claim a file."""

from typing import Protocol

from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.formats import table, unsupported, yahoo
from askwho.sources.formats.discourse import export as discourse
from askwho.sources.formats.github import export as github
from askwho.sources.formats.jira import csv_export as jira_csv
from askwho.sources.formats.jira import export as jira
from askwho.sources.formats.mail import mbox as mail
from askwho.sources.formats.slack import export as slack
from askwho.sources.formats.stackexchange import api as stackexchange_api
from askwho.sources.formats.stackexchange import dump as stackexchange_dump
from askwho.sources.formats.zulip import export as zulip
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary


class Format(Protocol):
    """What each format's module provides. The docstring of `askwho.sources.formats` explains it."""

    DESCRIPTION: str

    def claims(self, file: File) -> bool: ...

    def load(self, files: list[File], options: ReadOptions, summary: Summary) -> list[Export]: ...


# Tables come last, as they claim any CSV or JSON.
FORMATS: tuple[Format, ...] = (
    discourse,
    jira,
    jira_csv,
    slack,
    zulip,
    github,
    mail,
    yahoo,
    stackexchange_dump,
    stackexchange_api,
    table,
)
# A user who names the columns of one such file wants it read as a plain table.
_ALSO_TABLES: tuple[Format, ...] = (jira, jira_csv, zulip)


def format_of(file: File, options: ReadOptions) -> Format | InputError | None:
    """Return the format that reads a file, an error if it is a known export that none reads, or else None."""
    owner = next((each for each in FORMATS if each.claims(file)), None)
    if options.columns and owner:
        return table if file.given and owner in _ALSO_TABLES else owner
    return (unsupported.refusal(file) or owner) if owner in (table, None) else owner
