"""Applies a Discourse event to the index that is being served."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from askwho.dispatch.live_index import LiveIndex
from askwho.sources.formats.builder import Row
from askwho.sources.formats.discourse.webhook import Change, category_change, discourse_change
from askwho.sources.normalise.site_ids import site_called
from askwho.store.categories import Categories, questions_tagged
from askwho.store.holds import hold_reason
from askwho.store.schema import POSTS


class StoredForum:
    """What the folder knows of the forum at a URL. Use it within `live.writing()`."""

    def __init__(self, live: LiveIndex, url: str) -> None:
        self.live, self.url = live, url.rstrip("/")
        host = urlsplit(url).netloc.lower()
        self.site = site_called(host or None, live.router.sites)
        self.categories = Categories(live.facts, host, self.site.prefix)

    def change_of(self, event: str, payload: Any, now: str) -> Change:
        """Return what an event means for the posts. What it says of a category is recorded."""
        if category := category_change(event, payload):
            tag, is_public = category
            self.categories.learn(tag, is_public)
            return Change(gone=[] if is_public else questions_tagged(self.live.facts, tag, self.site.prefix))
        return discourse_change(event, payload, self.url, self.site, now, self)

    def post(self, id: str) -> Row | None:
        return self.live.post(id)

    def hold(self, question: str) -> str | None:
        return hold_reason(self.live.facts, question)

    def taken_out_at(self, question: str) -> datetime | None:
        post = self.live.facts.get(POSTS, [question]).get(question)
        return datetime.fromtimestamp(post.as_of / 1000, UTC) if post and post.absent else None

    def is_public(self, category: str) -> bool | None:
        return self.categories.is_public(category)
