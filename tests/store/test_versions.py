"""Which version of a post wins, and what leaves the folder with a deletion."""

import csv
import json
import shutil
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from starlette.testclient import TestClient
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho import Limits, Preferences, Router
from askwho.assignment.backlog import open_questions
from askwho.cli import main
from askwho.service.app import make_app
from askwho.service.config import Config
from askwho.sources import Posts
from askwho.store.assignments import Assignments
from askwho.store.directory import Directory


class Folder:
    """An index of five threads, and the commands on it."""

    def __init__(self, root):
        self.root, self.path = root, root / "index"
        self.index(FIVE_THREADS)

    def run(self, *arguments):
        assert main(list(map(str, arguments))) == 0

    def file(self, posts):
        askwho.write(askwho.read(posts), self.root / "posts.jsonl")
        return self.root / "posts.jsonl"

    def index(self, posts, *options):
        self.run("index", self.file(posts), "--out", self.path, *options)

    def update(self, posts):
        self.run("update", self.path, self.file(posts))

    def send(self, *posts):
        with self.client() as client:
            for post in posts:
                assert client.post("/v1/posts", content=json.dumps(post, default=str)).is_success

    def client(self):
        return TestClient(make_app(Config(str(self.path), retraining=False)), "http://127.0.0.1")

    def open_ids(self):
        return [waiting.id for waiting in open_questions(Router.load(self.path).index)]

    def post(self, id):
        return next(iter(askwho.read(self.path).filter(id=id).to_dicts()), None)

    def holds(self, text):
        return any(text.encode() in path.read_bytes() for path in self.path.rglob("*") if path.is_file())


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


THREE = [question(f"n{n}", "c", 20 + n, f"Secret title{n}zq", body=f"body{n}zq") for n in range(3)]
CHANGED = [
    THREE[0] | {"closed_at": hour(30)},
    THREE[1] | {"title": "Redacted", "body": None, "updated_at": hour(30)},
    THREE[2] | {"deleted_at": hour(30)},
]
LATER = [question("last", "c", 40, "Mead"), answer("last-reply", "last", "brewer", 41)]


@pytest.mark.parametrize("export", [FIVE_THREADS, FIVE_THREADS + THREE, FIVE_THREADS + CHANGED[:2] + LATER])
def test_a_rebuild_does_not_undo_what_a_moderator_did(folder, export):
    folder.send(*THREE)
    folder.update(CHANGED)
    folder.index(export)
    assert folder.open_ids() == ["q5", "n1"] and folder.post("n1")["title"] == "Redacted"
    assert not any(map(folder.holds, ["title1zq", "body1zq", "title2zq", "body2zq"])) and folder.holds(
        "body0zq"
    )


def test_an_export_given_to_index_is_the_whole_truth_up_to_its_last_post(folder):
    folder.send(*THREE, question("after", "c", 50, "Perry"))
    folder.index(FIVE_THREADS + LATER)
    assert folder.open_ids() == ["q5", "after"] and not folder.holds("title0zq")
    folder.update(FIVE_THREADS + THREE)
    assert folder.open_ids() == ["q5", "after"]


def test_another_community_replaces_the_posts_and_until_cuts_them(folder):
    folder.update(LATER)
    folder.index(FIVE_THREADS + LATER, "--until", hour(4))
    assert askwho.read(folder.path)["id"].to_list() == ["q1", "r1", "q2", "r2"]
    folder.update(FIVE_THREADS + LATER)
    assert len(askwho.read(folder.path)) == 12
    folder.index([question("q1", "x", -9, "Bitter tea"), answer("q2", "q1", "y", -8)])
    assert askwho.read(folder.path)["author"].to_list() == ["x", "y"] and not folder.holds("stout")


@pytest.mark.parametrize("closed_at", [hour(9), hour(9.5), hour(30)])
def test_only_a_later_export_reopens_a_closed_question(folder, closed_at):
    folder.update([FIVE_THREADS[-1] | {"closed_at": closed_at}])
    for older in (FIVE_THREADS, FIVE_THREADS[-1:]):
        folder.update(older)
        assert folder.open_ids() == []
    folder.update(FIVE_THREADS + LATER)
    assert folder.open_ids() == ["q5"]


