"""Documents from source to list: in the store, in the index, in evaluation and on the command line."""

import json
from datetime import UTC, datetime
from functools import cache

import pytest
from starlette.testclient import TestClient

import askwho
from askwho import InputError, Router
from askwho.cli import main
from askwho.index.build import build_index
from askwho.index.views.activity import EVER, LAST_MONTH
from askwho.retrieval.methods.registry import NAMES
from askwho.service.app import make_app
from askwho.service.config import Config

ROSTER = [
    {"id": "d1", "author": "ann", "title": "Sourdough starters", "body": "Feeding a levain"},
    {"id": "d1", "author": "bob", "title": "Sourdough starters", "body": "Feeding a levain"},
    {"id": "d2", "author": "bob", "title": "Bicycle brakes", "body": "Bleeding hydraulic callipers"},
    {
        "id": "d3",
        "author": "cat",
        "title": "Telescope mirrors",
        "body": "Collimating a xylographic reflector",
    },
]


def thread(number, day, title, answerer):
    asked = {"id": f"q{number}", "parent_id": None, "author": "asker", "title": title}
    answer = {"id": f"a{number}", "parent_id": f"q{number}", "author": answerer, "body": f"Check the {title}"}
    return [asked | {"created_at": f"{day} 10:00"}, answer | {"created_at": f"{day} 11:00"}]


FORUM = thread(1, "2024-01-01", "garden hose", "dan") + thread(2, "2024-01-02", "garden shed", "dan")


def first(router, text, method="bm25"):
    return router.ask(text, method=method).ids[0]


def held_documents(folder):
    return sorted(askwho.read(folder).side.documents.select("id", "author").rows())


def files_with(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text in path.read_bytes().lower()]


@pytest.fixture
def run(capsys):
    def command(*arguments, status=0):
        assert (main(list(map(str, arguments))) or 0) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if status else out

    return command


@pytest.fixture
def roster(tmp_path):
    path = tmp_path / "roster.jsonl"
    path.write_text("\n".join(map(json.dumps, ROSTER)))
    return path


@pytest.fixture
def folder(tmp_path):
    Router.fit(FORUM, documents=ROSTER).save(tmp_path / "index")
    return tmp_path / "index"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", NAMES)
def test_every_method_lists_the_authors_of_undated_documents(method):
    assert sorted(Router.fit(documents=ROSTER).ask("telescope", method=method).ids) == ["ann", "bob", "cat"]


@pytest.mark.parametrize("method", ["bm25", "tfidf", "qrec"])
@pytest.mark.parametrize("posts", [(), FORUM])
def test_documents_join_their_authors_profiles(method, posts):
    assert first(Router.fit(posts, documents=ROSTER), "telescope mirrors", method) == "cat"


@pytest.mark.parametrize("method", ["active", "recent"])
def test_documents_are_activity_only_for_people_without_answers(method):
    late = [{"id": f"n{n}", "author": "eve", "title": "notes", "created_at": "2025-06-01"} for n in range(5)]
    assert Router.fit(FORUM, documents=ROSTER + late).ask("", method=method).ids[:3] == ["dan", "eve", "bob"]


def test_a_dated_document_is_known_from_its_date_and_an_undated_one_always():
    dated = {"id": "n", "author": "eve", "title": "notes", "created_at": "2024-01-02"}
    posts = askwho.read(FORUM, documents=[*ROSTER, dated])
    index = build_index(posts, datetime(2024, 1, 2, tzinfo=UTC))
    assert index.history.people.take(index.person_of) == ["ann", "bob", "cat", "dan"]
    index.advance(len(index.history.event_log))
    month_later = datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    assert index.activity.document_counts(EVER, month_later).tolist() == [1, 2, 1, 0, 1]
    assert index.activity.document_counts(LAST_MONTH, month_later) == pytest.approx([0, 0, 0, 0, 0.5])
    assert not Router.fit(posts, until="2024-01-02").knows("eve")


@pytest.mark.parametrize(("written", "mrr"), [(None, 1), ("2024-02-15", 1), ("2024-03-02", 0)])
def test_evaluation_ranks_a_person_once_their_document_is_known(written, mrr):
    posts = FORUM + thread(3, "2024-03-01", "telescope mirrors", "cat")
    documents = [ROSTER[3] | {"created_at": written}]
    assert askwho.evaluate(posts, "bm25", cut="2024-02-01", documents=documents)["bm25"]["mrr"] == mrr


