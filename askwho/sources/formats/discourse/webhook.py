"""Maps Discourse's webhook events to changes of the posts table."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from askwho.sources.formats.builder import HOLD, Row, whole_number, with_site_prefixes
from askwho.sources.formats.discourse.posts import (
    PRIVATE,
    Json,
    category_of,
    category_tag,
    is_category_tag,
    post_row,
    reason_to_skip,
)
from askwho.sources.normalise.site_ids import Site

UNKNOWN_CATEGORY = "unknown category"
_IS_ACCEPTED = {"accepted_solution": True, "unaccepted_solution": False}


class Stored(Protocol):
    """What a folder knows of the forum. Ids have their site's prefix, and categories go by their tags."""

    def post(self, id: str) -> Row | None:
        """Return a post's row, or None if there is none."""

    def hold(self, question: str) -> str | None:
        """Return why a question is held, or None."""

    def taken_out_at(self, question: str) -> datetime | None:
        """Return when a thread was taken out, or None if it is there or never was."""

    def is_public(self, category: str) -> bool | None:
        """Return whether everybody may read a category, or None if that is not known."""


class Change(NamedTuple):
    """What an event means: first take out the posts in `gone`, with any replies, and then store `rows`."""

    rows: Sequence[Row] = ()
    gone: Sequence[str] = ()


def category_change(event: str, payload: Json) -> tuple[str, bool] | None:
    """Return the tag of the category that an event describes and whether it is public, or None."""
    if event not in ("category_created", "category_updated"):
        return None
    category = payload["category"]
    return category_tag(category["id"]), not category["read_restricted"]


def discourse_change(event: str, payload: Json, url: str, site: Site, now: str, stored: Stored) -> Change:
    """Map an event about a post or a topic to a change. Any other event changes nothing.

    Nothing is stored of a private message or a restricted category. In a category that is not known to be
    public, the question is held and its replies are left out, so that it is never anybody's evidence.

    Args:
        event: The value of the `X-Discourse-Event` header.
        payload: The event's JSON body.
        url: The forum's URL, with its subfolder.
        site: The forum's site in the index, which gives the prefixes of ids.
        now: The current time in ISO 8601, for a deletion or a recovery that the event does not date.
        stored: What is known so far.
    """
    post = payload.get("post") or payload.get("solved") or {}
    topic = (not post and event.startswith("topic_") and payload.get("topic")) or {}
    if not post and not topic:
        return Change()
    question = f"{site.prefix}t{whole_number(post['topic_id'] if post else topic['id'])}"
    asked = stored.post(question)
    was_public = asked is not None and stored.hold(question) != UNKNOWN_CATEGORY
    category = category_of(post, topic)
    is_public = stored.is_public(category_tag(category)) if category else was_public or None
    reason = reason_to_skip(post, topic)
    if reason == PRIVATE or is_public is False:
        return Change(gone=[question])

    old_categories = list(filter(is_category_tag, (asked or {}).get("tags") or ()))
    has_moved = category and old_categories and category_tag(category) not in old_categories
    gone = [question] if has_moved and not is_public else []
    # A reply can be made a whisper, or be split off as the first post of a new topic.
    if post and (reason or whole_number(post["post_number"]) == 1):
        gone.append(f"{site.prefix}p{whole_number(post['id'])}")
    if reason or _is_outdated(event, post, stored.taken_out_at(question)):
        return Change(gone=gone)

    row = with_site_prefixes(site, post_row(post or _first_post(topic), topic, url))
    known = stored.post(row["id"])
    if row["parent_id"] is None:
        if known:
            row = _with_post(known, row) if post else _with_topic(known, row)
        if not is_public:
            row[HOLD] = UNKNOWN_CATEGORY
        elif not was_public:
            row.setdefault(HOLD, None)
    elif not is_public and (has_moved or not known or known["parent_id"] != question):
        return Change(gone=[*gone, row["id"]])
    elif event in _IS_ACCEPTED:
        row["accepted"] = _IS_ACCEPTED[event]

    if event.endswith("_destroyed"):
        # Its own date lets a late retry lose to a recovery that came in between.
        row["deleted_at"] = (post or topic).get("deleted_at") or now
    elif event.endswith("_recovered"):
        row["deleted_at"] = None
        # A deleted post has lost its text, and a topic's recovery does not bring that back.
        if known and (known["deleted_at"] or not known["body"]):
            row["updated_at"] = now
    return Change([row], gone)


def _is_outdated(event: str, post: Json, taken_out_at: datetime | None) -> bool:
    """Whether an event is a late one, from before its topic was taken out."""
    if taken_out_at is None or event.endswith("_recovered"):
        return False
    if not post:
        return event == "topic_created"
    return datetime.fromisoformat(post.get("updated_at") or post["created_at"]) <= taken_out_at


def _first_post(topic: Json) -> Json:
    """Return what a topic's JSON tells of its first post."""
    return {
        "topic_id": topic["id"],
        "post_number": 1,
        "user_id": topic.get("user_id"),
        "username": (topic.get("created_by") or {}).get("username"),
        "created_at": topic["created_at"],
        "deleted_at": topic.get("deleted_at"),
    }


def _with_post(known: Row, row: Row) -> Row:
    """Merge a stored question with its post's event, which has its text but no tags and no closing."""
    own_tags = [tag for tag in known["tags"] or () if not is_category_tag(tag)]
    return row | {"tags": own_tags + _category_tags(known, row), "closed_at": known["closed_at"]}


def _with_topic(known: Row, row: Row) -> Row:
    """Merge a stored question with its topic's event, which has all but its text."""
    changes = {name: row[name] for name in ("title", "closed_at", "deleted_at", HOLD) if name in row}
    tags = [tag for tag in row["tags"] if not is_category_tag(tag)] + _category_tags(known, row)
    # An erased person's question is stored without an author. Naming the author again lets the store
    # recognise them and discard the title.
    return known | changes | {"tags": tags, "author": known["author"] or row["author"]}


def _category_tags(known: Row, row: Row) -> list[str]:
    """Return the event's tags for the category, or the stored ones if it adds nothing to them."""
    old, new = ([tag for tag in each["tags"] or () if is_category_tag(tag)] for each in (known, row))
    return old if set(new) <= set(old) else new