def test_an_older_export_undoes_neither_an_undated_redaction_nor_a_score(folder):
    folder.update([FIVE_THREADS[0] | {"title": "Redacted"}, FIVE_THREADS[1] | {"score": 9}])
    folder.update([post | {"score": 1} if post["id"] == "r1" else post for post in FIVE_THREADS])
    assert (folder.post("q1")["title"], folder.post("r1")["score"]) == ("Redacted", 9)


def test_an_overlapping_export_brings_changed_names_and_self_descriptions(folder):
    def export(name, about):
        posts = askwho.read(FIVE_THREADS)
        people = pl.DataFrame({"id": ["vintner"], "name": [name], "about": [about]})
        side = replace(posts.side, people=pl.concat([posts.side.people, people], how="diagonal"))
        return Posts.wrap(posts, side, posts.summary)

    for name, about in ("First Name", "I play the thereminzq"), ("Second Name", "I play the oboezq"):
        folder.update(export(name, about))
        best = Router.load(folder.path).ask(about.split()[-1], method="bm25")[0]
        assert (best.id, best.name) == ("vintner", name) and best.score > 0
    assert not folder.holds("thereminzq")


def test_a_later_whole_dump_deletes_the_posts_that_it_lacks(shared_data, tmp_path, askwho_command):
    dump = shutil.copytree(shared_data / "formats/stackexchange/economics-2012", tmp_path / "dump")
    askwho_command("index", dump, "--out", tmp_path / "index")
    gone = askwho.read(dump).filter(pl.col("parent_id").is_null()).row(5, named=True)
    lines = (dump / "posts.xml").read_bytes().splitlines(keepends=True)
    (dump / "posts.xml").chmod(0o600)
    (dump / "posts.xml").write_bytes(
        b"".join(line for line in lines if f' Id="{gone["id"]}"'.encode() not in line)
    )
    assert "1 deleted" in askwho_command("update", tmp_path / "index", dump).stdout
    assert gone["id"] not in askwho.read(tmp_path / "index")["id"]


def test_a_table_that_may_not_be_whole_says_how_many_posts_it_lacks(folder, caplog):
    with caplog.at_level("INFO", "askwho"):
        folder.update(FIVE_THREADS[:2] + FIVE_THREADS[4:] + LATER)
    assert "has 2 posts" in caplog.text and "`askwho index` with it drops them" in caplog.text
    assert folder.post("q2")


def test_a_post_dated_in_the_future_is_left_out_with_a_note(folder, caplog):
    future = datetime(2099, 1, 1, tzinfo=UTC)
    posts = [question("far", "c", 0, "Soon") | {"created_at": future}, THREE[0] | {"updated_at": future}]
    with caplog.at_level("INFO", "askwho"):
        folder.update(posts)
        assert folder.open_ids() == ["q5", "n0"] and "'far', 2099-01-01" in caplog.text
    folder.update([THREE[0] | {"deleted_at": datetime.now(UTC)}])
    folder.index(FIVE_THREADS + posts[:1])
    assert folder.open_ids() == ["q5"]


def test_the_clock_returns_when_a_post_dated_years_ahead_is_deleted(folder):
    before, ahead = Router.load(folder.path).ask("flat stout"), question("ahead", "c", 20_000, "Soon")
    folder.update([ahead])
    folder.update([ahead | {"deleted_at": hour(20_001)}])
    assert folder.open_ids() == ["q5"] and Router.load(folder.path).ask("flat stout") == before


def test_a_deleted_post_is_served_without_text_and_comes_back_whole_if_restored(folder):
    folder.index(FIVE_THREADS + THREE + [answer("a0", "n0", "helper", 25)])
    with folder.client() as client:
        client.post("/v1/posts", content=json.dumps(THREE[0] | {"deleted_at": hour(30)}, default=str))
        served = client.get("/v1/posts/n0").json()
        assert (served["title"], served["body"], served["deleted_at"]) == (None, None, "2024-01-02T06:00:00Z")
        assert not folder.holds("title0zq") and not folder.holds("body0zq")
    folder.update([THREE[0] | {"updated_at": hour(31)}])
    best = Router.load(folder.path).ask("body0zq", method="bm25")[0]
    assert best.id == "helper" and best.reasons[0].startswith('answered "Secret title0zq"')


