"""The messages of one Zulip topic as rows of the posts table."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from askwho.sources.formats.builder import Row, whole_number
from askwho.sources.formats.quotes import without_elements

Json = Mapping[str, Any]

_RESOLVED = "✔ "
_NOTICES = "Notification Bot"
# An archive has only names. "Bot" alone would not do, as it is also a surname.
_BOT_NAME = re.compile(
    r"(?:Notification|Welcome|Email Gateway|Git(?:Hub|Lab)|Jenkins|CI|RSS) Bot|Git(?:Hub|Lab)|.+ bot"
)
_BOT_ADDRESS = re.compile(r"-bot@|^emailgateway@zulip\.com$")
_ATTRIBUTION = re.compile(r'<p><span class="user-mention[^<>]*>[^<>]*</span> <a [^<>]*>[^<>]*</a>:</p>')
_MARKDOWN_QUOTE = re.compile(r"^@_\*\*[^\n]*\):$|^(`{3,})quote$.*?(?:^\1$|\Z)", re.DOTALL | re.MULTILINE)


class Topic(NamedTuple):
    """Where a message was sent. What the export does not tell is None."""

    host: str | None
    stream_id: str | None
    stream: str | None
    name: str


def message_row(message: Json, topic: Topic) -> Row:
    """Map a message of zulip-archive or of the API to a row that `threaded` has yet to place."""
    number, name = whole_number(message["id"]), message["sender_full_name"].strip()
    if "sender_email" in message:
        is_bot = bool(_BOT_ADDRESS.search(message["sender_email"]))
    else:
        is_bot = bool(_BOT_NAME.fullmatch(name))
    sender = str(whole_number(message["sender_id"])) if "sender_id" in message else name
    edited = message.get("last_edit_timestamp")
    has_link = topic.host and topic.stream_id
    return {
        "id": str(number),
        "author": None if is_bot else sender,
        "author_name": None if is_bot else name,
        "created_at": _time(message["timestamp"]),
        "updated_at": _time(edited) if edited else None,
        "body": None if name == _NOTICES else message["content"].strip(),
        "url": f"https://{topic.host}/#narrow/stream/{topic.stream_id}/near/{number}" if has_link else None,
    }


def threaded(rows: list[Row], topic: Topic) -> list[Row]:
    """Make a topic's first message its question, and the others its replies. The rows keep their order.

    Zulip's own notices, such as "This topic was moved here", have no body and do not count as first.
    """
    first = min(rows, key=lambda row: (row["body"] is None, row["created_at"], int(row["id"])))
    question = first | {
        "parent_id": None,
        "title": topic.name.removeprefix(_RESOLVED),
        "tags": [topic.stream] if topic.stream else [],
        "closed_at": max(row["created_at"] for row in rows) if topic.name.startswith(_RESOLVED) else None,
    }
    return [
        question
        if row["id"] == first["id"]
        else row | {"parent_id": first["id"], "body": row["body"] and _without_quotes(row["body"])}
        for row in rows
    ]


def _time(seconds: Any) -> str:
    return datetime.fromtimestamp(float(seconds), UTC).isoformat()


def _without_quotes(body: str) -> str:
    """Remove quoted messages from HTML, or from the Markdown that the API sends on request."""
    return _MARKDOWN_QUOTE.sub("", _ATTRIBUTION.sub("", without_elements(body, "blockquote"))).strip()
