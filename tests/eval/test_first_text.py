import logging
from datetime import UTC, datetime
from xml.etree import ElementTree

import polars as pl
import pytest
from dump_files import pack, save

from askwho.errors import InputError
from askwho.eval.experiment import Experiment
from askwho.eval.first_text import as_first_asked
from askwho.sources import read

CUT = datetime(2020, 1, 2, tzinfo=UTC)
LAST = ("Last", "<p>last</p>", ["new"])
FIRST = ("First", '<p>a <a href="http://x.org">b</a> &amp; c</p>', ["c++", "old"])


def xml(rows):
    root = ElementTree.Element("table")
    for row in rows:
        ElementTree.SubElement(root, "row", {name: str(value) for name, value in row.items()})
    return ElementTree.tostring(root)


def files(tags="<c++><old>", title="First", hour=0):
    """Question 1 is before the cut, 2 is edited throughout, 3 never, and 4 has lost its initial rows."""
    text = {"Title": "Last", "Body": "<p>last</p>", "Tags": "<new>", "OwnerUserId": 7, "PostTypeId": 1}
    posts = [{"Id": n, "CreationDate": f"2020-01-0{n}T0{hour}:00:00.000", **text} for n in (1, 2, 3, 4)]
    initial = {1: title, 2: "a [b](http://x.org) & c", 3: tags}
    edits = {4: "Last", 8: "last", 6: "<new>"}
    history = [
        {"PostId": post, "PostHistoryTypeId": kind, "Text": value}
        for post, rows in {1: initial | edits, 2: edits | initial, 3: initial, 4: edits}.items()
        for kind, value in rows.items()
    ]
    return {"Posts.xml": xml(posts), "PostHistory.xml": xml(history)}


def texts(posts):
    return posts.select("title", pl.col("body").str.strip_chars(), "tags").rows()


@pytest.mark.parametrize("tags", ["<c++><old>", "|c++|old|"])
@pytest.mark.parametrize("source", ["dump", "dump/Posts.xml", "dump/*.xml", "all.7z", "site-Posts.7z"])
def test_only_edited_questions_from_the_cut_on_change(tmp_path, monkeypatch, caplog, source, tags):
    save(tmp_path / "dump", files(tags))
    pack(tmp_path / "all.7z", files(tags))
    for name, content in files(tags).items():
        pack(tmp_path / f"site-{name.removesuffix('.xml')}.7z", {name: content})
    monkeypatch.chdir(tmp_path)
    posts = read(source)
    monkeypatch.chdir(tmp_path.parent)
    with caplog.at_level(logging.INFO, "askwho"):
        first = as_first_asked(posts, CUT)
    assert texts(first) == [LAST, FIRST, LAST, LAST]
    assert texts(posts) == [LAST] * 4
    assert first.side is posts.side
    assert first.is_checked()
    assert "1 of 3 questions" in caplog.text


def test_each_site_has_its_own_history(tmp_path):
    save(tmp_path / "tea.stackexchange.com", files(title="Tea"))
    save(tmp_path / "ale.stackexchange.com", files(title="Ale", hour=1))
    first = as_first_asked(read(tmp_path), CUT).filter(pl.col("title") != "Last")
    assert first.select("id", "title").rows() == [
        ("tea.stackexchange.com:2", "Tea"),
        ("ale.stackexchange.com:2", "Ale"),
    ]


def test_text_that_the_caller_changed_is_kept(tmp_path):
    posts = read(save(tmp_path / "dump", files())).tail(3).with_columns(body=pl.lit("mine"))
    assert texts(as_first_asked(read(posts), CUT))[0] == ("First", "mine", ["c++", "old"])


def test_a_source_without_a_history_is_unchanged(tmp_path, caplog):
    bare = read(save(tmp_path / "bare", {"Posts.xml": files()["Posts.xml"]}))
    gone = read(pack(tmp_path / "gone.7z", files()))
    (tmp_path / "gone.7z").unlink()
    for posts in (bare, read(pl.DataFrame(bare)), gone):
        assert as_first_asked(posts, CUT) is posts
    assert "gone.7z is no longer there" in caplog.text


def test_an_empty_history_changes_nothing(tmp_path):
    posts = read(save(tmp_path / "dump", files() | {"PostHistory.xml": xml([])}))
    assert texts(as_first_asked(posts, CUT)) == [LAST] * 4


def test_a_broken_history_stops_evaluation_but_not_reading(tmp_path):
    posts = read(save(tmp_path / "dump", files() | {"PostHistory.xml": b"<posthistory><row"}))
    with pytest.raises(InputError, match=r"PostHistory\.xml, line 1"):
        as_first_asked(posts, CUT)


@pytest.mark.parametrize(("last_edit", "expected", "best"), [(False, FIRST, "old"), (True, LAST, "new")])
def test_the_topics_and_the_ranking_use_the_same_text(tmp_path, last_edit, expected, best):
    def post(id, parent, author, day, **text):
        return {"id": id, "parent_id": parent, "author": author, "created_at": f"{day}T12:00:00Z", **text}

    more = [post("a", "2", "old", "2020-01-03")]
    for word in ("old", "new"):
        more.append(post(word, None, "7", "2019-01-01", title=word, tags=[word]))
        more.append(post(f"a-{word}", word, word, "2019-01-02"))
    posts = read(save(tmp_path / "dump", files()), more)
    experiment = Experiment(posts, "tfidf", cut=CUT, last_edit=last_edit)
    assert texts(experiment.tests.questions) == [expected]
    assert experiment.run()["tfidf"]["mrr"] == (1 if best == "old" else 0.5)
