"""What the connectors for HyperKitty and pipermail share: fetching mbox files and reading them as one."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from askwho.sources.files.compression import SIGNATURE_SIZE, opener_for
from askwho.sources.files.file import File
from askwho.sources.formats.mail import mbox
from askwho.sources.formats.mail.splitting import begins_with_mail
from askwho.sources.normalise.merge import normalise
from askwho.sources.options import ReadOptions
from askwho.sources.remote.http import PlatformError, make_client
from askwho.sources.rows import one_line
from askwho.sources.schema import Posts
from askwho.sources.summary import Summary

SECONDS_APART = 0.5
MAX_MBOX_SIZE = 4 * 2**30
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_PIECE_SIZE = 2**20


class CutShortError(PlatformError):
    """A response ended before its end, or its gzip stream is damaged."""


class RefusedError(PlatformError):
    """The archive is private, or does not let askwho in."""


class NotFoundError(PlatformError):
    """The archive has nothing at a URL."""


class WebArchive:
    """A client for a public list archive. `close` removes the files that it has downloaded."""

    def __init__(self) -> None:
        self._client = make_client({"Accept-Encoding": "identity"}, SECONDS_APART)
        self._scratch = TemporaryDirectory(prefix="askwho-")
        self._downloads = 0

    def close(self) -> None:
        self._client.close()
        self._scratch.cleanup()

    def get(self, url: str) -> httpx.Response:
        """Return a successful response, with its body read."""
        response = self.answer(url)
        _require_success(response, url)
        return response

    def answer(self, url: str) -> httpx.Response:
        """Return a response of any status, with its body read."""
        with self._request(url) as response:
            response.read()
        return response

    def download(self, url: str) -> File:
        """Save an mbox, uncompressed. Compression is told from its bytes, as names and headers mislead."""
        self._downloads += 1
        path = Path(self._scratch.name, str(self._downloads))
        with self._request(url) as response:
            _require_success(response, url)
            _save(response.iter_raw(), path, url)
        # Some servers compress a .gz file a second time.
        for _ in range(2):
            if opener_for(File(path, url).head(SIGNATURE_SIZE)) is gzip.open:
                _unpack(path, url)
        file = File(path, url)
        if (head := file.head()).strip() and not begins_with_mail(head):
            raise PlatformError(f"{url}: is not mail; if the archive needs a login, index an export of it")
        return file

    @contextmanager
    def _request(self, url: str) -> Iterator[httpx.Response]:
        try:
            with self._client.stream("GET", url) as response:
                yield response
        except (httpx.RemoteProtocolError, httpx.ReadError) as error:
            raise CutShortError(f"{url}: was cut short ({one_line(error)}); try again later") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise PlatformError(f"{url}: cannot be fetched ({one_line(error)}); try again later") from None


def posts_in(files: list[File]) -> Posts | None:
    """Read downloaded files as one export, and remove them. Returns None if they hold no mail."""
    summary, options = Summary(sources=[file.name for file in files[:1]]), ReadOptions()
    with_mail = [file for file in files if file.head().strip()]
    posts = normalise(mbox.load(with_mail, options, summary), summary, options) if with_mail else None
    for file in files:
        file.path.unlink()
    return posts


def private_list(url: str) -> PlatformError:
    """Return the error for an archive that only its members may read."""
    return RefusedError(f"{url}: is private or refuses askwho; a member can download it for `askwho index`")


def _require_success(response: httpx.Response, url: str) -> None:
    status = response.status_code
    if status in REFUSALS:
        raise private_list(url)
    if status == HTTPStatus.NOT_FOUND:
        raise NotFoundError(f"{url}: not found; check the address, and that the list is public and has mail")
    if status == HTTPStatus.BAD_REQUEST:
        raise PlatformError(f"{url}: is refused; ask the archive's operator to allow downloads")
    if status == HTTPStatus.INTERNAL_SERVER_ERROR:
        raise CutShortError(f"{url}: the server failed (HTTP 500); try again later")
    if response.next_request:
        raise PlatformError(f"{url}: has moved to {response.next_request.url}; connect to the new address")
    if not response.is_success:
        raise PlatformError(f"{url}: the server answers HTTP {status}; try again later")


def _save(pieces: Iterator[bytes], path: Path, url: str) -> None:
    with path.open("wb") as copy:
        for piece in pieces:
            copy.write(piece)
            if copy.tell() > MAX_MBOX_SIZE:
                raise PlatformError(f"{url}: has over {MAX_MBOX_SIZE:,} bytes; index an export instead")


def _unpack(path: Path, url: str) -> None:
    """Replace a gzip file with its content. Reading it to the end checks its length and checksum."""
    packed = path.replace(path.with_suffix(".gz"))
    try:
        with gzip.open(packed) as stream:
            _save(iter(lambda: stream.read(_PIECE_SIZE), b""), path, url)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise CutShortError(f"{url}: is an incomplete gzip file; try again later") from None
    packed.unlink()
