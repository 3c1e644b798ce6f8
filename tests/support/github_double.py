"""A GitHub Enterprise Server with one repository, on loopback. It serves made-up threads or a back-up.

GraphQL requests are executed against `SCHEMA`, the part of GitHub's schema that askwho uses, or against the
published schema if that is given. So a query that the schema does not allow fails, as does a response.
"""

import json
import re
import threading
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from graphql import GraphQLError, build_schema, graphql_sync

TOKEN = "token-for-tests"
OWN_LOGIN = "Concierge"
_POST = "id: ID! url: URI! body: String! createdAt: DateTime! updatedAt: DateTime! author: Actor"
_PAGED = "(first: Int, after: String)"
SCHEMA = build_schema(f"""
    scalar URI scalar DateTime
    interface Actor {{ login: String! }}
    type User implements Actor {{ login: String! }} type Bot implements Actor {{ login: String! }}
    interface Node {{ id: ID! }}
    interface Comment {{ body: String! createdAt: DateTime! updatedAt: DateTime! author: Actor }}
    type PageInfo {{ hasNextPage: Boolean! endCursor: String }}
    type Label {{ name: String! }} type LabelConnection {{ nodes: [Label] }}
    type DiscussionCategory {{ name: String! isAnswerable: Boolean! }}
    type DiscussionComment implements Comment & Node {{ {_POST} upvoteCount: Int! isAnswer: Boolean!
        deletedAt: DateTime minimizedReason: String replies{_PAGED}: DiscussionCommentConnection! }}
    type DiscussionCommentConnection {{ totalCount: Int! pageInfo: PageInfo! nodes: [DiscussionComment] }}
    type Discussion implements Comment & Node {{ {_POST} upvoteCount: Int! number: Int! title: String!
        closedAt: DateTime answerChosenAt: DateTime locked: Boolean! category: DiscussionCategory!
        labels{_PAGED}: LabelConnection comments{_PAGED}: DiscussionCommentConnection! }}
    type DiscussionConnection {{ pageInfo: PageInfo! nodes: [Discussion] }}
    enum DiscussionOrderField {{ CREATED_AT UPDATED_AT }} enum OrderDirection {{ ASC DESC }}
    input DiscussionOrder {{ field: DiscussionOrderField! direction: OrderDirection! }}
    type Repository {{ discussion(number: Int!): Discussion
        discussions(first: Int, after: String, orderBy: DiscussionOrder): DiscussionConnection! }}
    type Query {{ repository(owner: String!, name: String!): Repository node(id: ID!): Node }}
    input AddDiscussionCommentInput {{ discussionId: ID! body: String! }}
    type AddDiscussionCommentPayload {{ comment: DiscussionComment }}
    type Mutation {{ addDiscussionComment(input: AddDiscussionCommentInput!): AddDiscussionCommentPayload }}
""")


def stamp(seconds=None):
    return f"{datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


