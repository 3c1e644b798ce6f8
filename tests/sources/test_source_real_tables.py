"""Faults that real exports show: placeholders, second id columns, misleading names and respelled dates."""

import bz2
import gzip
import json
import lzma
import zipfile
from datetime import UTC, datetime

import pytest

from askwho.errors import InputError
from askwho.eval.trec.io import read_qrels, read_run
from askwho.eval.trec.topics import is_topic_file, read_topics
from askwho.sources import read

HEADER = "id,parent_id,author,created_at"
TABLE = f"{HEADER}\n1,,ann,2024-03-01\n2,1,bo,2024-03-02\n".encode()
DUMP = "Id,PostTypeId,ParentId,OwnerUserId,CreationDate,ClosedDate\n"


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def links(posts):
    return posts.select("id", "parent_id").rows()


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("name", ["[deleted]", "Deleted User", "ANONYMOUS", "(unknown)", "deleted_user_1f3a"])
def test_a_placeholder_is_no_author(save, name):
    posts = read(save("p.csv", f"{HEADER}\n1,,Guesty,2024-03-01\n2,1,{name},2024-03-02\n"))
    assert posts["author"].to_list() == ["Guesty", None]


def test_a_member_may_be_called_anonymous(save):
    rows = "1,,57,2024-03-01,Anonymous\n2,1,0,2024-03-02,Guest\n3,1,58,2024-03-03,Deleted User\n"
    assert read(save("p.csv", f"{HEADER},author_name\n{rows}"))["author"].to_list() == ["57", None, None]


def test_github_apps_that_gh_does_not_mark_are_no_authors(save):
    url, time = "https://github.com/a/b/issues/4", "2024-03-01T00:00:00Z"
    comments = [
        {"url": f"{url}#issuecomment-{n}", "author": {"login": login}, "body": "b", "createdAt": time}
        for n, login in enumerate(["stale", "dosubot", "app/triage", "talbot"], 1)
    ]
    issue = {"number": 4, "url": url, "title": "T", "author": {"login": "ann"}, "createdAt": time}
    posts = read(save("i.json", json.dumps([issue | {"comments": comments}])))
    assert posts["author"].to_list() == ["ann", None, None, None, "talbot"]


def test_reddit_comments_answer_their_submission(save):
    post = {"id": "x1", "author": "ann", "created_utc": 1709251200, "title": "T", "selftext": "Why?"}
    comment = {"id": "y2", "parent_id": "t1_gone", "link_id": "t3_x1", "author": "bo", "body": "[removed]"}
    posts = read(
        save("RS.jsonl", lines(post)), save("RC.jsonl", lines(comment | {"created_utc": 1709251300}))
    )
    assert posts.select("id", "parent_id", "body").rows() == [("x1", None, "Why?"), ("y2", "x1", None)]


@pytest.mark.parametrize(
    ("columns", "question", "reply", "first"),
    [
        ("comment_id,post_id,parent_id", "c1,p,", "c2,p,c1", "c1"),
        ("comment_id,post_id,parent_id", ",p,", "c2,p,", "p"),
        ("comment_id,post_id", ",p", "c2,p", "p"),
        ("message_id,post_id", "c1,p", "c2,p", "p"),
    ],
)
def test_the_id_is_the_column_that_tells_rows_apart(save, columns, question, reply, first):
    text = f"{columns},author,date\n{question},ann,2024-03-01\n{reply},bo,2024-03-02\n"
    assert links(read(save("forum.csv", text))) == [(first, None), ("c2", first)]


def test_top_level_comments_answer_their_post(save):
    posts = save("posts.csv", "post_id,author,date,title\np,ann,2024-03-01,T\n")
    rows = "c1,p,,bo,2024-03-02\nc2,p,c1,cy,2024-03-03\n"
    comments = save("comments.csv", f"comment_id,post_id,parent_id,author,date\n{rows}")
    assert links(read(posts, comments)) == [("p", None), ("c1", "p"), ("c2", "p")]


def test_an_id_column_that_would_lose_many_posts_is_refused(save):
    with pytest.raises(InputError, match=r"line 3: id '1'.*3 of 4 rows.*--column id=NAME"):
        read(save("p.csv", HEADER + "".join(f"\n1,,u{day},2024-03-0{day}" for day in range(1, 5))))
    assert len(read(save("copies.csv", HEADER + "\n1,,ann,2024-03-01" * 4))) == 1


