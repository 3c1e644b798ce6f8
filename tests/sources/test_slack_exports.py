import json
import shutil

import pytest

from askwho.errors import InputError
from askwho.sources import read

FIRST = "1700000000.000100"


def message(ts, user, text, **more):
    return {"type": "message", "ts": ts, "user": user, "text": text} | more


@pytest.fixture
def workspace(tmp_path):
    files = {
        "users.json": [
            {"id": "U1", "team_id": "T9", "name": "asker", "profile": {"real_name": "The Asker"}},
            {"id": "U2", "team_id": "T9", "name": "helper"},
            {"id": "U3", "team_id": "T9", "name": "deploys", "is_bot": True},
        ],
        "channels.json": [{"id": "C1", "name": "help"}, {"id": "C2", "name": "ops"}],
        "groups.json": [{"id": "G1", "name": "board"}],
        "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
        "help/2023-11-14.json": [
            message(FIRST, "U1", "<@U2> is a &lt; b? <https://example.org|docs> <#C2|ops>", thread_ts=FIRST),
            message("1700000001.000100", "U2", "joined", subtype="channel_join"),
            message("1700000002.000100", "U3", "Deployed"),
        ],
        "help/2023-11-15.json": [
            message("1700090000.000100", "U2", "&gt; is a\nYes", thread_ts=FIRST, subtype="thread_broadcast"),
            message("1700090001.000100", "U3", "Ticket made", thread_ts=FIRST),
        ],
        "ops/2023-11-14.json": [message(FIRST, "U2", "Disk full")],
        "board/2023-11-14.json": [message(FIRST, "U1", "secret")],
        "D1/2023-11-14.json": [message(FIRST, "U1", "secret")],
    }
    for name, items in files.items():
        path = tmp_path / "export" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(items))
    return tmp_path / "export"


@pytest.mark.parametrize("zipped", [False, True])
def test_threads_of_public_channels_are_read_across_days(workspace, zipped):
    posts = read(shutil.make_archive(workspace, "zip", workspace) if zipped else workspace)
    assert set(posts.select("parent_id", "author", "author_name", "body").rows()) == {
        (None, "U1", "The Asker", "@helper is a < b? docs (https://example.org) #ops"),
        (None, "U2", "helper", "Disk full"),
        (f"C1-{FIRST}", "U2", "helper", "Yes"),
        (f"C1-{FIRST}", None, None, "Ticket made"),
    }
    question = posts.filter(id=f"C1-{FIRST}").row(0, named=True)
    assert posts.filter(id=f"C2-{FIRST}")["title"][0] == "Disk full"
    assert question["tags"] == ["help"]
    assert question["url"] == "https://slack.com/archives/C1/p1700000000000100"
    assert posts.side.sites["site"].to_list() == ["slack.com/T9"]
    assert posts.summary.skipped["files of private channels and direct messages"].count == 2


def test_a_lone_day_is_refused_unless_its_columns_are_named(workspace):
    day = workspace / "ops" / "2023-11-14.json"
    day.write_text(json.dumps([message(FIRST, "U2", "Disk full", key="k", thread_ts=None)]))
    with pytest.raises(InputError, match=r"Slack.*whole zip"):
        read(day)
    assert read(day, columns={"id": "key", "created_at": "ts", "parent_id": "thread_ts"})["id"][0] == "k"


def test_edit_records_are_not_posts_and_a_deletion_takes_the_text(workspace):
    later = "1700100000.000100"
    records = [
        message(later, "U1", "Edited", subtype="message_changed", thread_ts=FIRST, reply_count=2),
        {"type": "message", "subtype": "message_deleted", "ts": later, "deleted_ts": "1700090000.000100"},
    ]
    (workspace / "help" / "2023-11-16.json").write_text(json.dumps(records))
    posts = read(workspace)
    assert len(posts) == 4
    deleted = posts.filter(id="C1-1700090000.000100").row(0, named=True)
    assert (deleted["body"], int(deleted["deleted_at"].timestamp())) == (None, 1700100000)


def test_channel_mentions_without_a_label_and_older_uploads(workspace):
    messages = [
        message(FIRST, "U2", "See <#C1> and <#C1|>, not <#G1>"),
        message("1700000009.000100", "U2", "", subtype="file_share", file={"title": "Crash log"}),
    ]
    (workspace / "ops" / "2023-11-14.json").write_text(json.dumps(messages))
    (workspace / "content_flags.json").write_text(json.dumps([message(FIRST, "U1", "flagged")]))
    posts = read(workspace)
    assert {"See #help and #help, not #G1", "Crash log"} <= set(posts["body"])
    assert posts.summary.skipped["files of private channels and direct messages"].count == 2
