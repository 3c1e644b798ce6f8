"""A Stack Exchange site's public dump, from the Internet Archive."""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import get_close_matches
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote
from urllib.request import Request, urlopen

from askwho._util.progress import logger, track
from askwho.errors import InputError

ARCHIVE_URL = "https://archive.org"
# Volunteers upload each quarter's dumps as a new item; the official one, "stackexchange", is no longer
# updated. The item is named here, not searched for, because anybody can publish one with a later date.
ITEM = "stackexchange_20260930"

_TIMEOUT_SECONDS = 60
_PIECE_SIZE = 2**20
_MAX_LISTING_SIZE = 64 * 2**20
_DUMP_FILE = re.compile(r"(?P<site>[a-z0-9][a-z0-9.]*)(?:-(?:Posts|Users|Votes|Comments))?\.7z")


@dataclass(frozen=True)
class _Published:
    url: str
    name: str
    size: int
    algorithm: str
    checksum: str

    def matches(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, self.algorithm).hexdigest() == self.checksum


def download(site: str, folder: str | Path = ".", item: str = ITEM, base_url: str = ARCHIVE_URL) -> Path:
    """Download a site's dump and verify its checksum. A second call resumes an interrupted download.

    Args:
        site: The site's short name or host, such as `beer` or `superuser.com`.
        folder: Where to save the files.
        item: The Internet Archive item that holds the release.
        base_url: The Internet Archive, or a mirror of it.

    Returns:
        The file to pass to `read`.

    Raises:
        InputError: The site is unknown, or the download fails or does not match its checksum.
    """
    if not re.match("https?://", base_url):
        raise InputError(f"{base_url!r} is not a web address; begin it with https://")
    folder = Path(folder).expanduser()
    files = _published_files(site, item, base_url.rstrip("/"))
    logger.info("Taking the Internet Archive's item %s, %s.", item, _age(item))
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        _fetch(file, folder / file.name)
    return folder / next((file for file in files if file.name.endswith("-Posts.7z")), files[0]).name


def _age(item: str) -> str:
    """Say how old a release is, by the date in its item's name."""
    try:
        released = datetime.strptime(item.partition("_")[2][:8], "%Y%m%d").replace(tzinfo=UTC)
    except ValueError:
        return "which is no longer updated" if item == "stackexchange" else "whose name gives no date"
    return f"the release of {released:%Y-%m-%d}, which is {(datetime.now(UTC) - released).days:,} days old"


def _published_files(site: str, item: str, base_url: str) -> list[_Published]:
    url = f"{base_url}/metadata/{quote(item)}"
    by_site: dict[str, list[dict[str, Any]]] = {}
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            listing = json.loads(response.read(_MAX_LISTING_SIZE))
        for entry in listing.get("files", []):
            if match := _DUMP_FILE.fullmatch(PurePosixPath(entry["name"]).name):
                by_site.setdefault(match["site"], []).append(entry)
    except (OSError, HTTPException) as error:
        raise InputError(f"{url}: cannot be fetched ({error}); check the connection and try again") from None
    except (ValueError, LookupError, AttributeError, TypeError):
        raise InputError(f"{url}: is not a list of an item's files; check --base-url") from None
    if not by_site:
        raise InputError(f"{url}: lists no dumps; check --item")
    host = site.lower().split("//")[-1].partition("/")[0].removesuffix(".7z")
    for name in host, f"{host}.stackexchange.com", f"{host}.com", f"{host}.net":
        if name in by_site:
            return [_published(entry, f"{base_url}/download/{quote(item)}") for entry in by_site[name]]
    short_names = [name.removesuffix(".stackexchange.com") for name in by_site]
    close = get_close_matches(host.removesuffix(".stackexchange.com"), short_names)
    advice = (
        f"did you mean {' or '.join(close)}?" if close else "give its address, such as beer.stackexchange.com"
    )
    raise InputError(f"{url}: has no dump of {site!r}; {advice}")


def _published(entry: dict[str, Any], item_url: str) -> _Published:
    url = f"{item_url}/{quote(entry['name'])}"
    algorithm = next((name for name in ("sha1", "md5") if entry.get(name)), None)
    if algorithm is None or not str(entry.get("size")).isdecimal():
        raise InputError(f"{url}: has no published size and checksum to verify; choose another --item")
    name = PurePosixPath(entry["name"]).name
    return _Published(url, name, int(entry["size"]), algorithm, str(entry[algorithm]).lower())


def _fetch(file: _Published, path: Path) -> None:
    # Named by checksum, so that one release is never resumed with the bytes of another.
    part = path.with_name(f"{path.name}.{hashlib.sha1(file.checksum.encode()).hexdigest()[:8]}.part")
    if path.exists():
        if not file.matches(path):
            raise InputError(f"{path}: exists and is not the published dump; remove it or give another --out")
        logger.info("%s is already here", path)
        return
    part.touch()
    try:
        if part.stat().st_size < file.size:
            _append_rest(file, part)
    except (OSError, HTTPException) as error:
        raise InputError(f"{file.url}: stopped ({error}); run the command again to resume") from None
    if (size := part.stat().st_size) < file.size:
        raise InputError(
            f"{file.url}: stopped after {size:,} of {file.size:,} bytes; run the command again to resume"
        )
    if not file.matches(part):
        part.unlink()
        raise InputError(f"{file.url}: does not match its published checksum and was removed; try again")
    part.replace(path)


def _append_rest(file: _Published, part: Path) -> None:
    request = Request(file.url, headers={"Range": f"bytes={part.stat().st_size}-"})
    logger.info("Downloading %s (%s MB)", file.name, f"{file.size / 1e6:,.0f}")
    with (
        urlopen(request, timeout=_TIMEOUT_SECONDS) as response,
        # A server that ignores the range sends the whole file.
        part.open("ab" if response.status == HTTPStatus.PARTIAL_CONTENT else "wb") as copy,
    ):
        for start in track(range(copy.tell(), file.size, _PIECE_SIZE), f"{file.name}, MiB"):
            if not copy.write(response.read(min(_PIECE_SIZE, file.size - start))):
                break
