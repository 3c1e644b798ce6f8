"""Each zip in stored/ holds what a release wrote for a simulated community, and what it then answered.

`untrained.json` has the release's live posts, its assignments, and the lists of its untrained methods.
`format-1-changes.zip` adds posts whose ids say what happened to them: in the snapshot, the journal or the
service. Everything in it that was deleted, edited away or forgotten contains the word "secret". The `forget`
of `secrethalf` was killed after its first step; the readings are from after it was finished, with their
anonymised question counted as theirs. `export.parquet` has the first site's posts as first indexed.
"""

import json
import logging
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from filelock import FileLock

import askwho
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory
from askwho.store.facts import fingerprint
from askwho.store.frames import incoming_of
from askwho.store.ingest import update_facts
from askwho.store.migrations import open_facts
from askwho.store.schema import COMMENTS, NAMES, PEOPLE, POSTS, VOTES

STORED = Path(__file__).with_name("stored")
ASSIGNMENTS = "SELECT question, person, assigned_at, passed FROM assignments WHERE issued ORDER BY rowid"
HOUR = 3_600_000
# The last simulated post of format-1-changes.zip. Its other posts are dated in hours from then.
END = round(datetime.fromisoformat("2024-06-19T04:16:26Z").timestamp() * 1000)


def unpacked(name, place):
    shutil.unpack_archive(STORED / f"{name}.zip", place)
    return place / "index"


def recorded(folder, name):
    return json.loads((folder.parent / name).read_text())


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def all_rows(facts):
    """The content of every table, apart from the random tokens."""
    tables = facts.database.run("SELECT name FROM sqlite_master WHERE type = 'table'")
    rows = {name: facts.database.run(f"SELECT * FROM {name}") for (name,) in tables}
    return rows | {"state": [row for row in rows["state"] if row[0] not in ("edition", "store_id")]}


@pytest.fixture(params=sorted(path.stem for path in STORED.glob("*.zip")))
def each_folder(request, tmp_path):
    return unpacked(request.param, tmp_path)


@pytest.fixture
def folder(tmp_path):
    return unpacked("format-1-changes", tmp_path)


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    """Shared between tests: only read it."""
    return open_facts(Directory(unpacked("format-1-changes", tmp_path_factory.mktemp("migrated"))))


def test_the_facts_are_those_of_the_release(each_folder):
    facts, expected = open_facts(Directory(each_folder)), recorded(each_folder, "untrained.json")
    assert expected["posts"] == {
        post.id: [post.parent_id, post.author, post.created_at, post.title, post.closed_at is not None]
        for post in facts.scan(POSTS, "absent = 0 AND deleted_at IS NULL")
    }
    assert facts.database.run(ASSIGNMENTS) == [
        (question, person, round(at * 1000), passed) for question, person, at, passed in expected["sent"]
    ]


def test_untrained_methods_answer_as_the_release_did(each_folder):
    facts = open_facts(Directory(each_folder))
    if fingerprint("secrethalf") in facts.forgotten():
        # Finishing that `forget` made the release refresh its idf as of the last post.
        with facts.database.transaction():
            facts.set_state("trained_until", facts.last_event_at())
    router, expected = askwho.Router.load(each_folder), recorded(each_folder, "untrained.json")
    assert str(router) == expected["summary"]
    for method, answerers in expected["lists"].items():
        found = router.ask("A dense sourdough loaf", tags="baking", asker="3", k=5, method=method)
        assert [[each.id, each.name, each.score] for each in found] == answerers, method


def test_limits_assignments_and_the_forgotten_are_kept(tmp_path):
    folder = unpacked("format-1", tmp_path)
    ((summary, (asked, forgotten), _), limits), _ = recorded(folder, "readings.json")
    router, facts = askwho.Router.load(folder), open_facts(Directory(folder))
    assert str(router) == summary
    assert {person: own.as_json() for person, own in router.preferences.items()} == limits
    assert Assignments(facts).asked("served") == asked and facts.forgotten() == set(forgotten)


def test_a_saved_community_model_answers_as_the_release_did(tmp_path):
    from askwho.community import Model

    ((_, _, lists), _), scores = recorded(unpacked("format-1", tmp_path), "readings.json")
    found = [asdict(finding) for finding in Model.load(tmp_path / "model").findings(k=3)]
    assert [[each["id"], each["name"]] for each in found] == [each[:2] for each in lists[-3:]]
    assert [each["score"] for each in found] == pytest.approx(scores[-3:], rel=1e-3)


