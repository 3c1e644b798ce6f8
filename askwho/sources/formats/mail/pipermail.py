"""Pulls a Mailman 2 list from its pipermail archive, which has a text file for each period ("volume")."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, date, datetime

from dateutil.parser import parse

from askwho._util.progress import logger, track
from askwho.sources.files.file import File
from askwho.sources.formats.mail.web_archive import (
    CutShortError,
    NotFoundError,
    WebArchive,
    posts_in,
    private_list,
)
from askwho.sources.remote.connector import Connector, Cursor, Page
from askwho.sources.remote.http import PlatformError

# Mail that waited for a moderator may be filed in the volume before the latest.
VOLUMES_READ_AGAIN = 2

_LINK = re.compile(
    r"""href=["']?(?:\./)?((\d{4}(?:-[a-z]+|q[1-4]|\d{4})?|Week-of-Mon-\d{8})\.txt(?:\.gz)?)["'\s>]""",
    re.IGNORECASE,
)
_PRIVATE_PATH = "/mailman/private/"


class PipermailConnector(Connector):
    """The cursor lists the volumes that have been read. The URL is that of the list's table of contents."""

    platform = "pipermail"

    @classmethod
    def recognises(cls, url: str) -> bool:
        if "/pipermail/" in url or _PRIVATE_PATH in url:
            return True
        with closing(WebArchive()) as archive, suppress(PlatformError):
            return bool(_volumes(archive, url))
        return False

    def pull(self, cursor: Cursor) -> Iterator[Page]:
        done = set(cursor.get("volumes", []))
        today = datetime.now(UTC).date()
        with closing(WebArchive()) as archive:
            links = _volumes(archive, self.url)
            # A mail with a wrong date makes a volume in the future, which is not the one that grows.
            latest = [name for name in links if name in done and _first_day(name) <= today]
            for name in track(links, "Fetching the archive"):
                if name in done and name not in latest[-VOLUMES_READ_AGAIN:]:
                    continue
                try:
                    file = _download(archive, links[name])
                except (CutShortError, NotFoundError) as error:
                    logger.warning("%s is left for the next sync. %s", name, error)
                    done.discard(name)
                    yield Page(cursor={"volumes": sorted(done)})
                    continue
                if name not in done:
                    # Later volumes may hold replies to this one, which were stored without their thread.
                    done = {other for other in done if _first_day(other) <= _first_day(name)} | {name}
                yield Page(posts_in([file]), {"volumes": sorted(done)})

    def reread(self, questions: Sequence[str]) -> Iterator[Page]:
        """Raise `PlatformError` unless the list is still public. Archived mail does not change."""
        with closing(WebArchive()) as archive:
            _volumes(archive, self.url)
        yield from ()


def _volumes(archive: WebArchive, url: str) -> dict[str, str]:
    """Map the name of each volume in the table of contents to its file's URL, oldest first."""
    if _PRIVATE_PATH in url:
        raise private_list(url)
    folder = url.removesuffix("index.html").rstrip("/") + "/"
    links = {name: folder + file for file, name in _LINK.findall(archive.get(folder).text)}
    if not links:
        raise PlatformError(f"{url}: links to no text files; give the page that lists the archive's months")
    return {name: links[name] for name in sorted(links, key=_first_day)}


def _first_day(volume: str) -> date:
    """Return the day on which a volume such as 2018-March, 2018q1 or Week-of-Mon-20180305 begins."""
    year, _, quarter = volume.partition("q")
    try:
        if quarter.isdecimal():
            return date(int(year), 3 * int(quarter) - 2, 1)
        return parse(volume.removeprefix("Week-of-Mon-"), default=datetime.min).date()
    except ValueError:
        return date.min


def _download(archive: WebArchive, link: str) -> File:
    """Prefer the plain file to the linked one, because Mailman compresses it only once a night."""
    with suppress(PlatformError):
        return archive.download(link.removesuffix(".gz"))
    return archive.download(link)
