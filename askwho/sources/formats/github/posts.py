"""One GitHub issue, discussion or comment, in REST or GraphQL spelling, as a row of the posts table."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from askwho.sources.dates import parse_moment
from askwho.sources.formats.builder import HOLD, Row, Vote
from askwho.sources.formats.marker import marker_in
from askwho.sources.formats.quotes import without_attributions
from askwho.sources.normalise.bots import is_bot, is_github_app

Json = Mapping[str, Any]

# An opening post cannot quote its thread; what it quotes is mostly an error message.
QUOTED_LINES_IN_QUESTION = 5

_URL = re.compile(
    r"https?://([\w.:-]+)/([\w.-]+/[\w.-]+)/(issues|pull|discussions)/(\d+)(?:[^#]*#\D*(\d+))?", re.IGNORECASE
)
# Code comes first, so that what looks like a quote or comment in it is left alone.
_NOISE = re.compile(
    r"(?P<code>```.*?(?:```|\Z)|`[^`\n]+`)|<!--.*?(?:-->|\Z)|^_No response_$|(?P<quote>^ {0,3}>[^\n]*\n?)"
    r"|^(?:—|-- ?)\n+(?:Reply to this email directly|You are receiving this).*",
    re.DOTALL | re.MULTILINE,
)
_REACTION_VOTES = {"+1": "up", "THUMBS_UP": "up", "-1": "down", "THUMBS_DOWN": "down"}
_CLOSING_VOTES = {
    "completed": "resolve",
    "resolved": "resolve",
    "not_planned": "reject",
    "duplicate": "reject",
}


class Link(NamedTuple):
    """The parts of a post's URL. `kind` is "issues", "pull" or "discussions"."""

    host: str
    repository: str
    kind: str
    number: str
    comment: str | None

    @property
    def thread_id(self) -> str:
        """The question's id. It omits `kind`, because all kinds share one series of numbers."""
        return f"{self.repository}#{self.number}"


def link_of(item: Json) -> Link | None:
    """Parse a post's URL. Ids are made from it, because it is the one key that every kind of export has."""
    match = _URL.match((item.get("html_url") or item.get("url") or "").lower())
    return Link(*match.groups()) if match else None


def nodes(connection: Any) -> list[Json]:
    """Return the items of a list or a GraphQL connection. REST has only a count there, which gives none."""
    if isinstance(connection, dict):
        connection = connection.get("nodes") or [edge["node"] for edge in connection.get("edges", [])]
    return [node for node in connection if node] if isinstance(connection, list) else []


def question_row(thread: Json) -> Row:
    """Map an issue, discussion or pull request to a row."""
    link = required_link(thread)
    labels = [label if isinstance(label, str) else label["name"] for label in nodes(thread.get("labels"))]
    category = (thread.get("category") or {}).get("name")
    # A discussion's webhook has a state, but no time of closing.
    closed_at = _time(thread, "updated") if str(thread.get("state")).lower() == "closed" else None
    row = _common_columns(thread, QUOTED_LINES_IN_QUESTION) | {
        "id": link.thread_id,
        "parent_id": None,
        "title": thread["title"],
        "closed_at": _time(thread, "closed") or closed_at,
        "tags": [*labels, category] if category else labels,
    }
    reason = _hold_reason(thread)
    # An export without these fields cannot show that a hold is over.
    return row | {HOLD: reason} if reason or "locked" in thread or "assignees" in thread else row


def _hold_reason(thread: Json) -> str | None:
    """Return why a thread must not be routed. "assigned" comes last, as our own assignments lift it."""
    category = thread.get("category") or {}
    by_name = category.get("name") != "Announcements"
    if not category.get("is_answerable", category.get("isAnswerable", by_name)):
        return "announcement"
    if _is_bot(_account(thread)) or is_bot(login_of(thread) or ""):
        return "bot"
    if thread.get("locked") or thread.get("state") == "locked":
        return "locked"
    return "assigned" if assignees_of(thread) else None


def assignees_of(thread: Json) -> list[str]:
    """Return the logins of an issue's assignees, in lower case."""
    return [account["login"].lower() for account in nodes(thread.get("assignees"))]


def is_withdrawn(comment: Json) -> bool:
    """Return whether a comment is hidden as spam or abuse, or deleted and kept only to hold its replies."""
    return bool(comment.get("deletedAt")) or str(comment.get("minimizedReason")).lower() in ("spam", "abuse")