def test_qrec_lists_the_people_that_the_release_did(tmp_path):
    folder = unpacked("format-1", tmp_path)
    ((_, _, lists), _), _ = recorded(folder, "readings.json")
    router = askwho.Router.load(folder)
    last_post = datetime.fromtimestamp(router.index.clock, UTC)
    found = router.ask("A dense sourdough loaf", tags="baking", asker="3", at=last_post, k=5, method="qrec")
    assert [[each.id, each.name] for each in found] == [each[:2] for each in lists[5:10]]


def test_a_snapshot_post_has_word_counts_for_its_text(facts):
    question, answer = facts.post("tagged"), facts.post("accepted")
    assert (question.title, question.body, question.score) == ("Running c# jobs", None, 4)
    assert question.url == "https://example.org/tagged"
    assert json.loads(question.tags) == ["c#", "batch-jobs"]
    counts = {"run": 3, "c#": 4, "jobs": 4, "daily": 1, "#c#": 1, "#batch-jobs": 1, "batch": 1}
    assert list(json.loads(question.word_counts).items()) == list(counts.items())
    assert (answer.parent_id, answer.accepted, answer.score) == ("tagged", 1, 9)
    assert facts.post("edited").updated_at == facts.post("deleted").deleted_at == END + HOUR // 2
    assert facts.post("anonymised").former_author == "walrus"
    assert facts.post("later-anonymised").former_author == "heron"


def test_journal_and_received_posts_have_their_text(facts):
    expected = {
        "journal-edited": ("Which rack?", '["Ovens"]', 0),
        "journal-new": ("A tray of water?", None, 0),
        "served": ("It never rises", '["Baking"]', 1),
        "served-closed": ("It spreads", None, 1),
        "unfolded": ("Too much water?", '["baking"]', 1),
    }
    posts = facts.get(POSTS, expected)
    assert {id: (post.body, post.tags, post.received) for id, post in posts.items()} == expected
    assert not any(post.word_counts for post in posts.values())
    assert posts["served"].views == 7 and posts["served-closed"].closed_at is not None
    assert json.loads(facts.post("served-redacted").word_counts) == {"burnt": 2, "loaf": 2, "removed": 1}


def test_side_tables_queues_and_settings_are_kept(facts):
    assert [comment[:4] for comment in facts.current_rows(COMMENTS)] == [
        ("c1", "tagged", "3", END - 30 * HOUR)
    ]
    day = round(datetime.fromisoformat("2024-06-17T00:00Z").timestamp() * 1000)
    assert {vote[:4] for vote in facts.current_rows(VOTES)} == {
        (f"accepted up {day} 0", "accepted", "up", day),
        (f"accepted up {day} 1", "accepted", "up", day),
        (f"tagged down {END - 20 * HOUR} 0", "tagged", "down", END - 20 * HOUR),
    }
    assert [(person.id, person.about) for person in facts.current_rows(PEOPLE)] == [
        ("2", "baking baking bread cake")
    ]
    assert facts.get(NAMES, ["otter"])["otter"].name == "Otter"
    assert facts.forgotten() == {fingerprint("secretperson"), fingerprint("secrethalf")}
    assert Assignments(facts).own_limits() == {
        "2": {"daily_cap": 2, "away": [], "opt_out": False, "muted_tags": ["pets"]}
    }
    run = facts.database.run
    assert run("SELECT * FROM webhook_deliveries") == [("github 1", END + HOUR + 250)]
    assert run("SELECT * FROM follow_ups WHERE question = 'served'") == [("served", 1, END + 25 * HOUR)]
    notices = run("SELECT question, person, created_at FROM outbox WHERE due_at = created_at ORDER BY rowid")
    assert notices == [assignment[:3] for assignment in run(ASSIGNMENTS)]
    assert facts.state("daily_cap") == 4 and facts.edition and facts.state("store_id")
    assert facts.state("settings") == {
        "language": "english",
        "truth": "any",
        "walk": "push",
        "activity": "reputation",
        "shortlist": 0,
        "seed": 5,
    }
    assert facts.state("sites") == [
        ["bakers.example", "", "", "", ""],
        ["cooks.example", "", "cooks.example:", "cooks.example:", ""],
    ]
    assert facts.state("trained_until") == END + HOUR * 4 // 10


def test_deleted_and_forgotten_text_is_in_no_byte(folder):
    assert any(b"secret" in content for content in files_in(folder).values())
    askwho.Router.load(folder)
    assert [name for name, content in files_in(folder).items() if b"secret" in content.lower()] == []
    assert folder.stat().st_mode & 0o777 == 0o700


