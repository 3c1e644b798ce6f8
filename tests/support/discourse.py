"""A Discourse forum on loopback, with the parts of its API that askwho uses.

It shows an API key everything, as Discourse does an admin's. Tests change its `topics` and `categories`
directly, and list the statuses of the next responses in `failures`.
"""

import json
import re
import tarfile
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY = "0123456789abcdef"
SENDER = 900
PUBLIC, OTHER, STAFF = 5, 6, 3
NOT_FOUND = 404, {"errors": ["The requested URL or resource could not be found."], "error_type": "not_found"}
FORBIDDEN = 403, {"errors": ["You are not permitted to view this."], "error_type": "invalid_access"}


def ago(hours=0):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat(timespec="milliseconds")[:-6] + "Z"


class Discourse:
    """The forum. `is_old` gives the behaviour of older versions: a list of posts that covers 50 ids, and
    a whisper that is posted publicly if the sender may not whisper.
    """

    def __init__(self, subfolder="", is_old=False):
        self.subfolder, self.is_old = subfolder, is_old
        self.categories = {
            id: {"id": id, "name": slug.title(), "slug": slug, "read_restricted": id == STAFF}
            for id, slug in ((PUBLIC, "support"), (OTHER, "dev"), (STAFF, "staff"))
        }
        self.topics, self.users, self.last_post = {}, {SENDER: "askwho"}, 0
        self.requests, self.failures = [], []
        self.may_whisper, self.ignores_whisper, self.loses_next_answer = True, False, False
        # A status with which every request is answered, once `fails_after` more have succeeded.
        self.outage, self.fails_after = None, 0
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.forum = self
        self.host = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.host}{subfolder}"
        self.environment = {
            "ASKWHO_DISCOURSE_API_KEY": KEY,
            "ASKWHO_DISCOURSE_API_USERNAME": "askwho",
            "ASKWHO_DISCOURSE_REQUESTS_PER_MINUTE": "6000000",
        }

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def ask(self, user, title, text=None, hours_ago=0, **fields):
        """Open a topic, and return it."""
        id = max(self.topics, default=0) + 1
        self.topics[id] = {
            "id": id,
            "title": title,
            "slug": f"topic-{id}",
            "created_at": ago(hours_ago),
            "user_id": user,
            "category_id": PUBLIC,
            "archetype": "regular",
            "tags": [],
            "views": 1,
            "visible": True,
            "closed": False,
            "archived": False,
            "pinned_at": None,
            "deleted_at": None,
            "posts": [],
        } | fields
        self.reply(self.topics[id], user, text or title, hours_ago)
        return self.topics[id]

    def reply(self, topic, user, text, hours_ago=0, **fields):
        """Add a post to a topic, and return it."""
        self.last_post += 1
        name, time = self.users.setdefault(user, f"user{user}"), ago(hours_ago)
        post = {
            "id": self.last_post,
            "topic_id": topic["id"],
            "post_number": max((post["post_number"] for post in topic["posts"]), default=0) + 1,
            "post_type": 1,
            "user_id": user,
            "username": name,
            "avatar_template": f"{self.subfolder}/user_avatar/127.0.0.1/{name}/{{size}}/1_2.png",
            "created_at": time,
            "updated_at": time,
            "raw": text,
            "cooked": f"<p>{text}</p>",
            "actions_summary": [],
            "hidden": False,
            "user_deleted": False,
            "deleted_at": None,
            "accepted_answer": False,
        } | fields
        topic["posts"].append(post)
        topic["last_posted_at"] = time
        return post

    def edit(self, post, text):
        post.update(raw=text, cooked=f"<p>{text}</p>", updated_at=ago())

    def move(self, post, topic):
        """Move a reply to the end of another topic."""
        self.topics[post["topic_id"]]["posts"].remove(post)
        post.update(topic_id=topic["id"], post_number=topic["posts"][-1]["post_number"] + 1)
        topic["posts"].append(post)

    def load(self, archive, limit=None):
        """Serve the topics of an archive of topic JSON."""
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.name.endswith(".json") and len(self.topics) != limit:
                    topic = json.load(tar.extractfile(member))
                    topic["posts"] = topic.pop("post_stream")["posts"]
                    self.topics[topic["id"]] = topic
                    id = topic["category_id"]
                    self.categories[id] = {"id": id, "name": "", "slug": f"c{id}", "read_restricted": False}
                    self.last_post = max(self.last_post, *(post["id"] for post in topic["posts"]))
                elif len(self.topics) == limit:
                    break

    def export(self, folder):
        """Save the forum as docs/exporting.md says, with an admin's key."""
        folder.mkdir()
        categories = {"category_list": {"categories": list(self.categories.values())}}
        (folder / "categories.json").write_text(json.dumps(categories))
        for id, topic in self.topics.items():
            if not topic.get("deleted_at"):
                (folder / f"{id}.json").write_text(json.dumps(self._topic(topic, True, 1000)))
        return folder

    def sent(self):
        """The posts that the API key has made, each with its topic."""
        return [(topic, post) for topic, post in self._all_posts() if post["user_id"] == SENDER]

    def _all_posts(self):
        return [(topic, post) for topic in self.topics.values() for post in topic["posts"]]

    def _can_see(self, topic, is_admin):
        category = self.categories.get(topic["category_id"])
        return is_admin or bool(category and not category["read_restricted"] and not topic.get("deleted_at"))

    def _posts(self, topic, is_admin):
        posts = [post for post in topic["posts"] if is_admin or post["post_type"] != 4]
        return [{k: v for k, v in post.items() if k != "raw"} for post in posts if not post["deleted_at"]]

    def _topic(self, topic, is_admin, chunk=20):
        posts = self._posts(topic, is_admin)
        stream = {"posts": posts[:chunk], "stream": [post["id"] for post in posts]}
        own = ("posts", "external_id", "recipients")
        return {"post_stream": stream} | {name: value for name, value in topic.items() if name not in own}

    def _latest_posts(self, before, is_admin):
        if self.is_old:
            ids = range((before or self.last_post) - 49, (before or self.last_post) + 1)
        else:
            ids = range(before or self.last_post + 1)
        posts = [
            post | {"category_id": topic["category_id"], "topic_title": topic["title"]}
            for topic, post in self._all_posts()
            if post["id"] in ids
            and post["post_type"] == 1
            and not (post["hidden"] or post["deleted_at"] or topic.get("deleted_at"))
            and topic["archetype"] != "private_message"
            and self._can_see(topic, is_admin)
        ]
        return sorted(posts, key=lambda post: -post["id"])[:50]

    def get(self, path, query, is_admin):
        if path == "/site/basic-info.json":
            return 200, {"title": "Forum", "header_primary_color": "333333", "login_required": False}
        if path == "/site.json":
            shown = [each for each in self.categories.values() if is_admin or not each["read_restricted"]]
            return 200, {"categories": shown}
        if path == "/posts.json":
            return 200, {"latest_posts": self._latest_posts(int(query.get("before", [0])[0]), is_admin)}
        if path == "/latest.json":
            category, start = int(query["category"][0]), 30 * int(query["page"][0])
            topics = [
                {"id": id, "title": topic["title"]}
                for id, topic in self.topics.items()
                if topic["category_id"] == category and not topic.get("deleted_at")
            ]
            more = {"more_topics_url": "/latest?page=1"} if topics[start + 30 :] else {}
            return 200, {"topic_list": {"topics": topics[start : start + 30]} | more}
        if path == "/session/current.json" and is_admin:
            return 200, {"current_user": {"id": SENDER, "username": "askwho", "whisperer": self.may_whisper}}
        if match := re.fullmatch(r"/t/(\d+)(/posts)?\.json", path):
            topic = self.topics.get(int(match[1]))
            if not topic or not self._can_see(topic, is_admin):
                return NOT_FOUND
            if not match[2]:
                return 200, self._topic(topic, is_admin)
            posts = [post for post in self._posts(topic, is_admin) if str(post["id"]) in query["post_ids[]"]]
            return 200, {"post_stream": {"posts": posts}, "id": topic["id"]}
        pages = {
            f"/u/{name}.json": (200, {"user": {"id": id, "username": name}})
            for id, name in self.users.items()
        }
        for topic, post in self._all_posts() if is_admin else ():
            pages[f"/posts/{post['id']}.json"] = 200, post
            pages[f"/t/external_id/{topic.get('external_id')}.json"] = 301, {}
        return pages.get(path, NOT_FOUND)

    def post(self, fields):
        if fields.get("archetype") == "private_message":
            names = fields["target_recipients"].split(",")
            if not set(names) <= set(self.users.values()):
                return 422, {"errors": ["One of the users you are sending this to could not be found."]}
            if any(topic.get("external_id") == fields["external_id"] for topic in self.topics.values()):
                return 422, {"errors": ["External ID has already been taken"]}
            private = {"archetype": "private_message", "category_id": None, "recipients": names}
            topic = self.ask(
                SENDER, fields["title"], fields["raw"], external_id=fields["external_id"], **private
            )
            return 200, topic["posts"][0]
        topic = self.topics.get(int(fields["topic_id"]))
        if not topic or topic["closed"]:
            return 422, {"errors": ["Something has gone wrong. Perhaps this topic was closed or deleted?"]}
        is_whisper = fields.get("whisper") == "true" and not self.ignores_whisper
        if is_whisper and not self.may_whisper and not self.is_old:
            return FORBIDDEN
        return 200, self.reply(
            topic, SENDER, fields["raw"], post_type=4 if is_whisper and self.may_whisper else 1
        )

    def answer(self, method, target, key, body):
        """Return a request's status, and its JSON or None for a proxy's page of HTML."""
        url = urlsplit(target)
        self.requests.append((method, target))
        if self.failures:
            status = self.failures.pop(0)
            return status, {
                "errors": ["Slow down."],
                "extras": {"wait_seconds": 0},
            } if status == 429 else None
        if self.outage:
            self.fails_after -= 1
            if self.fails_after < 0:
                return self.outage, None
        if not url.path.startswith(self.subfolder + "/"):
            return 404, None
        path = url.path.removeprefix(self.subfolder)
        if key not in (None, KEY) or (method != "GET" and not key):
            return FORBIDDEN
        if method == "GET":
            return self.get(path, parse_qs(url.query), key == KEY)
        if method == "DELETE":
            post = next(post for _, post in self._all_posts() if path == f"/posts/{post['id']}.json")
            post["deleted_at"] = ago()
            return 200, {}
        answer = self.post({name: value for name, (value,) in parse_qs(body.decode()).items()})
        is_lost, self.loses_next_answer = self.loses_next_answer, False
        return (504, None) if is_lost else answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, document = self.server.forum.answer(self.command, self.path, self.headers["Api-Key"], body)
        content = b"<html>Error</html>" if document is None else json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if document is None else "application/json")
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_DELETE = do_GET

    def log_message(self, *_):
        pass
