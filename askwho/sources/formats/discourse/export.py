"""Discourse JSON: whole topics, pages of posts, single posts and webhook payloads."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from askwho._util.progress import track
from askwho.sources.files import json_file
from askwho.sources.files.file import File
from askwho.sources.formats.builder import ExportBuilder, Row, expecting, whole_number
from askwho.sources.formats.discourse.posts import (
    PRIVATE,
    RESTRICTED,
    Json,
    category_of,
    post_row,
    reason_to_skip,
    restricted_categories,
)
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary

DESCRIPTION = "Discourse topics or posts as JSON"

# Only the address of an uploaded avatar tells which forum this is.
_AVATAR_HOST = re.compile(rb"/user_avatar\\?/([\w.-]+)")
_CATEGORY_LIST = re.compile(rb'"category_list"\s*:')
_SUBFOLDER = re.compile(r"((?:/[\w-]+)*)/user_avatar/")
# What a topic's own file tells of it, and a later page of its posts does not.
_TOPIC_FIELDS = (
    "archetype",
    "title",
    "tags",
    "category_id",
    "views",
    "closed",
    "last_posted_at",
    "user_id",
    "visible",
    "archived",
    "pinned_at",
    "pinned_globally",
    "assigned_to_user",
    "assigned_to_group",
)
_INCOMPLETE = "topics with posts missing from the export; save /t/ID.json?print=true"


def claims(file: File) -> bool:
    if file.suffix not in json_file.SUFFIXES:
        return False
    keys = json_file.peek(file.path)
    return bool(
        keys & {"category_list", "post_stream"}
        or {"cooked", "avatar_template"} <= keys
        or {"cooked", "post_number"} <= keys
    )


def _lists_categories(file: File) -> bool:
    """Return whether a JSON file is a forum's `/categories.json`."""
    return bool(_CATEGORY_LIST.search(file.head()))


def _categories(files: list[File]) -> tuple[dict[Any, str], set[int]]:
    """Read the name of each category and subcategory by its id, and the ids of the restricted ones."""
    slugs: dict[Any, str] = {}
    restricted: set[int] = set()
    for file in files:
        for line, document in json_file.documents(file.path, file.name):
            with expecting("Discourse's list of categories", f"{file.name}, line {line}"):
                for parent in document["category_list"]["categories"]:
                    family = [parent, *parent.get("subcategory_list", ())]
                    slugs |= {each["id"]: each["slug"] for each in family}
                    restricted |= restricted_categories(family)
    return slugs, restricted


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    hosts = _hosts(files)
    lists = list(filter(_lists_categories, files))
    categories = {
        host: _categories([file for file in lists if hosts[file] == host]) for host in set(hosts.values())
    }
    forums: defaultdict[str | None, ExportBuilder] = defaultdict(ExportBuilder)
    listed: dict[tuple[str | None, Any], tuple[str, set[Any]]] = {}
    seen: defaultdict[str | None, set[Any]] = defaultdict(set)
    topics: dict[tuple[str | None, int], Json] = {}
    private: dict[tuple[str | None, int], str] = {}
    subfolders: dict[str | None, str] = {}
    rows: list[tuple[str | None, int, Row, str]] = []
    for file in track([file for file in files if file not in lists], "Reading Discourse files"):
        host = hosts[file]
        slugs, restricted = categories[host]
        for line, document in json_file.documents(file.path, file.name):
            start = f"{file.name}, line {line}"
            with expecting("a Discourse topic or post", start):
                for topic, posts in _topics(document):
                    if stream := topic.get("post_stream", {}).get("stream"):
                        listed[host, topic.get("id")] = start, set(stream)
                    fields = {name: topic[name] for name in _TOPIC_FIELDS if name in topic}
                    for post in posts:
                        seen[host].add(post["id"])
                        place = f"{start}, post {post['id']}"
                        with expecting("a Discourse post", place):
                            key = host, whole_number(post["topic_id"])
                            known = topics[key] = {**topics.get(key, {}), **fields}
                            category = category_of(post, known)
                            if (
                                reason := RESTRICTED
                                if category in restricted
                                else reason_to_skip(post, known)
                            ):
                                summary.skip(reason, 1, place)
                                if reason in (PRIVATE, RESTRICTED):
                                    private[key] = reason
                                continue
                            if match := _SUBFOLDER.match(post.get("avatar_template") or ""):
                                subfolders[host] = match[1]
                            row = post_row(post, {**known, "category_slug": slugs.get(category)}, "")
                            rows.append((*key, row, place))
    # A page of posts does not say that its topic is private, and may be read before the file that does.
    for host, topic_id, row, place in rows:
        if (host, topic_id) in private:
            summary.skip(private[host, topic_id], 1, place)
        else:
            # Any post's avatar may be the first to show the subfolder, so links are completed only now.
            url = f"https://{host}{subfolders.get(host, '')}{row['url']}" if host else None
            forums[host].add(row | {"url": url}, place)
    for (host, _), (place, wanted) in listed.items():
        if not wanted <= seen[host]:
            summary.note(_INCOMPLETE, 1, place)
    return [forum.export(files[0].name, host) for host, forum in forums.items()]


def _topics(document: Any) -> Iterator[tuple[Json, list[Json]]]:
    """Yield each topic with its posts. The topic is an empty dict for posts that come without one."""
    if isinstance(document, list):
        for item in document:
            yield from _topics(item)
    elif "post_stream" in document:
        yield document, document["post_stream"]["posts"]
    elif "latest_posts" in document:
        yield {}, document["latest_posts"]
    else:
        yield {}, [document.get("post") or document.get("solved") or document]


def _hosts(files: list[File]) -> dict[File, str | None]:
    """Find each file's forum, assuming one forum per folder.

    A folder whose files show no host belongs to the forum of the other folders, if they show only one.
    """
    shown: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        if match := _AVATAR_HOST.search(file.head()):
            shown[file.folder][match[1].decode().lower()] += 1
    by_folder = {folder: hosts.most_common(1)[0][0] for folder, hosts in shown.items()}
    known = set(by_folder.values())
    only = known.pop() if len(known) == 1 else None
    return {file: by_folder.get(file.folder, only) for file in files}