def test_evaluation_can_start_from_documents_alone():
    posts = thread(3, "2024-03-01", "telescope mirrors", "cat")
    assert askwho.evaluate(posts, "bm25", cut="2024-02-01", documents=ROSTER)["bm25"]["mrr"] == 1


def test_an_update_replaces_a_documents_text_and_authors_and_erases_the_old(folder):
    assert files_with(folder, b"xylograph")
    router = Router.load(folder)
    counts = router.update(documents=[*ROSTER[:3], {"id": "d3", "author": "eve", "title": "Violin strings"}])
    assert counts.documents == 1
    router.save(folder)
    for each in router, Router.load(folder):
        assert first(each, "violin") == "eve"
        assert "cat" not in each.ask("telescope", method="bm25").ids
    assert not files_with(folder, b"xylograph")
    router.update(documents=ROSTER)
    assert first(router, "telescope") == "cat"


def test_documents_do_not_rename_a_member():
    router = Router.fit([post | {"author_name": post["author"].upper()} for post in FORUM])
    router.update(documents=[{"id": "d", "author": "dan", "author_name": "root", "title": "notes"}])
    assert router.person("dan").name == "DAN"


def test_the_first_posts_of_an_index_of_documents_keep_their_ids():
    router = Router.fit(documents=ROSTER)
    router.update(askwho.read(thread(1, "2024-01-01", "garden hose", "cat"), site="forum"))
    assert first(router, "garden hose") == "cat"


def test_forget_removes_a_persons_documents_for_good(folder, roster, run):
    run("forget", folder, "cat")
    run("forget", folder, "ann")
    run("update", folder, "--documents", roster)
    assert held_documents(folder) == [("d1", "bob"), ("d2", "bob")]
    assert not files_with(folder, b"xylograph")


def test_index_is_the_whole_truth_about_documents(folder):
    late = {"id": "n", "author": "eve", "title": "notes", "created_at": "2025-06-01"}
    Router.fit(FORUM, documents=[*ROSTER, late]).save(folder)
    Router.fit(FORUM, documents=ROSTER[:1]).save(folder)
    assert held_documents(folder) == [("d1", "ann")]
    assert not files_with(folder, b"xylograph")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("posts", [(), FORUM])
def test_convert_writes_documents_that_read_gives_back(tmp_path, run, suffix, posts):
    Router.fit(posts, documents=ROSTER).save(tmp_path / "index")
    run("convert", tmp_path / "index", "--out", tmp_path / f"all.{suffix}")
    expected = askwho.read(documents=ROSTER).side.documents
    assert askwho.read(tmp_path / f"all.{suffix}").side.documents.equals(expected)
    assert askwho.read(documents=tmp_path / "index").side.documents.equals(expected)


def test_the_commands_work_on_undated_documents_alone(tmp_path, roster, run):
    folder, questions = tmp_path / "index", tmp_path / "questions.csv"
    assert run("index", "--documents", roster, "--out", folder) == f"{folder}: 3 documents by 3 people\n"
    assert "cat" in run("ask", folder, "telescope mirrors")
    assert "cat" in run("experts", folder, "telescope mirrors", "-k", 1)
    assert "telescope" in run("person", folder, "cat").lower()
    questions.write_text("id,title\nq,telescope mirrors\n")
    run("run", folder, questions, "--out", tmp_path / "run.csv", "--assign", 1, "--method", "bm25")
    assert "cat" in (tmp_path / "run.csv").read_text()
    assert "give a SOURCE, or --documents" in run("index", "--out", folder, status=2)


def test_the_service_works_on_undated_documents_alone(tmp_path):
    Router.fit(documents=ROSTER).save(tmp_path / "index")

    # SQLite wants the thread that opened it, which here is the client's.
    app = cache(lambda: make_app(Config(str(tmp_path / "index"), retraining=False)))

    async def lazily(scope, receive, send):
        await app()(scope, receive, send)

    with TestClient(lazily, "http://127.0.0.1:8000") as client:
        for post in thread(1, "2024-01-01", "garden hose", "dan"):
            assert client.post("/v1/posts", json=post).is_success
        assert "cat" in client.post("/v1/ask", json={"title": "telescope mirrors"}).text


def test_an_index_needs_somebody_to_ask():
    with pytest.raises(InputError, match="nobody to ask"):
        Router.fit(documents=[ROSTER[0] | {"created_at": "2024-01-01"}], until="2023-01-01")
