"""Maps GitHub's webhook events to rows of the posts table."""

from collections.abc import Sequence

from askwho.sources.formats.builder import Row, with_site_prefixes
from askwho.sources.formats.github.posts import Json, comment_row, link_of, question_row
from askwho.sources.normalise.site_ids import site_called

GITHUB_EVENTS = ("issues", "issue_comment", "discussion", "discussion_comment")


def github_rows(event: str, payload: Json, sites: Sequence[Sequence[str]], now: str) -> list[Row]:
    """Map one webhook event to posts.

    Args:
        event: The value of the `X-GitHub-Event` header.
        payload: The event's JSON body.
        sites: The rows of the index's `sites` table, which give each site's id prefixes.
        now: The current time in ISO 8601. It becomes `deleted_at` if the event is a deletion.

    Returns:
        The issue or discussion, followed by the event's comment if it has one. The list is empty for pull
        requests and for events that are not in `GITHUB_EVENTS`.
    """
    if event not in GITHUB_EVENTS:
        return []
    thread = payload.get("issue") or payload["discussion"]
    if thread.get("pull_request"):
        return []
    rows = [question_row(thread)]
    rows += (comment_row(payload[key], thread) for key in ("comment", "answer") if payload.get(key))
    if payload.get("action") in ("deleted", "transferred"):
        rows[-1]["deleted_at"] = now
    link = link_of(thread)
    return [with_site_prefixes(site_called(link and link.host, sites), row) for row in rows]
