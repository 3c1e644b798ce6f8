"""Pulls a Stack Exchange site: its public dump first, and then the API from where the dump ends."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from askwho._util.progress import track
from askwho.sources.files.discovery import expand
from askwho.sources.formats.stackexchange import api, client, download, dump
from askwho.sources.formats.stackexchange.client import ApiClient, Item
from askwho.sources.normalise.merge import normalise
from askwho.sources.options import ReadOptions
from askwho.sources.remote.connector import Connector, Cursor, Page
from askwho.sources.remote.http import PlatformError
from askwho.sources.summary import Summary
from askwho.sources.tabular.stackexchange import is_site

# In seconds. The API's responses are cached, and a dump's tables are not written at one instant.
API_OVERLAP = 300
DUMP_OVERLAP = 86_400


class StackExchangeConnector(Connector):
    """The cursor has `activity`, the Unix time up to which changes have been read.

    A new or edited answer counts as activity on its question, so whole threads are read by that one time.
    """

    platform = "stackexchange"

    @classmethod
    def recognises(cls, url: str) -> bool:
        return is_site(_host(url))

    def pull(self, cursor: Cursor) -> Iterator[Page]:
        if not cursor:
            folder = self._dump_folder()
            page = self._dump(folder)
            cursor = page.cursor or {}
            yield page
            del page
            shutil.rmtree(folder)
        reached = cursor["activity"]
        with closing(ApiClient(_host(self.url), self.environment)) as site:
            pages = site.pages("questions", "activity", reached - API_OVERLAP)
            for questions in track(pages, "Fetching changed questions, pages"):
                page = self._threads(site, questions)
                reached = max(reached, questions[-1]["last_activity_date"])
                page.cursor = {"activity": reached}
                yield page

    def reread(self, questions: Sequence[str]) -> Iterator[Page]:
        numbers = [id for id in questions if id.isdecimal()]
        with closing(ApiClient(_host(self.url), self.environment)) as site:
            for start in range(0, len(numbers), client.PAGE_SIZE):
                ids = numbers[start : start + client.PAGE_SIZE]
                found = [
                    item for items in site.pages(f"questions/{';'.join(ids)}", "creation") for item in items
                ]
                page = self._threads(site, found) if found else Page()
                page.gone = [id for id in ids if id not in page.whole_threads]
                yield page

    def _dump_folder(self) -> Path:
        """Return where the dump is kept until it is stored, so that an interrupted download can resume."""
        cache = Path(self.environment.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cache / "askwho" / _host(self.url)

    def _dump(self, folder: Path) -> Page:
        item = self.environment.get("ASKWHO_STACKEXCHANGE_ITEM", download.ITEM)
        base_url = self.environment.get("ASKWHO_STACKEXCHANGE_ARCHIVE", download.ARCHIVE_URL)
        path = download.download(_host(self.url), folder / item, item, base_url)
        summary, options = Summary(sources=[path.name]), ReadOptions()
        with TemporaryDirectory(prefix="askwho-") as scratch:
            files = [
                file
                for archive in (path, *dump.companions(path))
                for file in expand(archive, Path(scratch), lambda name: not dump.is_unused(name), given=True)
                if dump.claims(file)
            ]
            posts = normalise(dump.load(files, options, summary), summary, options)
        if posts.is_empty():
            raise PlatformError(f"{path}: holds no posts; choose another with ASKWHO_STACKEXCHANGE_ITEM")
        return Page(posts, {"activity": int(posts["created_at"][-1].timestamp()) - DUMP_OVERLAP})

    def _threads(self, site: ApiClient, questions: list[Item]) -> Page:
        """Fetch the questions' answers, and return the whole threads."""
        host, ids = _host(self.url), [str(question["question_id"]) for question in questions]
        pages = site.pages(f"questions/{';'.join(ids)}/answers", "creation")
        # The links take the dump's form, which stays the same when a title is edited.
        items = [item | {"link": f"https://{host}/q/{item['question_id']}"} for item in questions] + [
            item | {"link": f"https://{host}/a/{item['answer_id']}"} for page in pages for item in page
        ]
        posts = normalise([api.export_of(items, host)], Summary(sources=[host]), ReadOptions())
        return Page(posts, whole_threads=ids)


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")
