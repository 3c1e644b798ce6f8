"""Made-up mail, a small web server, and a comparison of facts, for the tests of archive connectors."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from smtp_server import smtp_server

from askwho.cli import main
from askwho.persistence.importing import import_whole
from askwho.retrieval.settings import Settings
from askwho.sources import read
from askwho.store.database import Database
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.migrations import open_facts
from askwho.store.schema import POSTS

NOW = datetime.now(UTC).replace(microsecond=0)
EXPERTS = {"kettle": "Ana", "teapot": "Bo", "strainer": "Cy"}
POST_COLUMNS = POSTS.columns[: POSTS.columns.index("word_counts")]


def mail(name, days_ago, sender, subject, parent=None, body="Some words."):
    """Return a mail with the Message-ID <NAME@example.org>."""
    sent = NOW - timedelta(days=days_ago)
    reference = f"In-Reply-To: <{parent}@example.org>\n" if parent else ""
    return (
        f"From: {sender} <{sender.lower()}@example.org>\nDate: {format_datetime(sent)}\n"
        f"Subject: {subject}\nMessage-ID: <{name}@example.org>\n{reference}\n{body}\n"
    )


def list_history():
    """Return (days ago, mail) for a list whose threads span months, by reference and by subject alone."""
    mails = []
    for number, day in enumerate(range(130, 25, -7)):
        topic = list(EXPERTS)[number % 3]
        subject, advice = f"My {topic} leaks, case {number}", f"Descale the {topic} and replace its seal."
        mails += [
            (day, f"q{number}", f"Asker{number}", subject, None, f"Why does the {topic} leak?"),
            (day - 0.1, f"a{number}", EXPERTS[topic], f"Re: {subject}", f"q{number}", advice),
            (day - 9, f"b{number}", f"Asker{number}", "Another subject", f"a{number}"),
            (day - 16, f"c{number}", EXPERTS[topic], f"Re: {subject}", None, advice),
        ]
    return [(day, mail(name, day, *rest)) for day, name, *rest in sorted(mails, key=lambda each: -each[0])]


def rows_of(facts, columns=POST_COLUMNS):
    return {post.id: {name: getattr(post, name) for name in columns} for post in facts.current_rows(POSTS)}


def stored(folder, columns=POST_COLUMNS):
    """Return the posts that a folder holds."""
    return rows_of(open_facts(Directory(folder)), columns)


def exported(source, columns=POST_COLUMNS):
    """Return the posts that `askwho index` would store for an export."""
    facts = Facts(Database())
    import_whole(facts, read(source), None, Settings())
    return rows_of(facts, columns)


def check_whole_loop(url, index, monkeypatch, capsys, expert, ask):
    """Connect, let `ask` post a question about a kettle, and check that `expert` gets one mail about it."""

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    (contacts := index.with_name("contacts.csv")).write_text(f"person,email\n{expert},ana@example.org\n")
    with smtp_server() as mailbox:
        for name, value in mailbox.environment.items():
            monkeypatch.setenv(name, value)
        run("connect", url, "--out", index, "--first-wait", 0, "--assign", 1)
        run("channel", index, "email", "--contacts", contacts)
        ask("How do I descale my kettle?")
        assert "How do I descale my kettle?" in run("sync", index, "--dry-run")
        assert not mailbox.envelopes
        run("sync", index)
        run("sync", index)
    assert [envelope.rcpt_tos for envelope in mailbox.envelopes] == [["ana@example.org"]]
    assert "How do I descale my kettle?" in mailbox.mails[0]["Subject"]


@contextmanager
def serving(respond):
    """Serve on loopback and yield the URL. `respond` maps a path to a status, a body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, headers = respond(self.path)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
