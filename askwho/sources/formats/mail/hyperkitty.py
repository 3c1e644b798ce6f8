"""Pulls a Mailman 3 list from HyperKitty, through its mbox export and its list of mails."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, date, datetime, timedelta
from itertools import count, islice, pairwise, takewhile
from typing import NamedTuple
from urllib.parse import urlencode

from askwho._util.progress import logger, track
from askwho.sources.files.file import File
from askwho.sources.formats.mail.web_archive import (
    REFUSALS,
    CutShortError,
    RefusedError,
    WebArchive,
    posts_in,
)
from askwho.sources.remote.connector import Connector, Cursor, Page
from askwho.sources.remote.http import PlatformError

WINDOW = timedelta(days=30)
# The export filters by the sender's date, so a mail may arrive after its window has been read.
OVERLAP = timedelta(days=7)
PAGE_SIZE = 200
# How far back in the order of arrival a sync looks for mail that is dated before the overlap.
MAX_ARRIVALS = 2000

_LIST_URL = re.compile(r"(?P<root>https?://[^?#]+?)/list/(?P<address>[^/?#]+(?:@|%40)[^/?#]+)(?:[/?#].*)?")


class _Listed(NamedTuple):
    """A mail in HyperKitty's list: the hash of its Message-ID, and its sender's date in UTC."""

    hash: str
    day: date


class HyperKittyConnector(Connector):
    """The URL is that of any of the list's pages.

    The cursor has `until`, the day up to which mail has been read; `newest`, the hash of the last mail that
    had arrived when the pull began; and `recent`, the ids of the mails in the overlap. One of those that
    the next pull does not find has been deleted.
    """

    platform = "hyperkitty"

    @classmethod
    def recognises(cls, url: str) -> bool:
        return bool(_LIST_URL.fullmatch(url))

    def pull(self, cursor: Cursor) -> Iterator[Page]:
        today = datetime.now(UTC).date()
        with closing(WebArchive()) as archive:
            mails = _MailingList(archive, self.url)
            try:
                mails.require_readable()
            except RefusedError:
                if not (cursor and mails.is_private()):
                    raise
                # With an empty cursor, everything is read again if the list becomes public.
                yield Page(cursor={}, is_site_gone=True)
                raise PlatformError(
                    f"{self.url}: is private now, so the folder's mail is taken out; "
                    "a member can download it for `askwho index`"
                ) from None
            total, newest = mails.listed(0, 1)
            if not newest:
                return
            if cursor:
                start = date.fromisoformat(cursor["until"]) - OVERLAP
                arrived = takewhile(lambda mail: mail.hash != cursor["newest"], mails.by_arrival())
                for day in sorted({mail.day for mail in islice(arrived, MAX_ARRIVALS) if mail.day < start}):
                    yield Page(posts_in(mails.export(day, day + timedelta(days=1))))
            else:
                start = min([today, *(mail.day for mail in mails.listed(total - 1, 1)[1])])
            last_start = today - OVERLAP
            ends = list(takewhile(lambda day: day < last_start, (start + n * WINDOW for n in count(1))))
            # The outermost windows are open, so that they take in mail with an impossible date.
            bounds = dict.fromkeys([start if cursor else None, *ends, last_start])
            missing = set(cursor.get("recent", []))
            for first, end in track(list(pairwise([*bounds, None])), "Fetching the archive"):
                posts = posts_in(mails.export(first, end))
                ids = [] if posts is None else posts["id"].to_list()
                missing.difference_update(ids)
                reached = {"until": (end or today).isoformat(), "newest": newest[0].hash}
                if end:
                    yield Page(posts, reached)
                else:
                    yield Page(posts, reached | {"recent": ids}, gone=sorted(missing))

    def reread(self, questions: Sequence[str]) -> Iterator[Page]:
        """Raise `PlatformError` unless the list is still public. Archived mail is not edited."""
        with closing(WebArchive()) as archive:
            _MailingList(archive, self.url).require_readable()
        yield from ()


class _MailingList:
    """The requests for one list."""

    def __init__(self, archive: WebArchive, url: str) -> None:
        if not (match := _LIST_URL.fullmatch(url)):
            raise PlatformError(f"{url}: is not a list's page; give one that ends in /list/NAME@HOST/")
        self._archive = archive
        self._api = "{root}/api/list/{address}/".format_map(match.groupdict())
        self._lists = f"{match['root']}/api/lists/?format=json&limit=1"
        self._export = "{root}/list/{address}/export/mail.mbox.gz?".format_map(match.groupdict())
        self._arrivals: dict[int, list[_Listed]] = {}

    def require_readable(self) -> None:
        """Raise `PlatformError` if the list is private or unknown."""
        self._archive.get(f"{self._api}?format=json")

    def is_private(self) -> bool:
        """Return whether HyperKitty itself refuses this list, while it still shows which lists are public.

        A firewall or a login for the whole site refuses too, but says nothing about the list.
        """
        refusal, lists = map(self._archive.answer, (f"{self._api}?format=json", self._lists))
        try:
            return (
                refusal.status_code in REFUSALS
                and "detail" in refusal.json()
                and lists.is_success
                and "results" in lists.json()
            )
        except (ValueError, TypeError):
            return False

    def listed(self, offset: int, limit: int) -> tuple[int, list[_Listed]]:
        """Return the number of the list's mails, and a range of them, the last to arrive first."""
        response = self._archive.get(f"{self._api}emails/?format=json&limit={limit}&offset={offset}")
        try:
            page = response.json()
            return int(page["count"]), [
                _Listed(mail["message_id_hash"], datetime.fromisoformat(mail["date"]).astimezone(UTC).date())
                for mail in page["results"]
            ]
        except (ValueError, KeyError, TypeError):
            raise PlatformError(f"{self._api}: is not HyperKitty's API; check the address") from None

    def by_arrival(self) -> Iterator[_Listed]:
        """Yield the list's mails, the last to arrive first. Each page is fetched once."""
        offset = 0
        while True:
            if offset not in self._arrivals:
                self._arrivals[offset] = self.listed(offset, PAGE_SIZE)[1]
            if not (page := self._arrivals[offset]):
                return
            yield from page
            offset += len(page)

    def export(self, start: date | None, end: date | None) -> list[File]:
        """Download the mail that is dated from `start` to just before `end`.

        One mail that HyperKitty cannot write cuts the whole export short. The window's mails are then
        fetched one by one, so that only that mail is left out.
        """
        limits = {name: day for name, day in (("start", start), ("end", end)) if day}
        with suppress(CutShortError):
            return [self._archive.download(self._export + urlencode(limits))]
        within = [mail for mail in self.by_arrival() if (start or date.min) <= mail.day < (end or date.max)]
        return [file for mail in reversed(within) if (file := self._single(mail))]

    def _single(self, mail: _Listed) -> File | None:
        url = self._export + urlencode({"message": mail.hash})
        for _ in range(2):
            with suppress(CutShortError):
                return self._archive.download(url)
            # An outage must stop the pull, rather than pass for a bad mail.
            self.require_readable()
        logger.warning("The archive cannot export the mail %s of %s, so it is left out.", mail.hash, mail.day)
        return None
