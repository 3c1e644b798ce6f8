"""Maps Discourse's webhook events to rows of the posts table."""

from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from askwho.sources.formats.builder import Row, whole_number, with_site_prefixes
from askwho.sources.formats.discourse.posts import Json, post_row, reason_to_skip
from askwho.sources.normalise.site_ids import site_called


def discourse_rows(
    event: str,
    payload: Json,
    instance: str,
    sites: Sequence[Sequence[str]],
    now: str,
    stored: Callable[[str], Row | None],
) -> list[Row]:
    """Map one webhook event to a post.

    Discourse sends a question as two events. The post event has its text, and the topic event has its tags
    and whether it is closed. Each is therefore merged with what is already stored.

    Args:
        event: The value of the `X-Discourse-Event` header.
        payload: The event's JSON body.
        instance: The forum's URL.
        sites: The rows of the index's `sites` table, which give each site's id prefixes.
        now: The current time in ISO 8601, which dates a deletion or a recovery.
        stored: A function that returns the stored row with a given id, or None.

    Returns:
        A list of one row, or an empty list if the event is not about a public question or answer.
    """
    host = urlsplit(instance).netloc.lower() or None
    site = site_called(host, sites)
    post, topic = payload.get("post") or payload.get("solved"), payload.get("topic")
    if post and not reason_to_skip(post, {}):
        row = with_site_prefixes(site, post_row(post, {}, instance))
        if row["parent_id"] is None and (known := stored(row["id"])):
            row |= {name: known[name] for name in ("tags", "closed_at") if known.get(name)}
    elif topic and event.startswith("topic_") and not reason_to_skip({}, topic):
        opening = {
            "topic_id": whole_number(topic["id"]),
            "post_number": 1,
            "user_id": topic.get("user_id"),
            "username": (topic.get("created_by") or {}).get("username"),
            "created_at": topic["created_at"],
            "deleted_at": topic.get("deleted_at"),
        }
        row = with_site_prefixes(site, post_row(opening, topic, instance))
        if known := stored(row["id"]):
            changes = {name: row[name] for name in ("title", "tags", "closed_at", "deleted_at")}
            # An erased person's question is stored without an author. Naming the author again lets the
            # store recognise them and discard the title.
            row = known | changes | {"author": known["author"] or row["author"]}
    else:
        return []
    if event.endswith("_destroyed"):
        row["deleted_at"] = now
    elif event.endswith("_recovered"):
        row |= {"deleted_at": None, "updated_at": now}
    return [row]
