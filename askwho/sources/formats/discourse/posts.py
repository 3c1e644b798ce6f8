"""One Discourse post, as a topic, the posts API or a webhook gives it, as a row of the posts table."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from askwho.sources.formats.builder import HOLD, Row, whole_number
from askwho.sources.formats.marker import marker_in
from askwho.sources.formats.quotes import without_elements

Json = Mapping[str, Any]

PRIVATE = "private messages"
RESTRICTED = "posts in restricted categories"

_REGULAR_POST = 1
_LIKE = 2
# The file name and size that a lightbox prints under an image.
_IMAGE_CAPTION = re.compile(r'<div class="meta">.{0,1000}?</div>', re.DOTALL)


def reason_to_skip(post: Json, topic: Json) -> str | None:
    """Return why a post is not a public question or answer, or None if it is one."""
    if "private_message" in (topic.get("archetype"), post.get("topic_archetype")):
        return PRIVATE
    if whole_number(post.get("post_type", _REGULAR_POST)) != _REGULAR_POST:
        return "whispers, moderator actions and other notices"
    return None


def reason_to_hold(topic: Json) -> str | None:
    """Return why a public topic must not be routed, or None if it may be."""
    if topic.get("visible") is False:
        return "hidden"
    if topic.get("archived"):
        return "locked"
    is_pinned = topic.get("pinned_at") or topic.get("pinned_globally")
    if is_pinned or topic.get("archetype") == "banner":
        return "announcement"
    if whole_number(topic.get("user_id") or 0) < 0:
        return "bot"
    if topic.get("assigned_to_user") or topic.get("assigned_to_group"):
        return "assigned"
    return None


def restricted_categories(categories: Collection[Json]) -> set[int]:
    """Return the ids of the categories that only some groups can read, and those of their subcategories."""
    restricted = {category["id"] for category in categories if category.get("read_restricted")}
    while below := {
        category["id"] for category in categories if category.get("parent_category_id") in restricted
    }.difference(restricted):
        restricted |= below
    return restricted


def category_of(post: Json, topic: Json) -> int | None:
    """Return the id of a post's category, if the JSON has it."""
    category = topic.get("category_id") or post.get("category_id")
    return whole_number(category) if category else None


def category_tag(category: Any) -> str:
    """Return the tag that the questions of the category with this id have."""
    return f"category-{whole_number(category)}"


def is_category_tag(tag: str) -> bool:
    """Return whether a tag gives a category's id or name."""
    return bool(re.match(r"category(?:-\d+$|:)", tag))


def post_row(post: Json, topic: Json, forum_url: str = "") -> Row:
    """Map a post for which `reason_to_skip` is None to a row.

    Args:
        post: The post's JSON.
        topic: Its topic's JSON, or an empty dict.
        forum_url: The forum's URL, with any subfolder, with which `url` begins. Without it, `url` is a path.

    Returns:
        The row. A question takes its topic's id, because that is the only id by which replies refer to it.
    """
    topic_id, number = whole_number(post["topic_id"]), whole_number(post["post_number"])
    is_question = number == 1
    user = post.get("user_id")
    is_person = user is not None and whole_number(user) > 0
    # These stay in the topic as a placeholder, with no time of removal.
    is_withdrawn = post.get("user_deleted") or post.get("hidden")
    row = {
        "id": f"t{topic_id}" if is_question else f"p{whole_number(post['id'])}",
        "parent_id": None if is_question else f"t{topic_id}",
        "author": str(whole_number(user)) if is_person else None,
        "author_name": post.get("username") if is_person else None,
        "created_at": post["created_at"],
        "updated_at": post.get("updated_at"),
        "deleted_at": post.get("deleted_at") or (post.get("updated_at") if is_withdrawn else None),
        "body": None if post.get("cooked_hidden") else marker_in(post.get("raw")) or _own_words(post),
        "url": f"{forum_url}/t/{topic_id}/{number}",
        "score": _likes(post),
    }
    if not is_question:
        return row | {"accepted": post.get("accepted_answer")}
    # A post that comes without its topic cannot tell whether a hold has ended.
    if "archetype" in topic:
        row[HOLD] = reason_to_hold(topic)
    return row | {
        "title": topic.get("title") or post.get("topic_title"),
        "tags": _tags(post, topic),
        "views": topic.get("views"),
        "closed_at": topic.get("last_posted_at") if topic.get("closed") else None,
    }


def _own_words(post: Json) -> str | None:
    if not post.get("cooked"):
        return post.get("raw")
    # Quotes and link previews are both asides.
    return _IMAGE_CAPTION.sub(" ", without_elements(post["cooked"], "aside")).strip()


def _likes(post: Json) -> Any:
    if post.get("actions_summary") is None:
        return post.get("like_count")
    counts = {whole_number(action["id"]): action.get("count", 0) for action in post["actions_summary"]}
    return counts.get(_LIKE, 0)


def _tags(post: Json, topic: Json) -> list[str]:
    """Return the topic's tags, its category's number and, where the JSON has it, the category's name.

    The number is always there, so that posts with and without the name have a tag in common.
    """
    tags = [tag["name"] if isinstance(tag, dict) else tag for tag in topic.get("tags") or []]
    if category := category_of(post, topic):
        tags.append(category_tag(category))
        if name := topic.get("category_slug") or post.get("category_slug"):
            tags.append(f"category:{name}")
    return tags
