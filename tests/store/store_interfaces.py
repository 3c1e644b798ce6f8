"""Every way to write to a folder. Run as a program, it does each write in a child process that is killed."""

import json
import os
import shutil
import signal
import sqlite3
import sys
import traceback
import uuid
from contextlib import redirect_stdout
from io import StringIO
from itertools import count
from pathlib import Path
from unittest.mock import patch

from starlette.testclient import TestClient

import askwho
from askwho._util.signing import signature
from askwho.cli import main
from askwho.service.app import make_app
from askwho.service.config import Config

KILLED = 9
_SECRET = "secret"


def start_service(folder):
    """The service without its background work, so that only requests change the folder."""
    config = Config(str(folder), retraining=False, github_secret=_SECRET)
    return TestClient(make_app(config), "http://127.0.0.1:8000")


def command(*arguments):
    with redirect_stdout(StringIO()) as printed:
        assert main(list(map(str, arguments))) == 0
    return printed.getvalue()


def _file_of(rows, folder):
    path = Path(folder).with_name("export.jsonl")
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def _github_item(row):
    times = {name: row[name] for name in ("created_at", "updated_at", "closed_at")}
    text = {"title": row["title"], "body": row["body"], "labels": row["tags"]}
    return times | text | {"html_url": row["url"], "user": {"login": row["author_name"] or "ghost"}}


def _send_webhook(service, rows):
    """`rows` holds a question, and then the reply if that is what has changed."""
    payload = dict(zip(("issue", "comment"), map(_github_item, rows), strict=False))
    body = json.dumps(payload | {"action": "deleted" if rows[-1]["deleted_at"] else "edited"}).encode()
    headers = {
        "X-GitHub-Event": "issue_comment" if "comment" in payload else "issues",
        "X-GitHub-Delivery": uuid.uuid4().hex,
        "X-Hub-Signature-256": signature(_SECRET, body),
    }
    service.post("/v1/hooks/github", content=body, headers=headers).raise_for_status()


def write(interface, folder, content, service=None):
    """Give a folder some rows, or the id of a person to forget."""
    match interface:
        case "update":
            command("update", folder, _file_of(content, folder))
        case "index":
            command("index", _file_of(content, folder), "--out", folder)
        case "forget":
            command("forget", folder, content)
        case "askwho.forget":
            askwho.forget(folder, content)
        case "Router.update":
            router = askwho.Router.load(folder)
            router.update(content)
            router.save(folder)
        case "Router.fit":
            askwho.Router.fit(content).save(folder)
        case "api":
            (service or start_service(folder)).post("/v1/posts", json=content[0]).raise_for_status()
        case "webhook":
            _send_webhook(service or start_service(folder), content)
        case _:
            raise ValueError(interface)


def _die_at(fatal_step, folder):
    """End this process just before its n-th step: a write transaction, commit, rename, removal or write."""
    steps, connect = count(1), sqlite3.connect

    def step():
        if next(steps) == fatal_step:
            os._exit(KILLED)

    def traced_connect(path, **options):
        connection, is_writing = connect(path, **options), False

        def trace(statement):
            nonlocal is_writing
            if statement in ("BEGIN IMMEDIATE", "VACUUM") or (is_writing and statement == "COMMIT"):
                is_writing = statement == "BEGIN IMMEDIATE"
                step()

        connection.set_trace_callback(trace if path else None)
        return connection

    def audit(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write or event in ("os.rename", "os.remove"):
            # Files elsewhere, such as compiled code, are written on some runs only.
            path = str(arguments[0])
            if path.startswith(folder) or not os.path.isabs(path):
                step()

    sqlite3.connect = traced_connect
    sys.addaudithook(audit)


def _serve_kills(spare_folder):
    """For each line of input, fork a child that writes and is killed, and print its exit status.

    A child cannot use Polars once its parent has, so this process loads the kernels without reading a table.
    """
    shutil.rmtree(Path(spare_folder, "cache"))
    start_service(spare_folder)
    for line in sys.stdin:
        now, fatal_step, *arguments = json.loads(line)
        if (child := os.fork()) == 0:
            signal.alarm(300)
            try:
                _die_at(fatal_step, arguments[1])
                with patch("time.time", return_value=now):
                    write(*arguments)
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve_kills(sys.argv[1])