def comment_row(comment: Json, thread: Json) -> Row:
    """Map a comment to a row. `thread` may be an empty dict if the comment has a URL of its own."""
    row = _common_columns(comment, 0)
    own = link_of(comment)
    link = own or required_link(thread)
    key = link.comment or comment.get("databaseId")
    if not key:
        key = f"{parse_moment(row['created_at']):%Y%m%dT%H%M%S}.{row['author'] or 'ghost'}"
    accepted = comment.get("isAnswer")
    chosen = {"url": thread.get("answer_html_url"), **(thread.get("answer") or {})}
    if accepted is None and any(chosen.values()):
        accepted = (own is not None and own == link_of(chosen)) or comment.get("id", 0) == chosen.get("id")
    return row | {"id": f"{link.thread_id}.{key}", "parent_id": link.thread_id, "accepted": accepted}


def dated_votes(item: Json) -> list[Vote]:
    """Return the thumbs-up and thumbs-down reactions that have a time, as votes."""
    return [
        (_REACTION_VOTES[reaction["content"]], time)
        for reaction in nodes(item.get("reactions"))
        if reaction["content"] in _REACTION_VOTES and (time := _time(reaction, "created"))
    ]


def closing_votes(thread: Json) -> list[Vote]:
    """Return why a thread was closed, as a vote of the kind `resolve` or `reject`, if the export says."""
    reason = str(thread.get("state_reason") or thread.get("stateReason")).lower()
    is_spam = str(thread.get("active_lock_reason") or thread.get("activeLockReason")).lower() == "spam"
    kind, time = "reject" if is_spam else _CLOSING_VOTES.get(reason), _time(thread, "closed")
    return [(kind, time)] if kind and time else []


def chosen_at(thread: Json) -> Any:
    """Return when a discussion's answer was chosen, or None."""
    return thread.get("answerChosenAt") or thread.get("answer_chosen_at")


def required_link(item: Json) -> Link:
    """Parse a post's URL, or raise `KeyError`."""
    if link := link_of(item):
        return link
    raise KeyError("url")


def _time(item: Json, event: str) -> Any:
    return item.get(f"{event}_at") or item.get(f"{event}At")


def _common_columns(item: Json, quoted_lines: int) -> Row:
    login = login_of(item)
    return {
        # Numeric ids would survive a renaming, but gh leaves them out of comments.
        "author": login and login.lower(),
        "author_name": login,
        "created_at": _time(item, "created"),
        "updated_at": _time(item, "updated"),
        "body": marker_in(item.get("body")) or _own_words(item.get("body") or "", quoted_lines),
        "url": item.get("html_url") or item.get("url"),
        "score": _score(item),
    }


def login_of(item: Json) -> str | None:
    """Return the login of a post's author, or None for an app or a deleted account."""
    account = _account(item)
    login = (account.get("login") or "").strip()
    return None if _is_bot(account) or login == "ghost" else login or None


def _account(item: Json) -> Json:
    return item.get("user") or item.get("author") or item.get("actor") or {}


def _is_bot(account: Json) -> bool:
    if account.keys().isdisjoint(("is_bot", "type", "__typename")):
        return is_github_app((account.get("login") or "").strip())
    return bool(account.get("is_bot")) or "Bot" in (account.get("type"), account.get("__typename"))


def _score(item: Json) -> Any:
    """Return a discussion's upvotes, or else thumbs up minus thumbs down."""
    if "upvoteCount" in item:
        return item["upvoteCount"]
    if item.get("reactionGroups") is not None:
        counts = {
            group["content"]: (group.get("users") or group["reactors"])["totalCount"]
            for group in item["reactionGroups"]
        }
        return int(counts.get("THUMBS_UP", 0)) - int(counts.get("THUMBS_DOWN", 0))
    counts = item.get("reactions") or {}
    return int(counts["+1"]) - int(counts["-1"]) if "+1" in counts else None


def _own_words(body: str, quoted_lines: int) -> str:
    def kept(noise: re.Match[str]) -> str:
        nonlocal quoted_lines
        if noise["quote"] and quoted_lines:
            quoted_lines -= 1
            return noise[0]
        return noise["code"] or ""

    lines = _NOISE.sub(kept, body.replace("\r\n", "\n")).split("\n")
    return "\n".join(without_attributions(lines)).strip()
