"""The whole loop on a Discourse forum, through the commands."""

import sqlite3
from contextlib import closing

import pytest

from askwho.cli import main
from askwho.sources.remote import http
from tests.support.discourse import KEY, OTHER, PUBLIC, SENDER, STAFF, Discourse, ago

SUBJECTS = {1: "keg ring leaks", 2: "yeast starter smells", 3: "mash temperature drops"}


@pytest.fixture
def forum(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", 0)
    with Discourse("/community") as forum:
        for name, value in forum.environment.items():
            monkeypatch.setenv(name, value)
        for number in range(24):
            expert, hours_ago = 1 + number % 3, 400 - 10 * number
            category = OTHER if number % 8 == 7 else PUBLIC
            topic = forum.ask(20 + number, f"My {SUBJECTS[expert]}", None, hours_ago, category_id=category)
            forum.reply(topic, expert, f"When the {SUBJECTS[expert]}, wait.", hours_ago - 1)
        forum.reply(forum.ask(1, "Keg secretzq", hours_ago=90, category_id=STAFF), 2, "secretzq", 89)
        yield forum


@pytest.fixture
def run(capsys):
    def command(*arguments, status=0):
        found = main(list(map(str, arguments))) or 0
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed.out + printed.err

    return command


def query(folder, sql):
    with closing(sqlite3.connect(folder / "facts.sqlite")) as database:
        return database.execute(sql).fetchall()


def facts(folder):
    """The live posts and the holds. An export cannot know the forum's scheme and port."""
    posts = """SELECT id, parent_id, author, author_name, created_at, updated_at, closed_at, title, body,
        tags, substr(url, instr(url, '/community')), score, accepted FROM posts WHERE deleted_at IS NULL"""
    return sorted(query(folder, posts)), sorted(query(folder, "SELECT id, reason FROM holds"))


@pytest.mark.parametrize("channel", ["discourse-message", "discourse-whisper", "discourse-mention"])
def test_from_a_url_to_the_right_person(forum, run, tmp_path, channel):
    folder = tmp_path / "index"
    run("connect", forum.url, "--out", folder, "--first-wait", 0, "--assign", 1)
    run("channel", folder, channel)
    question = forum.ask(50, "@everyone my keg ring leaks")
    for fields in ({"visible": False}, {"archived": True}, {"assigned_to_user": {"id": 3}}):
        forum.ask(51, "Held keg ring leaks", **fields)
    forum.ask(52, "My keg ring leaks secretzq", category_id=STAFF)

    assert "user1" in run("sync", folder, "--dry-run") and forum.sent() == []
    run("sync", folder)
    run("sync", folder)
    ((topic, post),) = forum.sent()
    if channel == "discourse-message":
        assert topic["recipients"] == ["user1"] and f"/t/{question['id']}/1" in post["raw"]
    else:
        assert topic is question and post["raw"].startswith("@user1 ")
        assert post["post_type"] == (4 if channel == "discourse-whisper" else 1)
    assert "@everyone" not in post["raw"]
    assert query(folder, f"SELECT id FROM posts WHERE author = '{SENDER}'") == []
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert b"secretzq" not in stored and KEY.encode() not in stored


def test_connect_and_many_syncs_end_in_the_facts_of_a_fresh_export(forum, run, tmp_path):
    folder, topics = tmp_path / "index", forum.topics

    def sync():
        forum.failures = [429, 503]
        run("sync", folder)

    forum.outage, forum.fails_after = 503, 9
    assert "try again later" in run("connect", forum.url, "--out", folder, status=2)
    forum.outage = None
    run("connect", forum.url, "--out", folder)

    recent = forum.ask(60, "Tap drips", hours_ago=2)
    replies = [forum.reply(recent, 1 + number % 3, f"Reply {number}", 1) for number in range(25)]
    topics[1].update(closed=True, title="Renamed", tags=[{"id": 1, "name": "kegs", "slug": "kegs"}])
    topics[2]["archived"], topics[3]["closed"] = True, True
    topics[4]["category_id"] = STAFF
    topics[5].update(archetype="private_message", category_id=None)
    topics[6]["deleted_at"] = ago()
    topics[7]["posts"][1]["deleted_at"] = ago()
    forum.categories[OTHER]["read_restricted"] = True
    sync()
    assert query(folder, "SELECT id FROM posts WHERE id IN ('t8', 't16', 't24', 'p48')") == []
    sync()

    forum.edit(replies[0], "Edited")
    replies[1]["deleted_at"], replies[2]["post_type"], replies[24]["accepted_answer"] = ago(), 4, True
    replies[3].update(hidden=True, updated_at=ago())
    forum.move(replies[4], topics[9])
    forum.move(topics[10]["posts"][1], recent)
    forum.edit(topics[11]["posts"][0], "An old question, edited")
    topics[2]["archived"], topics[3]["closed"], topics[12]["visible"] = False, False, False
    topics[6]["deleted_at"] = topics[7]["posts"][1]["deleted_at"] = None
    forum.categories[OTHER].update(read_restricted=False, slug="development")
    topics[25]["category_id"] = PUBLIC
    for _ in range(3):
        sync()

    run("index", forum.export(tmp_path / "topics"), "--out", tmp_path / "fresh")
    assert facts(folder) == facts(tmp_path / "fresh")
    assert len(facts(folder)[0]) == 69 and facts(folder)[1] == [("t12", "hidden")]

    # This reply was moved here, and is older than its topic.
    recent["posts"][-1]["deleted_at"] = ago()
    sync()
    run("index", forum.export(tmp_path / "later"), "--out", tmp_path / "fresher")
    assert facts(folder) == facts(tmp_path / "fresher")
