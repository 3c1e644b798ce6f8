"""Discourse's and GitHub's webhook events, as rows of the posts table."""

from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from askwho.sources.formats.builder import Row, whole_number
from askwho.sources.formats.discourse import posts as discourse_posts
from askwho.sources.formats.github import posts as github_posts
from askwho.sources.formats.github.posts import Json
from askwho.sources.normalise.site_ids import Site, site_called

GITHUB_EVENTS = ("issues", "issue_comment", "discussion", "discussion_comment")


def _under(site: Site, row: Row) -> Row:
    prefixes = {"id": site.prefix, "parent_id": site.prefix, "author": site.people_prefix}
    return row | {name: prefix + row[name] for name, prefix in prefixes.items() if row.get(name)}


def github_rows(event: str, payload: Json, sites: Sequence[Sequence[str]], now: str) -> list[Row]:
    """The thread, then the comment. Pull requests and other events give nothing."""
    if event not in GITHUB_EVENTS:
        return []
    thread = payload.get("issue") or payload["discussion"]
    if thread.get("pull_request"):
        return []
    rows = [github_posts.question_row(thread)]
    rows += (
        github_posts.comment_row(payload[key], thread) for key in ("comment", "answer") if payload.get(key)
    )
    if payload.get("action") in ("deleted", "transferred"):
        rows[-1]["deleted_at"] = now
    link = github_posts.link_of(thread)
    return [_under(site_called(link and link.host, sites), row) for row in rows]


def discourse_rows(
    event: str,
    payload: Json,
    instance: str,
    sites: Sequence[Sequence[str]],
    now: str,
    held: Callable[[str], Row | None],
) -> list[Row]:
    """A question comes in two events: the post has its text, the topic its tags and closing.

    `held` gives the row that is held under an id.
    """
    host = urlsplit(instance).netloc.lower() or None
    site = site_called(host, sites)
    post, topic = payload.get("post") or payload.get("solved"), payload.get("topic")
    if post and not discourse_posts.reason_to_skip(post, {}):
        row = _under(site, discourse_posts.post_row(post, {}, host))
        if row["parent_id"] is None and (known := held(row["id"])):
            row |= {name: known[name] for name in ("tags", "closed_at") if known.get(name)}
    elif topic and event.startswith("topic_") and not discourse_posts.reason_to_skip({}, topic):
        opening = {
            "topic_id": whole_number(topic["id"]),
            "post_number": 1,
            "user_id": topic.get("user_id"),
            "username": (topic.get("created_by") or {}).get("username"),
            "created_at": topic["created_at"],
            "deleted_at": topic.get("deleted_at"),
        }
        row = _under(site, discourse_posts.post_row(opening, topic, host))
        if known := held(row["id"]):
            changes = {name: row[name] for name in ("title", "tags", "closed_at", "deleted_at")}
            # A forgotten person's question is held without an author: naming them keeps its title out.
            row = known | changes | {"author": known["author"] or row["author"]}
    else:
        return []
    if event.endswith("_destroyed"):
        row["deleted_at"] = now
    elif event.endswith("_recovered"):
        row |= {"deleted_at": None, "updated_at": now}
    return [row]