def test_an_update_changes_the_folder_only_when_it_is_saved(folder):
    router = Router.load(folder.path)
    router.update(FIVE_THREADS[0] | {"deleted_at": hour(30)})
    router.save(folder.root / "copy")
    assert (
        'answered "Why is my stout flat?"'
        in Router.load(folder.path).ask("stout", method="bm25")[0].reasons[0]
    )
    assert askwho.read(folder.root / "copy").filter(id="q1")["title"].item() is None


def test_forgetting_reaches_anonymised_posts_and_models(folder, posts):
    theirs = [question("own", "leaver", 10, "Ownzq"), answer("reply", "q5", "leaver", 11, body="replyzq")]
    anonymised = [post | {"author": None, "updated_at": hour(12)} for post in theirs]
    folder.update(theirs)
    folder.run("community", "stars", folder.path, "--model", folder.root / "model")
    folder.index(FIVE_THREADS + anonymised + LATER)
    assert askwho.forget(folder.path, "leaver") == [str(folder.path), str(folder.root / "model")]
    folder.update([post | {"updated_at": hour(50)} for post in anonymised])
    assert not any(map(folder.holds, ["leaver", "Ownzq", "ownzq", "replyzq"]))
    assert all(
        "leaver" not in str(pl.read_parquet(path).rows()) for path in folder.root.glob("model/**/*.parquet")
    )


def test_a_killed_forget_is_finished_by_the_next_reader(folder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("askwho.persistence.cached_index.CachedIndex.rebuild", lambda _: 1 / 0)
        askwho.forget(folder.path, "vintner")
    assert folder.holds("vintner")
    assert "vintner" not in Router.load(folder.path).ask("wine").ids and not folder.holds("vintner")


@pytest.mark.parametrize("name", ["today.csv", "today.jsonl", "today.parquet", "today.run"])
def test_assigning_twice_loses_nothing_and_everything_can_be_listed(folder, name, capsys):
    out = folder.root / name
    folder.update([question("q6", "c", 10, "=Flat wine")])
    folder.run("run", folder.path, "--open", "--no-needs-evidence", "--assign", 1, "--out", out)
    first = out.read_bytes()
    folder.run("run", folder.path, "--open", "--no-needs-evidence", "--assign", 1, "--out", out)
    assert out.read_bytes() == first and len(first) > 40
    folder.run("run", folder.path, "--open", "--no-needs-evidence", "--assign", 2, "--out", out)
    capsys.readouterr()
    folder.run("assignments", folder.path, "--json")
    listed = [(row["question_id"], row["person"]) for row in json.loads(capsys.readouterr().out)]
    assert len(set(listed)) == 4 and out.with_stem("today.1").read_bytes() == first
    if name == "today.csv":
        rows = [
            row
            for path in (out.with_stem("today.1"), out)
            for row in csv.DictReader(path.read_text().splitlines())
        ]
        assert [(row["question_id"], row["person"]) for row in rows] == listed


def test_assigning_holds_no_write_lock_and_yields_to_what_the_service_sent_meanwhile(folder):
    def write(statement):
        with sqlite3.connect(folder.path / "facts.sqlite", timeout=0) as other:
            other.execute(statement)

    class Meanwhile(askwho.Method):
        def scores(self, query):
            write("INSERT OR IGNORE INTO assignments VALUES ('x', 'brewer', 1704067200000, 0, 1)")
            return query.content + 1

    router, limits = Router.load(folder.path), Limits(per_question=3, daily_cap=1, needs_evidence=False)
    with router.assigning(folder.path, limits=limits, method=Meanwhile(), at=hour(10)) as assigned:
        write("DELETE FROM outbox")
    assert sorted(assigned["q5"].ids) == ["a", "vintner"]


def test_posts_that_the_service_received_are_not_applied_again_after_a_rebuild(folder):
    folder.send(*THREE)
    assert Router.load(folder.path).cached.unsaved_changes == 3
    folder.index(FIVE_THREADS)
    assert Router.load(folder.path).cached.unsaved_changes == 0 and folder.post("n2")


def test_limits_stored_under_a_name_do_not_stand_in_for_the_person_to_forget(folder):
    folder.update([answer("named", "q5", "77", 11, body="Perry is.", author_name="Pat Pear")])
    Assignments(Directory(folder.path).connect()).set_own_limits("Pat Pear", Preferences(1).as_json())
    askwho.forget(folder.path, "Pat Pear")
    assert not folder.holds("Perry is") and not folder.holds("Pat Pear")
