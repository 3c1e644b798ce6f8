"""A made-up Stack Exchange site, as the API and the Internet Archive would serve it."""

import hashlib
import html
import io
import json
from datetime import UTC, datetime
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import quoteattr

import py7zr

HOST = "tea.stackexchange.com"
PAGES_WITHOUT_KEY = 25


def error(number, name, message):
    body = {"error_id": number, "error_name": name, "error_message": message}
    return 400, json.dumps(body).encode(), {}


class StackExchange:
    """`posts` holds API items by id. `failures` are the next API responses; None lets a request through."""

    def __init__(self):
        self.posts, self.failures, self.requests, self.archive = {}, [], [], b""
        self.backoff, self.last_id = None, 0

    def ask(self, time, user, title, body="Why is that?"):
        fields = {"question_id": self.last_id + 1, "title": html.escape(title), "tags": ["tea"]}
        return self._add(time, user, body, fields)

    def answer(self, time, user, question, body):
        self.posts[question]["last_activity_date"] = time
        fields = {"question_id": question, "answer_id": self.last_id + 1, "is_accepted": False}
        return self._add(time, user, body, fields)

    def edit(self, time, id, **fields):
        self.posts[id] |= {"last_edit_date": time, "last_activity_date": time, **fields}
        self.posts[self.posts[id]["question_id"]]["last_activity_date"] = time

    def delete(self, id):
        self.posts = {key: post for key, post in self.posts.items() if id not in (key, post["question_id"])}

    def _add(self, time, user, body, fields):
        self.last_id += 1
        owner = {"user_id": user, "display_name": f"user {user}"}
        times = {"creation_date": time, "last_activity_date": time}
        self.posts[self.last_id] = {"owner": owner, "score": 0, "body": f"<p>{body}</p>", **times, **fields}
        return self.last_id

    def dump(self):
        """Return the bytes of a dump of the site as it is now."""
        users = {post["owner"]["user_id"]: post["owner"]["display_name"] for post in self.posts.values()}
        tables = {
            "Posts": [self._dump_row(id, post) for id, post in self.posts.items()],
            "Users": [{"Id": id, "DisplayName": name} for id, name in users.items()],
        }
        with py7zr.SevenZipFile(packed := io.BytesIO(), "w") as archive:
            for name, rows in tables.items():
                lines = (
                    " ".join(f"{key}={quoteattr(str(value))}" for key, value in row.items() if value != "")
                    for row in rows
                )
                text = "".join(f"<row {line} />\n" for line in lines)
                archive.writestr(f"<{name.lower()}>\n{text}</{name.lower()}>", f"{name}.xml")
        return packed.getvalue()

    def _dump_row(self, id, post):
        def date(name):
            return f"{datetime.fromtimestamp(post[name], UTC):%Y-%m-%dT%H:%M:%S}.000" if name in post else ""

        is_answer = "answer_id" in post
        return {
            "Id": id,
            "PostTypeId": 2 if is_answer else 1,
            "ParentId": post["question_id"] if is_answer else "",
            "AcceptedAnswerId": post.get("accepted_answer_id", ""),
            "OwnerUserId": post["owner"]["user_id"],
            "CreationDate": date("creation_date"),
            "LastEditDate": date("last_edit_date"),
            "ClosedDate": date("closed_date"),
            "Title": html.unescape(post.get("title", "")),
            "Body": post["body"],
            "Tags": "".join(f"<{tag}>" for tag in post.get("tags", [])),
            "Score": post["score"],
        }

    def respond(self, target):
        url = urlsplit(target)
        path, query = unquote(url.path).strip("/").split("/"), dict(parse_qsl(url.query))
        if path[0] == "metadata":
            facts = {"size": str(len(self.archive)), "sha1": hashlib.sha1(self.archive).hexdigest()}
            return 200, json.dumps({"files": [{"name": f"{path[1]}/{HOST}.7z", **facts}]}).encode(), {}
        self.requests.append((path, query))
        if path[0] == "download":
            return 200, self.archive, {}
        if self.failures and (failure := self.failures.pop(0)):
            return failure
        return self._items(path[2:], query)

    def _items(self, path, query):
        page, size = int(query["page"]), int(query["pagesize"])
        if page > PAGES_WITHOUT_KEY and "key" not in query:
            return error(403, "access_denied", "page above 25 requires access token or app key")
        ids = path[0].split(";") if path else []
        if query["site"] != HOST or query["filter"] != "withbody" or max(len(ids), size) > 100:
            return error(400, "bad_parameter", "site")
        field = {"activity": "last_activity_date", "creation": "creation_date"}[query["sort"]]
        items = [
            post
            for post in self.posts.values()
            if ("answer_id" in post) == (path[1:] == ["answers"])
            and (not ids or str(post["question_id"]) in ids)
            and post[field] >= int(query["min"])
        ]
        items.sort(key=lambda post: post[field], reverse=query["order"] == "desc")
        body = {"items": items[(page - 1) * size : page * size], "has_more": len(items) > page * size}
        if self.backoff:
            body["backoff"], self.backoff = self.backoff, None
        return 200, json.dumps(body | {"quota_max": 300, "quota_remaining": 299}).encode(), {}