class GitHubDouble:
    """Use it in a `with` block. Tests change its threads directly, or through its methods.

    Attributes:
        faults: Responses to give instead of the next ones, as (status, headers, body). None lets one pass.
        page_size: The most items that a page has, whatever is asked for.
        list_limit: Pages beyond this many items are refused, as GitHub's are beyond about 30,000.
        requests: Each request so far, as (method, path with query, Authorization header).
    """

    def __init__(self, repository="acme/widget", schema=SCHEMA):
        self.repository, self.schema = repository, schema
        self.issues, self.comments, self.discussions, self.removed = {}, {}, {}, {}
        self.private, self.visible, self.assignable = False, True, None
        self.faults, self.requests, self.page_size, self.list_limit = [], [], 100, 30_000
        self.lose_next_write_response = False
        self._numbers, self._ids = count(1), count(1000)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/{repository}"
        self.environment = {"ASKWHO_GITHUB_ENTERPRISE_TOKEN": TOKEN}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def load_backup(self, folder):
        """Serve the issues of a python-github-backup folder."""
        for path in folder.glob("issues/*.json"):
            issue = json.loads(path.read_text())
            self.comments |= {comment["id"]: comment for comment in issue.pop("comment_data", [])}
            self.issues[issue["number"]] = issue

    def _rest_post(self, author, body, at):
        user = {"login": author, "type": "Bot" if author.endswith("[bot]") else "User"}
        times = {"created_at": stamp(at), "updated_at": stamp(at)}
        return {"id": next(self._ids), "user": user, "body": body, **times}

    def add_issue(self, author, title, body="", at=None, is_pull_request=False, **fields):
        number = next(self._numbers)
        url = f"{self.url}/{'pull' if is_pull_request else 'issues'}/{number}"
        self.issues[number] = (
            self._rest_post(author, body, at)
            | {"number": number, "html_url": url, "title": title, "state": "open", "closed_at": None}
            | {"labels": [], "assignees": [], "locked": False, "comments": 0}
            | ({"pull_request": {"html_url": url}} if is_pull_request else {})
            | fields
        )
        return number

    def add_comment(self, number, author, body, at=None):
        issue, comment = self.issues[number], self._rest_post(author, body, at)
        comment["html_url"] = f"{issue['html_url']}#issuecomment-{comment['id']}"
        comment["issue_url"] = f"{self.origin}/api/v3/repos/{self.repository}/issues/{number}"
        self.comments[comment["id"]] = comment
        issue.update(comments=issue["comments"] + 1, updated_at=max(issue["updated_at"], stamp(at)))
        return comment

    def comments_on(self, number):
        return [each for each in self.comments.values() if each["issue_url"].endswith(f"/{number}")]

    def edit(self, post, **fields):
        post.update(fields, **{"updated_at" if "updated_at" in post else "updatedAt": stamp()})

    def remove_issue(self, number, status=410):
        """Delete an issue, or with 301 transfer it."""
        for comment in self.comments_on(number):
            del self.comments[comment["id"]]
        del self.issues[number]
        self.removed[number] = status

    def _graphql_post(self, kind, url, author, body, at):
        id = next(self._ids)
        return {
            "__typename": kind, "id": f"node{id}", "url": url.format(id), "body": body, "upvoteCount": 1,
            "author": {"__typename": "User", "login": author}, "createdAt": stamp(at), "updatedAt": stamp(at),
        }  # fmt: skip

    def add_discussion(self, author, title, body="", at=None, category="Q&A"):
        number = next(self._numbers)
        post = self._graphql_post("Discussion", f"{self.url}/discussions/{number}", author, body, at)
        self.discussions[number] = post | {
            "number": number, "title": title, "locked": False, "labels": [], "comments": [],
            "category": {"name": category, "isAnswerable": category == "Q&A"},
        }  # fmt: skip
        return number

    def add_discussion_comment(self, number, author, body, at=None, under=None):
        discussion = self.discussions[number]
        url = discussion["url"] + "#discussioncomment-{}"
        comment = self._graphql_post("DiscussionComment", url, author, body, at)
        comment |= {"isAnswer": False, "replies": []}
        if under:
            del comment["upvoteCount"]  # Replies cannot be upvoted, and no query asks.
        (under["replies"] if under else discussion["comments"]).append(comment)
        discussion["updatedAt"] = max(discussion["updatedAt"], stamp(at))
        return comment

    def export(self, folder):
        """Save everything as the export recipes would, and return the folder."""
        folder.mkdir()
        lists = {"issues": self.issues, "comments": self.comments, "discussions": self.discussions}
        for name, items in lists.items():
            (folder / f"{name}.json").write_text(json.dumps(list(items.values())))
        return folder

    def answer(self, method, target, authorization, body):
        self.requests.append((method, target, authorization))
        if self.faults and (fault := self.faults.pop(0)):
            return fault
        path, query = urlsplit(target).path, dict(parse_qsl(urlsplit(target).query))
        if authorization not in (None, f"Bearer {TOKEN}") or (method == "POST" and not authorization):
            return 401, {}, {"message": "Bad credentials"}
        if path == "/api/graphql":
            result = 200, {}, self.graphql(body["query"], body["variables"])
        else:
            result = self._rest(method, path, query, authorization, body)
        if self.lose_next_write_response and body and not body.get("query", "").startswith("query"):
            self.lose_next_write_response = False
            return 502, {}, {"message": "Server Error"}
        return result

    def _rest(self, method, path, query, authorization, body):
        missing = 404, {}, {"message": "Not Found"}
        if path in ("/api/v3/meta", "/api/v3/user"):
            return 200, {}, {"login": OWN_LOGIN, "type": "User"} if path.endswith("user") else {}
        rest = path.removeprefix(f"/api/v3/repos/{self.repository}")
        if rest == path or not self.visible or (self.private and not authorization):
            return missing
        if not rest:
            return 200, {}, {"private": self.private, "has_discussions": bool(self.discussions)}
        if rest == "/assignees":
            return self._page([{"login": login} for login in self.assignable], path, query)
        if rest in ("/issues", "/issues/comments"):
            items = (self.issues if rest == "/issues" else self.comments).values()
            if rest == "/issues" and query.get("state") != "all":
                items = [each for each in items if each["state"] == "open"]
            items = [each for each in items if each["updated_at"] >= query.get("since", "")]
            items.sort(key=lambda each: (each[f"{query.get('sort', 'created')}_at"], each["id"]))
            return self._page(items if query.get("direction") == "asc" else items[::-1], path, query)
        if not (match := re.fullmatch(r"/issues/(\d+)(/comments|/assignees)?", rest)):
            return missing
        if (number := int(match[1])) not in self.issues:
            return self.removed.get(number, 404), {}, {"message": "Not here"}
        issue = self.issues[number]
        if (method, match[2]) == ("POST", "/comments"):
            return 201, {}, self.add_comment(number, OWN_LOGIN, body["body"])
        if (method, match[2]) == ("POST", "/assignees"):
            added = [each for each in body["assignees"] if self.assignable is None or each in self.assignable]
            self.edit(issue, assignees=issue["assignees"] + [{"login": login} for login in added])
            return 201, {}, issue
        return self._page(self.comments_on(number), path, query) if match[2] else (200, {}, issue)

    def _page(self, items, path, query):
        size, page = min(int(query.get("per_page", 30)), self.page_size), int(query.get("page", 1))
        if page * size > self.list_limit:
            return 422, {}, {"message": "Pagination is limited for this resource."}
        link = f'<{self.origin}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return 200, {"Link": link} if page * size < len(items) else {}, items[(page - 1) * size : page * size]

    def graphql(self, query, variables):
        result = graphql_sync(self.schema, query, variable_values=variables, field_resolver=self._resolve)
        errors = [{"message": error.message, **(error.extensions or {})} for error in result.errors or ()]
        return {"data": result.data} | ({"errors": errors} if errors else {})

    def _node(self, id):
        comments = [comment for each in self.discussions.values() for comment in each["comments"]]
        return next((each for each in [*self.discussions.values(), *comments] if each["id"] == id), None)

    def _resolve(self, parent, info, **arguments):
        match info.field_name:
            case "repository":
                found = {"__typename": "Repository"} if self.visible else None
            case "node":
                found = self._node(arguments["id"])
            case "discussion":
                found = self.discussions.get(arguments["number"])
            case "addDiscussionComment":
                given = arguments["input"]
                number = self._node(given["discussionId"])["number"]
                return {"comment": self.add_discussion_comment(number, OWN_LOGIN, given["body"])}
            case "discussions":
                order = arguments.get("orderBy") or {"field": "UPDATED_AT", "direction": "DESC"}
                key = "createdAt" if order["field"] == "CREATED_AT" else "updatedAt"
                items = sorted(self.discussions.values(), key=lambda each: (each[key], each["number"]))
                return self._connection(items if order["direction"] == "ASC" else items[::-1], arguments)
            case "comments" | "replies" | "labels":
                return self._connection(parent[info.field_name], arguments)
            case name:
                return parent.get(name)
        if found is None:
            raise GraphQLError("Could not resolve to a node.", extensions={"type": "NOT_FOUND"})
        return found

    def _connection(self, items, arguments):
        if not 1 <= arguments["first"] <= 100:
            raise GraphQLError("A connection takes 1 to 100 items.")
        start = int(arguments.get("after") or 0)
        end = min(start + min(arguments["first"], self.page_size), len(items))
        page = {"hasNextPage": end < len(items), "endCursor": str(end) if end > start else None}
        return {"nodes": items[start:end], "pageInfo": page, "totalCount": len(items)}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = self.server.double.answer(
            self.command, self.path, self.headers.get("Authorization"), json.loads(sent) if sent else None
        )
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        headers = {"Content-Length": len(content), "X-GitHub-Enterprise-Version": "3.17.0", **headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
