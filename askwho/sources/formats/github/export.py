"""GitHub issues and discussions as JSON: from gh, the REST and GraphQL APIs, back-up tools and webhooks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.sources.files import json_file
from askwho.sources.files.file import File
from askwho.sources.formats.builder import ExportBuilder, Row, expecting
from askwho.sources.formats.github.posts import (
    Json,
    Link,
    chosen_at,
    closing_votes,
    comment_row,
    dated_votes,
    is_withdrawn,
    link_of,
    nodes,
    question_row,
)
from askwho.sources.normalise.bots import is_bot
from askwho.sources.normalise.merge import normalise
from askwho.sources.options import ReadOptions
from askwho.sources.rows import PLACE, Export, Rows
from askwho.sources.schema import SIDE_SCHEMAS, Posts
from askwho.sources.summary import Summary
from askwho.sources.tabular.coerce import typed
from askwho.sources.tabular.frames import from_placed

DESCRIPTION = "GitHub issues or discussions as JSON"
EXPORT_COMMAND = (
    "gh issue list --state all --limit 100000 "
    "--json number,url,title,body,author,createdAt,updatedAt,closedAt,stateReason,labels,assignees,"
    "reactionGroups,comments > issues.json"
)
PULL_REQUESTS_COMMAND = (
    "gh pr list --state merged --limit 100000 "
    "--json number,url,title,body,author,createdAt,labels > pulls.json"
)

# Back-ups sort their keys, so a very long body may come before the keys that identify the format.
_PEEK_SIZE = 2**20
_THREAD_KEYS = ("issue", "discussion", "pull", "pull_request")
_COMMENT_LISTS = ("comments", "replies", "comment_data", "comment_regular_data")
_GRAPHQL_WRAPPERS = ("data", "repository", "issues", "discussions", "pullRequests", "nodes", "edges", "node")
_NEEDED = {"author": "user", "createdAt": "created_at", "url": "html_url"}
# gh asks for this many comments of each issue in a list, and does not say if there are more.
_GH_COMMENT_LIMIT = 100
_INCOMPLETE = "threads that may lack comments; add gh api --paginate repos/OWNER/REPO/issues/comments"
_INCOMPLETE_DISCUSSION = "discussions with comments missing from the export"


def claims(file: File) -> bool:
    if file.suffix not in json_file.SUFFIXES:
        return False
    keys = json_file.peek(file.path, _PEEK_SIZE)
    return bool(
        keys & {"comment_data", "issue_url"}
        or {"html_url", "number"} <= keys
        or {"number", "url", "createdAt", "login"} <= keys
        or ({"number", "title"} <= keys and keys & {"login", "labels", "createdAt", "state"})
    )


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    reader = _Reader(options, summary)
    for file in track(files, "Reading GitHub files"):
        for line, document in json_file.documents(file.path, file.name):
            start = f"{file.name}, line {line}"
            with expecting("a GitHub issue, discussion or comment", start):
                for thread, comments in _threads(document):
                    reader.take(thread, comments, start)
    reader.note_missing_comments()
    # Post ids name their repository, so all that one server holds is one site with one set of people.
    return [posts.export(files[0].name, host) for host, posts in reader.hosts.items()]


def pull_requests(files: list[File]) -> Rows:
    """Read the pull requests in GitHub exports as documents. Issues and comments are left out.

    Raises:
        InputError: A file is malformed, or none has a pull request.
    """
    rows, places = [], []
    for file in track(files, "Reading GitHub files"):
        for line, document in json_file.documents(file.path, file.name):
            start = f"{file.name}, line {line}"
            with expecting("a GitHub pull request", start):
                for thread, _ in _threads(document):
                    if thread and _is_pull_request(thread, link_of(thread)):
                        places.append(f"{start}, #{thread['number']}")
                        _require_fields(thread, places[-1], PULL_REQUESTS_COMMAND)
                        rows.append(_document_row(thread))
    if not rows:
        raise InputError(f"{files[0].name}: holds no pull requests; export them with {PULL_REQUESTS_COMMAND}")
    return from_placed(rows, places, files[0].name)


def posts_of(items: Sequence[Json], source: str) -> Posts | None:
    """Read issues, discussions and comments from the API as their export would be read.

    Pull requests become the `documents` side table. Returns None if there is nothing to store.
    """
    reader, documents = _Reader(ReadOptions(), Summary()), []
    for thread, comments in _threads(list(items)):
        reader.take(thread, comments, source)
        if thread and _is_pull_request(thread, link_of(thread)):
            row = _document_row(thread)
            if row["author"] and not is_bot(row["author_name"]):
                documents.append(row)
    exports = [posts.export(source, host) for host, posts in reader.hosts.items() if posts.rows]
    if not exports and not documents:
        return None
    posts = normalise(exports, reader.summary, reader.options)
    if not documents:
        return posts
    table = typed(from_placed(documents, [source] * len(documents), source), SIDE_SCHEMAS["documents"])
    side = replace(posts.side, documents=table.frame.drop(PLACE))
    return Posts.wrap(posts, side, posts.summary, checked=True)


def _document_row(pull_request: Json) -> Row:
    row = question_row(pull_request)
    return {name: row[name] for name in SIDE_SCHEMAS["documents"]}


def _is_pull_request(thread: Json, link: Link | None) -> bool:
    return bool(link and (link.kind == "pull" or (thread.get("pull_request") or {}).get("html_url")))


def _threads(document: Any) -> Iterator[tuple[Json, list[Json]]]:
    """Yield each thread with its comments. The thread is an empty dict for a comment that comes alone."""
    if isinstance(document, list):
        for item in document:
            yield from _threads(item)
    elif "title" in document:
        yield document, list(_comments(document))
    elif key := next((key for key in _THREAD_KEYS if document.get(key)), None):
        events = [event for event in document.get("events", []) if event.get("event") == "commented"]
        hooked = [document[name] for name in ("comment", "answer") if name in document]
        yield document[key], [*_comments(document[key]), *_comments(document), *events, *hooked]
    elif key := next((key for key in _GRAPHQL_WRAPPERS if key in document and "body" not in document), None):
        yield from _threads(document[key])
    elif "number" in document:
        raise KeyError("title")
    else:
        yield {}, [document]


def _comments(item: Json) -> Iterator[Json]:
    for key in _COMMENT_LISTS:
        for comment in nodes(item.get(key)):
            yield comment
            yield from _comments(comment)


def _stated_comments(thread: Json, comments: list[Json]) -> int:
    """Return how many comments and replies the thread has on GitHub, as far as the export shows."""
    stated = thread.get("comments")
    if isinstance(stated, list):
        return len(stated) + (len(stated) == _GH_COMMENT_LIMIT)
    if isinstance(stated, dict):
        connections = [stated, *(comment.get("replies") for comment in comments)]
        return sum(int(each.get("totalCount", 0)) for each in connections if isinstance(each, dict))
    return int(stated or 0)


class _Reader:
    """Collects posts by host, and compares the comments found with the number that each thread states."""

    def __init__(self, options: ReadOptions, summary: Summary) -> None:
        self.options, self.summary = options, summary
        self.hosts: defaultdict[str, ExportBuilder] = defaultdict(ExportBuilder)
        self.stated: dict[str, tuple[int, str, str]] = {}
        self.found: defaultdict[str, set[str]] = defaultdict(set)

    def take(self, thread: Json, comments: list[Json], start: str) -> None:
        place = f"{start}, #{thread['number']}" if "number" in thread else start
        link = link_of(thread or comments[0])
        if not link and (not thread or "html_url" in thread):
            self.summary.skip("milestones and other items that are not posts", 1, place)
            return
        if thread:
            _require_fields(thread, place, EXPORT_COMMAND)
        if not link:
            raise ValueError("its url is not that of an issue")
        if not self.options.pull_requests and _is_pull_request(thread, link):
            if thread:
                self.summary.skip("pull requests, which --pull-requests reads", 1, place)
            if comments:
                self.summary.skip(
                    "comments on pull requests, which --pull-requests reads", len(comments), place
                )
            return
        posts = self.hosts[link.host]
        if thread:
            posts.add(question_row(thread), place, dated_votes(thread) + closing_votes(thread))
            reason = _INCOMPLETE_DISCUSSION if link.kind == "discussions" else _INCOMPLETE
            self.stated[link.thread_id] = _stated_comments(thread, comments), reason, place
            if "comments" not in thread and not comments:
                self.summary.note(f"threads exported without comments; use {EXPORT_COMMAND}", 1, place)
        for number, comment in enumerate(comments, 1):
            row = comment_row(comment, thread)
            chosen = [("accept", chosen_at(thread))] if row["accepted"] and chosen_at(thread) else []
            self.found[link.thread_id].add(row["id"])
            where = f"{place}, comment {number}" if thread else place
            if is_withdrawn(comment):
                self.summary.skip("comments that are deleted, or hidden as spam or abuse", 1, where)
            else:
                posts.add(row, where, dated_votes(comment) + chosen)

    def note_missing_comments(self) -> None:
        for thread_id, (count, reason, place) in self.stated.items():
            if len(self.found[thread_id]) < count:
                self.summary.note(reason, 1, place)


def _require_fields(thread: Json, place: str, command: str) -> None:
    if missing := [name for name, rest in _NEEDED.items() if name not in thread and rest not in thread]:
        raise InputError(f"{place}: exported without {', '.join(missing)}; export with {command}")