def test_a_later_export_fills_in_the_text(folder):
    facts, export = open_facts(Directory(folder)), pl.read_parquet(folder.parent / "export.parquet")
    # A platform that anonymises a forgotten person's posts must not bring them back that way.
    export = export.with_columns(pl.col("author").replace(["secretperson", "secrethalf"], None))
    export = export.filter(pl.col("id") != "half-answer")
    with facts.database.transaction():
        update_facts(facts, incoming_of(askwho.read(export)))
    assert (facts.post("tagged").body, facts.post("tagged").word_counts) == ("The jobs run in c# daily", None)
    simulated = export.filter(pl.col("id").str.contains(r"^\d+$"))
    assert [facts.post(id).body for id in simulated["id"]] == simulated["body"].to_list()
    assert facts.post("closed").closed_at is not None
    assert b"secret" not in files_in(folder)["facts.sqlite"].lower()


KILLED = """
import os, shutil, signal, sys
from askwho.store.migrations import Directory, Facts, open_facts

owner, name = eval(sys.argv[2]), sys.argv[3]
step = getattr(owner, name)

def step_and_die(*arguments, **options):
    step(*arguments, **options)
    os.kill(os.getpid(), signal.SIGKILL)

setattr(owner, name, step_and_die)
open_facts(Directory(sys.argv[1]))
"""


@pytest.mark.parametrize(
    "step", ["Directory connect", "Facts put", "os fsync", "Directory mark", "shutil rmtree"]
)
def test_a_killed_migration_is_finished_by_the_next_open(folder, facts, step):
    killed = subprocess.run([sys.executable, "-c", KILLED, folder, *step.split()])
    assert killed.returncode == -signal.SIGKILL
    assert all_rows(open_facts(Directory(folder))) == all_rows(facts)
    assert sorted(files_in(folder)) == ["askwho.json", "facts.sqlite"]


def test_only_the_first_open_migrates_and_says_so(folder, caplog):
    with caplog.at_level(logging.INFO, "askwho"):
        assert open_facts(Directory(folder)).edition == open_facts(Directory(folder)).edition
    assert caplog.text.count("migrating") == 1


def test_a_folder_that_an_older_service_holds_is_refused(folder):
    before = files_in(folder)
    with FileLock(folder / "serve.lock"), pytest.raises(askwho.InputError, match=r"askwho serve.*stop it"):
        open_facts(Directory(folder))
    assert files_in(folder) == before


def test_a_read_only_folder_opens_and_refuses_writes(folder, facts, monkeypatch):
    # Permissions would not bind a test that runs as root.
    monkeypatch.setattr(Directory, "is_writable", False)
    before, temporary = files_in(folder), open_facts(Directory(folder))
    assert all_rows(temporary) == all_rows(facts)
    with pytest.raises(askwho.InputError, match="permissions"):
        Assignments(temporary).record("served", ["otter"], 0)
    assert askwho.Router.load(folder).knows("otter")
    assert files_in(folder) == before


def test_a_post_dated_in_the_future_is_left_out_with_a_note(folder, caplog):
    with closing(sqlite3.connect(folder / "desk.sqlite")) as desk, desk:
        desk.execute("UPDATE received SET json = replace(json, '2024-', '2999-') WHERE id = 'unfolded-reply'")
    with caplog.at_level(logging.INFO, "askwho"):
        facts = open_facts(Directory(folder))
    assert facts.post("unfolded-reply") is None and "'unfolded-reply'" in caplog.text
    assert facts.database.value("SELECT max(as_of) FROM posts") < time.time() * 1000


DAMAGE = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed after its header": lambda content: content[:128].ljust(len(content), b"\0"),
}
NEEDED = ["posts", "links", "ids.letters", "people.starts", "texts.keys", "texts.values", "analyser.term_of"]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (name, damage)
        for name in ("state.json", "update-1.npz", *(f"index.history.{part}.npy" for part in NEEDED))
        for damage in (*DAMAGE, "missing")
    ]
    + [("desk.sqlite", "truncated"), ("desk.sqlite", "zeroed after its header")],
)
def test_a_damaged_folder_is_refused_and_left_as_it_is(folder, name, damage):
    (path,) = folder.rglob(name)
    if damage == "missing":
        path.unlink()
    else:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    before = files_in(folder)
    with pytest.raises(askwho.InputError, match=r"^[^\n]*is damaged[^\n]*backup[^\n]*$"):
        open_facts(Directory(folder))
    assert files_in(folder) == before
