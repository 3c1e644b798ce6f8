"""One Jira issue or comment, as the REST API gives it, as a row of the posts table."""

import re
from collections.abc import Mapping
from typing import Any

from askwho.sources.formats.builder import Row, Vote
from askwho.sources.formats.jira.text import plain_text

Json = Mapping[str, Any]

# Jira Server and the CSV do not mark bots, so the usual ones are known by name.
_BOT_NAME = re.compile(
    r"addon_.*|automation for jira|jira automation|jenkins|hudson|bamboo|(?:asf )?github ?bot"
    r"|asf subversion and git services|hadoop ?qa|hive ?qa|apache ?spark",
    re.IGNORECASE,
)
# Each project names its own resolutions. One that matches neither pattern gives no reason for closing.
_RESOLUTIONS = {
    "reject": re.compile(
        r"won.?t |duplicate|invalid|incomplete|spam|declined|rejected|cannot reproduce|not (?:an?|our) ",
        re.IGNORECASE,
    ),
    "resolve": re.compile(r"fixed|done|resolved|complete|implemented|delivered|answered", re.IGNORECASE),
}


def is_restricted(item: Json) -> bool:
    """Return whether only some people may see an issue or a comment, as with a service desk's notes."""
    return bool(
        item.get("fields", {}).get("security")
        or item.get("visibility")
        or item.get("jsdPublic") is False
        or any(
            each["key"] == "sd.public.comment" and each["value"].get("internal") in (True, "true")
            for each in item.get("properties") or ()
            if isinstance(each, dict)
        )
    )


def issue_row(issue: Json, site: str | None) -> Row:
    """Map an issue to a question. `site` is Jira's address without its scheme, from which `url` is made."""
    key, fields = issue["key"], issue["fields"]
    closed = fields.get("resolutiondate")
    if not closed and (fields.get("status") or {}).get("statusCategory", {}).get("key") == "done":
        # Some workflows finish an issue without resolving it.
        closed = fields.get("statuscategorychangedate") or fields.get("updated")
    return _author(fields.get("reporter") or fields.get("creator")) | {
        "id": key,
        "parent_id": None,
        "created_at": fields["created"],
        "updated_at": fields.get("updated"),
        "closed_at": closed,
        "title": fields["summary"],
        "body": plain_text(fields.get("description"), keep_quotes=True),
        "tags": [*(each["name"] for each in fields.get("components") or ()), *(fields.get("labels") or ())],
        "url": f"https://{site}/browse/{key}" if site else None,
    }


def closing_votes(issue: Json) -> list[Vote]:
    """Return an issue's resolution as a vote of the kind `resolve` or `reject`, if it has a known one."""
    fields = issue["fields"]
    name, time = (fields.get("resolution") or {}).get("name") or "", fields.get("resolutiondate")
    return [(kind, time) for kind, pattern in _RESOLUTIONS.items() if time and pattern.match(name)]


def comment_row(comment: Json, key: str, site: str | None) -> Row:
    """Map a comment on the issue `key` to a reply."""
    number = str(comment["id"]).removesuffix(".0")
    return _author(comment.get("author")) | {
        "id": f"{key}.{number}",
        "parent_id": key,
        "created_at": comment["created"],
        "updated_at": comment.get("updated"),
        "body": plain_text(comment.get("body"), keep_quotes=False),
        "url": f"https://{site}/browse/{key}?focusedCommentId={number}" if site else None,
    }


def _author(user: Json | None) -> Row:
    """Identify a person by their account id in Jira Cloud, and by their login in Jira Server."""
    user = user or {}
    account = user.get("accountId") or (user.get("name") or user.get("key") or "").lower()
    name = (user.get("displayName") or "").strip()
    is_bot = user.get("accountType") == "app" or _BOT_NAME.fullmatch(account) or _BOT_NAME.fullmatch(name)
    # Jira Cloud gives every erased account the id "unknown".
    if is_bot or account in ("", "unknown"):
        return {"author": None, "author_name": None}
    return {"author": account, "author_name": name or None}
