"""One Slack message as a row of the posts table."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from askwho.sources.formats.builder import Row

Json = Mapping[str, Any]

# The other subtypes are notices, such as joins, pins and changes of a channel's topic.
_POST_SUBTYPES = (None, "thread_broadcast", "file_share", "me_message", "bot_message", "tombstone")
# These record a change to another message, and may repeat its fields.
_CHANGE_SUBTYPES = ("message_changed", "message_deleted", "message_replied")
_SLACKBOT = "USLACKBOT"
_TITLE_LENGTH = 80
_THUMBS_UP = ("+1", "thumbsup")
_MARKUP = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
# Code comes first, so that a prompt in it is not taken for a quote.
_CODE_OR_QUOTE = re.compile(r"(```.*?(?:```|\Z))|^&gt;[^\n]*\n?", re.DOTALL | re.MULTILINE)


def reason_to_skip(message: Json, users: Mapping[str, Json]) -> str | None:
    """Return why a message is not a question or answer, or None if it is one."""
    subtype = message.get("subtype")
    if subtype in _CHANGE_SUBTYPES or (subtype not in _POST_SUBTYPES and not message.get("reply_count")):
        return "joins, edits and other notices"
    if _is_by_bot(message, users) and not message.get("thread_ts"):
        return "messages by bots outside threads"
    return None


def deletions_in(message: Json, channel: Json) -> dict[str, str]:
    """Return the time of the deletion that a message records, by the deleted post's id, if it records one."""
    if message.get("subtype") != "message_deleted" or not message.get("deleted_ts"):
        return {}
    return {f"{channel['id']}-{message['deleted_ts']}": _time(message["ts"])}


def message_row(message: Json, channel: Json, users: Mapping[str, Json], channels: Mapping[str, str]) -> Row:
    """Map a message for which `reason_to_skip` is None to a row.

    Args:
        message: The message's JSON.
        channel: Its channel's entry in `channels.json`.
        users: The entries of `users.json`, by id.
        channels: The names of the public channels, by id.

    Returns:
        The row. Its id includes the channel's, because a message's `ts` is unique only within a channel.
    """
    stamp = str(message["ts"])
    thread = str(message.get("thread_ts") or stamp)
    is_question = thread == stamp
    user = None if _is_by_bot(message, users) else message.get("user")
    url = f"https://slack.com/archives/{channel['id']}/p{stamp.replace('.', '')}"
    edited = (message.get("edited") or {}).get("ts")
    body = _own_words(message, users, channels, is_question)
    row = {
        "id": f"{channel['id']}-{stamp}",
        "parent_id": None if is_question else f"{channel['id']}-{thread}",
        "author": user,
        "author_name": _name(users.get(user) or {"profile": message.get("user_profile")}) if user else None,
        "created_at": _time(stamp),
        "updated_at": _time(edited) if edited else None,
        "title": _title(body) if is_question else None,
        "body": body,
        "tags": [channel["name"]] if is_question else None,
        "url": url if is_question else f"{url}?thread_ts={thread}",
        "score": sum(
            reaction["count"]
            for reaction in message.get("reactions") or ()
            if reaction["name"].partition("::")[0] in _THUMBS_UP
        ),
    }
    if message.get("subtype") == "tombstone":
        # This stands in for a deleted message that has replies. Slack does not say when it was deleted.
        last = message.get("latest_reply") or stamp
        row |= dict.fromkeys(("author", "author_name", "title", "body")) | {"deleted_at": _time(last)}
    return row


def _is_by_bot(message: Json, users: Mapping[str, Json]) -> bool:
    user = message.get("user", "")
    if user == _SLACKBOT or message.get("subtype") == "bot_message":
        return True
    # A person who posts through an app has a `bot_id` too, so their account decides.
    return bool(users[user].get("is_bot") if user in users else message.get("bot_id"))


def _name(user: Json) -> str | None:
    profile = user.get("profile") or {}
    return (
        profile.get("display_name") or profile.get("real_name") or user.get("real_name") or user.get("name")
    )


def _title(body: str) -> str:
    """Return the start of a message, by which reasons cite it, since a message has no title."""
    text = " ".join(body.split())
    return text if len(text) <= _TITLE_LENGTH else text[:_TITLE_LENGTH].rsplit(" ", 1)[0] + "…"


def _time(stamp: Any) -> str:
    return datetime.fromtimestamp(float(stamp), UTC).isoformat()


def _own_words(
    message: Json, users: Mapping[str, Json], channels: Mapping[str, str], is_question: bool
) -> str:
    """Return a message as plain text. A question keeps its quotes, which are mostly error messages."""

    def spelled_out(match: re.Match[str]) -> str:
        target, label = match.groups()
        if target.startswith("@"):
            return "@" + (users.get(target[1:], {}).get("name") or label or target[1:])
        if target.startswith("#"):
            return "#" + (label or channels.get(target[1:]) or target[1:])
        if target.startswith("!"):
            return label or "@" + target[1:].partition("^")[0]
        return f"{label} ({target})" if label and label not in target else target

    # Integrations write in attachments, and an upload may have nothing but its title.
    text = message.get("text") or "\n".join(
        part.get("text") or part.get("fallback") or part.get("title") or ""
        for part in message.get("attachments") or message.get("files") or [message.get("file") or {}]
    )
    if not is_question:
        text = _CODE_OR_QUOTE.sub(lambda match: match[1] or "", text)
    # Slack escapes these three characters and no others.
    text = _MARKUP.sub(spelled_out, text).replace("&lt;", "<").replace("&gt;", ">")
    return text.replace("&amp;", "&").strip()