def test_one_column_fills_two_roles(save):
    path = save("p.csv", "at,root,author\n1709251200.000100,,ann\n1709251260.000200,1709251200.000100,bo\n")
    posts = read(path, columns={"id": "at", "created_at": "at", "parent_id": "root", "author_name": "author"})
    assert posts.select("id", "parent_id", "author", "author_name", "created_at").row(1) == (
        *("1709251260.000200", "1709251200.000100", "bo", "bo"),
        datetime(2024, 3, 1, 0, 1, tzinfo=UTC),
    )


def test_jira_dates_begin_with_the_day(save):
    posts = read(save("p.csv", f"{HEADER}\n1,,ann,03/Feb/24 12:05 AM\n2,1,bo,25/Feb/24 1:05 PM\n"))
    assert posts["created_at"].dt.strftime("%F %R").to_list() == ["2024-02-03 00:05", "2024-02-25 13:05"]


@pytest.mark.parametrize(("created", "closed"), [("2024-05-01", "2024-06-03"), ("2024-03-01", "2024-03-06")])
def test_an_ambiguous_closing_date_follows_its_post(save, created, closed):
    posts = read(save("Posts.csv", f"{DUMP}1,1,,7,{created},3/06/2024 9:15\n"))
    assert f"{posts['closed_at'][0]:%F}" == closed
    assert "closed_at dates that could be day-first" in str(posts.summary)


def test_a_dump_as_csv_loses_only_its_other_tables_and_its_watermark(save, tmp_path):
    rows = "1,1,,7,2024-03-01,\n1000000001,1,,-1,2025-06-01,\n1000000010,2,,-1,2025-06-01,\n"
    save("Posts.csv", DUMP + rows)
    save("Badges.csv", "Id,UserId,Name,Date\n5,7,Teacher,2024-03-01\n")
    save("PostHistory.csv", "Id,PostId,UserId,CreationDate,Text\n6,1,7,2024-03-01,x\n")
    for posts in read(tmp_path), read(*tmp_path.iterdir()):
        assert links(posts) == [("1", None)]
        assert posts.summary.skipped["fabricated posts that watermark the dump"].count == 2


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_told_from_the_bytes(save, pack, suffix):
    assert len(read(save(f"p.csv{suffix}", pack(TABLE)))) == 2
    assert read_run(save(f"run{suffix}", pack(b"q Q0 bo 1 2 t\r\n"))).rows() == [("q", "bo", 2.0)]
    assert read_qrels(save(f"qrels{suffix}", pack(b"q 0 bo 1\n"))).rows() == [("q", "bo", 1)]
    topics = save(f"topics{suffix}", pack(b"q\tflat tyre\n"))
    assert is_topic_file(topics)
    assert read_topics(topics)["title"].to_list() == ["flat tyre"]


def test_a_zip_without_a_suffix_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "download", "w") as archive:
        archive.writestr("p.csv", TABLE)
    assert len(read(tmp_path / "download")) == 2


def test_unreadable_files_are_refused_by_cause(save):
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_run(save("run", gzip.compress(b"q Q0 bo 1 2 t\n")[:-9]))
    with pytest.raises(InputError, match="Zstandard"):
        read(save("RC.zst", b"\x28\xb5\x2f\xfd...."))
    with pytest.raises(InputError, match="the file is empty"):
        read(save("p.jsonl", "\n"))


@pytest.mark.parametrize("page", ["a.json", "z.json"])
def test_a_page_of_a_private_topic_is_private(save, tmp_path, page):
    def topic(id, number, **fields):
        post = {"id": id * 10 + number, "topic_id": id, "post_number": number, "created_at": "2024-03-01"}
        return {"post_stream": {"posts": [post | {"cooked": "x"}]}, "id": id, **fields}

    save("m.json", lines(topic(5, 1, archetype="private_message"), topic(6, 1, title="Open")))
    save(page, lines(topic(5, 2), topic(6, 1)))
    assert read(tmp_path).select("id", "title").rows() == [("t6", "Open")]


def test_a_github_export_without_titles_is_not_taken_for_a_table(save):
    issue = {"number": 4, "url": "https://github.com/a/b/issues/4", "author": {"login": "ann"}}
    with pytest.raises(InputError, match="no field 'title'"):
        read(save("i.json", lines(issue | {"createdAt": "2024-03-01"})))
