"""Writes a posts table as each platform would export it, so that every reader can be timed at any size."""

import json
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable
from email.utils import format_datetime
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import openpyxl
import polars as pl
import py7zr

import askwho

Post = dict[str, Any]
# A question followed by its replies.
Thread = list[Post]

_XML_ESCAPES = {'"': "&quot;", "\n": "&#xA;", "\r": "&#xD;"}
_TABLE_COLUMNS = ("id", "parent_id", "author", "created_at", "title", "body")


def threads_of(posts: pl.DataFrame, most: int) -> list[Thread]:
    """Group the first `most` posts into threads, with numbers for ids as most platforms have."""
    threads: dict[str, Thread] = {}
    people: dict[str | None, int] = {}
    for number, row in enumerate(posts.head(most).iter_rows(named=True), 1):
        thread = threads.get(row["parent_id"]) if row["parent_id"] else threads.setdefault(row["id"], [])
        if thread is not None:
            thread.append(
                {
                    "id": number,
                    "parent_id": thread[0]["id"] if thread else None,
                    "author": people.setdefault(row["author"], len(people) + 1),
                    "created_at": row["created_at"],
                    "time": f"{row['created_at']:%Y-%m-%dT%H:%M:%S}",
                    "title": " ".join((row["title"] or "").split()),
                    "body": row["body"] or "",
                    "tags": row["tags"] or [],
                }
            )
    return list(threads.values())


def _posts(threads: list[Thread]) -> list[Post]:
    return sorted((post for thread in threads for post in thread), key=lambda post: post["id"])


def _write_json(folder: Path, documents: Iterable[tuple[str, Any]]) -> Path:
    for name, document in documents:
        (path := folder / f"{name}.json").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(document))
    return folder


def stackexchange_xml(threads: list[Thread], folder: Path) -> Path:
    lines = ['<?xml version="1.0" encoding="utf-8"?>', "<posts>"]
    for post in _posts(threads):
        attributes = {
            "Id": post["id"],
            "PostTypeId": 2 if post["parent_id"] else 1,
            "ParentId": post["parent_id"],
            "CreationDate": f"{post['time']}.000",
            "Score": 1,
            "Body": post["body"],
            "OwnerUserId": post["author"],
            "LastActivityDate": f"{post['time']}.000",
            "Title": post["title"],
            "Tags": "".join(f"<{tag}>" for tag in post["tags"]),
            "ContentLicense": "CC BY-SA 4.0",
        }
        pairs = (
            f'{name}="{escape(str(value), _XML_ESCAPES)}"' for name, value in attributes.items() if value
        )
        lines.append(f"  <row {' '.join(pairs)} />")
    (path := folder / "Posts.xml").write_text("\n".join([*lines, "</posts>"]), encoding="utf-8")
    return path


def stackexchange_7z(threads: list[Thread], folder: Path) -> Path:
    # The fastest preset, as packing is not what is timed.
    filters = [{"id": py7zr.FILTER_LZMA2, "preset": 1}]
    with py7zr.SevenZipFile(path := folder / "dump.7z", "w", filters=filters) as archive:
        archive.write(stackexchange_xml(threads, folder), "Posts.xml")
    return path


def mbox(threads: list[Thread], folder: Path) -> Path:
    """Write one mbox, in which each reply quotes its question."""
    with (path := folder / "list.mbox").open("w", encoding="utf-8") as file:
        for question, *replies in threads:
            quote = "".join(f"> {line}\n" for line in question["body"].splitlines())
            for post in question, *replies:
                address, is_reply = f"user{post['author']}@example.org", post is not question
                file.write(
                    f"From {address} {post['created_at'].ctime()}\n"
                    f"From: User {post['author']} <{address}>\n"
                    f"Date: {format_datetime(post['created_at'])}\n"
                    f"Subject: {'Re: ' * is_reply}{question['title']} ({question['id']})\n"
                    + f"In-Reply-To: <{question['id']}@example.org>\n" * is_reply
                    + f"Message-ID: <{post['id']}@example.org>\n\n{post['body']}\n\n{quote * is_reply}\n"
                )
    return path


def discourse(threads: list[Thread], folder: Path) -> Path:
    def topic(thread: Thread) -> dict[str, Any]:
        posts = [
            {
                "id": post["id"],
                "username": f"user{post['author']}",
                "avatar_template": f"/user_avatar/forum.example.org/user{post['author']}/{{size}}/1_2.png",
                "created_at": f"{post['time']}.000Z",
                "cooked": post["body"],
                "post_number": number,
                "post_type": 1,
                "topic_id": thread[0]["id"],
                "user_id": post["author"],
            }
            for number, post in enumerate(thread, 1)
        ]
        fields = {name: thread[0][name] for name in ("id", "title", "tags")}
        return {"post_stream": {"posts": posts}, "archetype": "regular", "category_id": 5} | fields

    return _write_json(folder, ((thread[0]["id"], topic(thread)) for thread in threads))


