"""Pulls a Discourse forum's public topics through its JSON API.

`/posts.json` lists posts by id, newest first, so it shows which topics have new posts. Each of those is then
read whole. The list does not show edits, deletions, moves, solutions or closings. So besides the topics that
`reread` is given, each pull reads a few more in order of id, and in time goes round the whole forum.

The cursor has these keys:
    seen: Every post up to this id has been read.
    walk: While the list of posts is being read, the newest id in it (`top`) and where to go on (`before`).
    categories: The name of each public category, by its tag.
    last_topic: The highest id of a topic that has been read.
    swept: The id of the topic that the round of the forum has got to.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from urllib.parse import urlsplit

from askwho.sources.formats.builder import ExportBuilder, expecting
from askwho.sources.formats.discourse.api import Forum
from askwho.sources.formats.discourse.posts import (
    PRIVATE,
    Json,
    category_tag,
    post_row,
    reason_to_skip,
    restricted_categories,
)
from askwho.sources.normalise.merge import normalise
from askwho.sources.options import ReadOptions
from askwho.sources.remote.connector import Connector, Cursor, Page
from askwho.sources.summary import Summary

POSTS_PER_PAGE = 50
TOPICS_PER_SWEEP = 20

# The name of each public category, by the tag that gives its id.
Categories = dict[str, str]


def _category_name(post_or_topic: Json, categories: Categories) -> str | None:
    """Return the name of a post's or topic's category, or None if it is in no public one."""
    return categories.get(category_tag(post_or_topic["category_id"] or 0))


class DiscourseConnector(Connector):
    """Reads the topics of public categories, and no others, whatever its API key may see."""

    platform = "discourse"

    def __init__(self, url: str, environment: Mapping[str, str]) -> None:
        super().__init__(url, environment)
        self.forum = Forum(url, environment)

    @classmethod
    def recognises(cls, url: str) -> bool:
        if urlsplit(url).scheme not in ("http", "https"):
            return False
        # This is the one page that a forum serves even if it requires a login.
        forum = Forum(url, {})
        with forum.client:
            response = forum.request("GET", "/site/basic-info.json")
        return response.is_success and b'"header_primary_color"' in response.content

    def pull(self, cursor: Cursor) -> Iterator[Page]:
        with expecting("Discourse's JSON", self.url):
            yield from self._pull(dict(cursor))

    def reread(self, questions: Sequence[str]) -> Iterator[Page]:
        topics = [int(id[1:]) for id in questions if re.fullmatch(r"t[0-9]+", id)]
        if not topics:
            return
        with expecting("Discourse's JSON", self.url):
            categories = self._public_categories()
            for start in range(0, len(topics), TOPICS_PER_SWEEP):
                yield self._page(topics[start : start + TOPICS_PER_SWEEP], categories)

    def _pull(self, cursor: Cursor) -> Iterator[Page]:
        categories = self._public_categories()
        before: Categories = cursor.get("categories", categories)
        if closed := [tag for tag in before if tag not in categories]:
            # They leave the cursor at once, so that they are read again if they become public again.
            cursor["categories"] = {tag: name for tag, name in before.items() if tag in categories}
            yield Page(cursor=dict(cursor), gone_tags=closed)
        read: set[int] = set()

        def page_of(topics: Iterable[int]) -> Page:
            """Read those of the topics that this pull has not read yet."""
            wanted = [id for id in dict.fromkeys(topics) if id not in read]
            read.update(wanted)
            cursor["last_topic"] = max([cursor.get("last_topic", 0), *wanted])
            page = self._page(wanted, categories)
            page.cursor = dict(cursor)
            return page

        # A category that has been opened or renamed has old topics, which the list of new posts lacks.
        for tag, name in categories.items():
            if before.get(tag) != name:
                yield from map(page_of, self._topics_of_category(tag.rpartition("-")[2]))
        cursor["categories"] = categories

        is_first_pull = "seen" not in cursor
        # A walk that was interrupted is finished first, and then one from the newest post follows.
        for _ in range(2 if "walk" in cursor else 1):
            for posts in self._walk(cursor):
                yield page_of(
                    post["topic_id"] for post in posts if _category_name(post, categories) is not None
                )

        if not is_first_pull and (last := cursor.get("last_topic")):
            start = cursor.get("swept", 0)
            topics = [(start + step) % last + 1 for step in range(min(TOPICS_PER_SWEEP, last))]
            cursor["swept"] = topics[-1]
            yield page_of(topics)

    def _walk(self, cursor: Cursor) -> Iterator[list[Json]]:
        """Yield the new posts page by page, newest first, having moved the cursor past each page."""
        seen, walk = cursor.get("seen", 0), cursor.get("walk")
        while True:
            params = {"before": walk["before"]} if walk else None
            posts = self.forum.get("/posts.json", params)["latest_posts"]
            ids = [post["id"] for post in posts]
            if walk:
                # Older versions list the posts among 50 ids, so an empty page is not the end. Some versions
                # include the post `before` itself and others do not, so the pages overlap by one id.
                top, before = walk["top"], min([*ids, walk["before"] - POSTS_PER_PAGE + 1])
            else:
                top, before = max([*ids, seen]), min(ids, default=0)
            if is_last := before <= seen + 1:
                cursor.pop("walk", None)
                cursor["seen"] = top
            else:
                cursor["walk"] = walk = {"top": top, "before": before}
            yield [post for post in posts if post["id"] > seen]
            if is_last:
                return

    def _public_categories(self) -> Categories:
        categories = self.forum.get("/site.json")["categories"]
        restricted = restricted_categories(categories)
        return {category_tag(each["id"]): each["slug"] for each in categories if each["id"] not in restricted}

    def _topics_of_category(self, id: str) -> Iterator[list[int]]:
        """Yield the ids of a category's topics, page by page."""
        for number in count():
            listing = self.forum.get("/latest.json", {"category": id, "page": number})["topic_list"]
            yield [topic["id"] for topic in listing["topics"]]
            if not listing.get("more_topics_url"):
                return

    def _page(self, topics: Sequence[int], categories: Categories) -> Page:
        """Read these topics whole. Those that are deleted or not public are reported as gone."""
        page, builder = Page(), ExportBuilder()
        was_refused = False
        for id in topics:
            topic = self.forum.find(f"/t/{id}.json")
            was_refused |= topic is None
            if (
                topic is None
                or topic.get("deleted_at")
                or reason_to_skip({}, topic) == PRIVATE
                or _category_name(topic, categories) is None
            ):
                page.gone.append(f"t{id}")
                continue
            topic = {**topic, "category_slug": _category_name(topic, categories)}
            place = f"{self.forum.url}/t/{id}"
            for post in self.forum.posts(topic):
                if not reason_to_skip(post, topic):
                    builder.add(post_row(post, topic, self.forum.url), place)
            page.whole_threads.append(f"t{id}")
        if was_refused:
            # A key that has just been revoked gets the same answer as a private topic. This raises if so.
            self._public_categories()
        if builder.rows:
            export = builder.export(self.forum.url, urlsplit(self.url).netloc.lower())
            page.posts = normalise([export], Summary(), ReadOptions())
        return page
