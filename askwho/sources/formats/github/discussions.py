"""Reads whole discussions through GraphQL, however many comments and replies they have."""

from collections.abc import Iterator
from typing import Any

from askwho.sources.formats.github.api import Api, GitHubError
from askwho.sources.formats.github.posts import Json, nodes

# A page of 25 discussions with 30 comments each costs 8 of the 5,000 points that an hour has.
_REPLIES = """
fragment post on Comment { body createdAt updatedAt author { __typename login } }
fragment reply on DiscussionComment { id url isAnswer deletedAt minimizedReason ...post }
fragment replies on DiscussionCommentConnection { pageInfo { hasNextPage endCursor } nodes { ...reply } }
"""
_COMMENTS = (
    _REPLIES
    + """fragment comments on DiscussionCommentConnection {
  pageInfo { hasNextPage endCursor } nodes { ...reply upvoteCount replies(first: 30) { ...replies } } }
"""
)
_DISCUSSION = (
    _COMMENTS
    + """fragment discussion on Discussion {
  id number url title closedAt answerChosenAt locked upvoteCount ...post
  category { name isAnswerable } labels(first: 100) { nodes { name } } comments(first: 30) { ...comments } }
"""
)
_LIST = """query($owner: String!, $name: String!, $order: DiscussionOrder!, $after: String) {
  repository(owner: $owner, name: $name) { discussions(first: 25, after: $after, orderBy: $order) {
    pageInfo { hasNextPage endCursor } nodes { ...discussion } } } }"""
_ONE = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { discussion(number: $number) { ...discussion } } }"""
_MORE = {
    "comments": """query($id: ID!, $after: String) { node(id: $id) {
      ... on Discussion { comments(first: 100, after: $after) { ...comments } } } }"""
    + _COMMENTS,
    "replies": """query($id: ID!, $after: String) { node(id: $id) {
      ... on DiscussionComment { replies(first: 100, after: $after) { ...replies } } } }"""
    + _REPLIES,
}
OLDEST_FIRST = {"field": "CREATED_AT", "direction": "ASC"}
LAST_UPDATED_FIRST = {"field": "UPDATED_AT", "direction": "DESC"}


def discussion_pages(
    api: Api, order: Json, after: str | None = None
) -> Iterator[tuple[list[Json], str | None]]:
    """Yield each page of discussions with the cursor after it. `with_all_comments` completes them."""
    while True:
        listed = _repository(api, _LIST, order=order, after=after)["discussions"]
        after = listed["pageInfo"]["endCursor"]
        yield nodes(listed), after
        if not listed["pageInfo"]["hasNextPage"]:
            return


def find_discussion(api: Api, number: int) -> Json | None:
    """Return the discussion with this number and its first comments, or None if there is none."""
    found: Json | None = _repository(api, _ONE, number=number)["discussion"]
    return found


def with_all_comments(api: Api, discussion: Json) -> Json:
    """Return a discussion whose `comments`, and their `replies`, are complete lists."""
    comments = [
        {**comment, "replies": _all(api, comment, "replies")} for comment in _all(api, discussion, "comments")
    ]
    return {**discussion, "comments": comments}


def _repository(api: Api, query: str, **variables: Any) -> Any:
    if found := api.graphql(query + _DISCUSSION, owner=api.owner, name=api.name, **variables)["repository"]:
        return found
    raise GitHubError(f"GitHub does not show {api.repository}; check the URL and {api.token_variable}")


def _all(api: Api, parent: Json, field: str) -> list[Json]:
    connection = parent[field]
    found = nodes(connection)
    while connection["pageInfo"]["hasNextPage"]:
        node = api.graphql(_MORE[field], id=parent["id"], after=connection["pageInfo"]["endCursor"])["node"]
        if node is None:  # It was deleted between two requests.
            break
        connection = node[field]
        found += nodes(connection)
    return found