def github(threads: list[Thread], folder: Path) -> Path:
    """Write the one file that `gh issue list --json` gives."""

    def item(post: Post) -> dict[str, Any]:
        place = f"{post['parent_id']}#issuecomment-{post['id']}" if post["parent_id"] else post["id"]
        return {
            "author": {"login": f"user{post['author']}"},
            "body": post["body"],
            "createdAt": f"{post['time']}Z",
            "url": f"https://github.com/example/project/issues/{place}",
        }

    issues = [
        item(question)
        | {
            "number": question["id"],
            "title": question["title"],
            "labels": [{"name": tag} for tag in question["tags"]],
            "comments": list(map(item, replies)),
        }
        for question, *replies in threads
    ]
    return _write_json(folder, [("issues", issues)])


def slack(threads: list[Thread], folder: Path) -> Path:
    def stamp(post: Post) -> str:
        return f"{int(post['created_at'].timestamp())}.{post['id']:06}"

    days, users = defaultdict(list), {}
    for thread in threads:
        for post in thread:
            user = f"U{post['author']}"
            users[user] = {"id": user, "team_id": "T1", "name": f"user{post['author']}"}
            days[f"help/{post['time'][:10]}"].append(
                {
                    "type": "message",
                    "ts": stamp(post),
                    "thread_ts": stamp(thread[0]),
                    "user": user,
                    "text": escape(post["body"]),
                }
            )
    lists = {"channels": [{"id": "C1", "name": "help"}], "users": list(users.values())}
    return _write_json(folder, (lists | days).items())


def zulip(threads: list[Thread], folder: Path) -> Path:
    """Write the folder of zulip-archive, which has a file for each topic."""

    def message(post: Post) -> dict[str, Any]:
        return {
            "id": post["id"],
            "sender_full_name": f"User {post['author']}",
            "timestamp": int(post["created_at"].timestamp()),
            "content": post["body"],
        }

    return _write_json(folder, ((f"1-help/topic{each[0]['id']}", [*map(message, each)]) for each in threads))


def jira(threads: list[Thread], folder: Path) -> Path:
    def issue(question: Post, *replies: Post) -> dict[str, Any]:
        comments = [
            {
                "id": str(reply["id"]),
                "author": {"name": f"user{reply['author']}"},
                "created": f"{reply['time']}.000+0000",
                "body": reply["body"],
            }
            for reply in replies
        ]
        fields = {
            "summary": question["title"],
            "description": question["body"],
            "labels": question["tags"],
            "reporter": {"name": f"user{question['author']}"},
            "created": f"{question['time']}.000+0000",
            "comment": {"comments": comments, "total": len(comments)},
        }
        return {"key": f"HELP-{question['id']}", "fields": fields}

    return _write_json(folder, ((f"HELP-{thread[0]['id']}", issue(*thread)) for thread in threads))


def git(threads: list[Thread], folder: Path) -> Path:
    """Write a repository with a commit for each post. Each commit changes one of 400 files."""
    commands = []
    for post in _posts(threads):
        message, number = f"Change {post['id']}\n\n{post['body']}".replace("\0", ""), post["id"]
        commands.append(
            "commit refs/heads/main\n"
            f"committer User {post['author']} <user{post['author']}@example.org> "
            f"{int(post['created_at'].timestamp())} +0000\n"
            f"data {len(message.encode())}\n{message}\n"
            f"M 644 inline part{number % 20}/file{number // 20 % 20}\ndata <<END\n{number}\nEND\n"
        )
    subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", folder], check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], input="".join(commands).encode(), cwd=folder, check=True
    )
    return folder


def _table(suffix: str) -> Callable[[list[Thread], Path], Path]:
    def write(threads: list[Thread], folder: Path) -> Path:
        askwho.write(askwho.read(_posts(threads)), path := folder / f"posts.{suffix}")
        return path

    return write


def excel(threads: list[Thread], folder: Path) -> Path:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("posts")
    sheet.append(_TABLE_COLUMNS)
    for post in _posts(threads):
        # A workbook can hold neither time zones nor control characters.
        plain = {name: " ".join(post[name].split()) for name in ("title", "body")}
        plain = {name: "".join(filter(str.isprintable, text)) for name, text in plain.items()}
        cells = post | plain | {"created_at": post["created_at"].replace(tzinfo=None)}
        sheet.append([cells[name] for name in _TABLE_COLUMNS])
    book.save(path := folder / "posts.xlsx")
    return path


# Each takes the threads and an empty folder, and returns the path to read.
WRITERS: dict[str, Callable[[list[Thread], Path], Path]] = {
    "xml": stackexchange_xml,
    "7z": stackexchange_7z,
    "mbox": mbox,
    "discourse": discourse,
    "github": github,
    "slack": slack,
    "zulip": zulip,
    "jira": jira,
    "git": git,
    "csv": _table("csv"),
    "jsonl": _table("jsonl"),
    "excel": excel,
    "parquet": _table("parquet"),
}
