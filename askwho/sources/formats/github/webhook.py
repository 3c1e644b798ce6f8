"""Maps GitHub's webhook events to rows of the posts table."""

from collections.abc import Callable, Sequence

from askwho.sources.dates import parse_moment
from askwho.sources.formats.builder import HOLD, Row, with_site_prefixes
from askwho.sources.formats.github.posts import Json, Link, comment_row, question_row, required_link
from askwho.sources.normalise.site_ids import site_called

GITHUB_EVENTS = ("issues", "issue_comment", "discussion", "discussion_comment")


def github_rows(
    event: str,
    payload: Json,
    sites: Sequence[Sequence[str]],
    now: str,
    stored: Callable[[str], Row | None] = lambda id: None,
) -> list[Row]:
    """Map one webhook event to posts.

    Args:
        event: The value of the `X-GitHub-Event` header.
        payload: The event's JSON body.
        sites: The rows of the index's `sites` table, which give each site's id prefixes.
        now: The current time in ISO 8601. It becomes `deleted_at` if the event is a deletion.
        stored: Looks up a stored post by its id, for what the event does not say.

    Returns:
        The issue or discussion, followed by the event's comment if it has one. The list is empty for pull
        requests and for events that are not in `GITHUB_EVENTS`.
    """
    if event not in GITHUB_EVENTS or (thread := thread_of(payload)).get("pull_request"):
        return []
    rows = [question_row(thread)]
    if payload.get("comment"):
        rows.append(comment_row(payload["comment"], thread))
    for key, accepted in (("old_answer", False), ("answer", True)):
        if payload.get(key):
            rows.append(comment_row(payload[key], thread) | {"accepted": accepted})
    if payload.get("action") in ("deleted", "transferred"):
        rows[-1]["deleted_at"] = now
    site = site_called(required_link(thread).host, sites)
    rows = [with_site_prefixes(site, row) for row in rows]
    if held := stored(rows[0]["id"]):
        _complete(rows[0], thread, held)
    return rows


def _complete(question: Row, thread: Json, held: Row) -> None:
    """Fill in a question's row from its stored version, where the event says less or is out of date."""
    # A discussion's event has no time of closing, and its state "locked" does not say whether it is closed.
    if "closed_at" not in thread and thread.get("state") != "open" and held.get("closed_at"):
        question["closed_at"] = held["closed_at"]
    if "labels" not in thread and set(question["tags"]) <= set(held.get("tags") or ()):
        question["tags"] = held.get("tags")
    given_at, held_at = question["updated_at"], held.get("updated_at")
    if given_at and held_at and parse_moment(given_at) < parse_moment(held_at):
        question.pop(HOLD, None)


def thread_of(payload: Json) -> Json:
    """Return the issue or discussion of an event in `GITHUB_EVENTS`."""
    thread: Json = payload.get("issue") or payload["discussion"]
    return thread


def is_private(payload: Json) -> bool:
    """Return whether an event comes from a private or internal repository."""
    repository = payload.get("repository") or {}
    return bool(repository.get("private")) or repository.get("visibility", "public") != "public"


def privatised(event: str, payload: Json) -> Link | None:
    """Return a link with the repository's host and name, if the event says that it was made private."""
    if event != "repository" or payload.get("action") != "privatized":
        return None
    return required_link({"url": payload["repository"]["html_url"] + "/issues/0"})
