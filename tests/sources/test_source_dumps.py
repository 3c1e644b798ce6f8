from datetime import UTC, datetime
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import polars as pl
import py7zr
import pytest
from dump_files import pack, save
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from askwho.errors import InputError
from askwho.sources import read, write
from askwho.sources.files import archives, xml_file


def table(root, *rows):
    lines = "".join(f"  <row {row} />\n" for row in rows)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<{root}>\n{lines}</{root}>'


AT = 'CreationDate="2020-01-02T03:04:05.678"'
POSTS = table(
    "posts",
    f'Id="1" PostTypeId="1" AcceptedAnswerId="3" {AT} Title="Crème &amp; tea" OwnerUserId="7" '
    'Tags="&lt;c++&gt;&lt;tea&gt;" Body="&lt;p&gt;a &amp;lt; b&#xA;" LastEditDate="2021-01-01T00:00:00.000"',
    f'Id="2" PostTypeId="2" ParentId="1" {AT} OwnerDisplayName="gone" Body="x&#x1B;y&#xD83D;&#xDE00;&#233;"',
    f'Id="3" PostTypeId="2" ParentId="1" {AT} OwnerUserId="-1" Score="-2"',
    f'Id="4" PostTypeId="5" {AT} OwnerUserId="-1"',
    f'Id="5" PostTypeId="2" ParentId="99" {AT} OwnerUserId="7" DeletionDate="2020-02-01T00:00:00.000"',
    f'Id="6" PostTypeId="1" {AT} OwnerUserId="7" Tags="|c#|.net|"',
)
DUMP = {
    "Posts.xml": POSTS,
    "Users.xml": table(
        "users", 'Id="-1" DisplayName="Community"', f'Id="7" DisplayName="Ann" Reputation="5" {AT}'
    ),
    "Votes.xml": table(
        "votes", *(f'PostId="1" VoteTypeId="{n}" CreationDate="2020-01-03"' for n in (2, 2, 3, 99))
    ),
    "Comments.xml": table("comments", f'Id="1" PostId="2" Text="=thanks" UserId="7" {AT}'),
}


def assert_same(posts, expected):
    assert_frame_equal(posts, expected)
    for name, side_table in vars(expected.side).items():
        assert_frame_equal(getattr(posts.side, name), side_table)


@pytest.fixture
def dump(tmp_path):
    return save(tmp_path / "tea.stackexchange.com", DUMP)


def test_what_a_dump_becomes(dump):
    posts = read(dump)
    assert posts.select("id", "parent_id", "author", "author_name", "accepted", "tags").rows() == [
        ("1", None, "7", "Ann", None, ["c++", "tea"]),
        ("2", "1", None, "gone", False, None),
        ("3", "1", None, None, True, None),
        ("5", "99", "7", "Ann", None, None),
        ("6", None, "7", "Ann", None, ["c#", ".net"]),
    ]
    assert posts["body"].head(2).to_list() == ["<p>a &lt; b\n", "x y😀é"]
    assert posts["created_at"][0] == datetime(2020, 1, 2, 3, 4, 5, 678_000, UTC)
    assert (posts["updated_at"][0].year, posts["deleted_at"][3].month) == (2021, 2)
    assert posts["url"][1] == "https://tea.stackexchange.com/a/2"
    assert posts.side.people.select("id", "reputation").rows() == [("7", 5)]
    assert posts.side.votes["kind"].to_list() == ["up", "up", "down", "other"]
    assert posts.side.comments.select("post_id", "author", "body").rows() == [("2", "7", "=thanks")]
    assert [tally.first_place for tally in posts.summary.skipped.values()] == [
        f"{dump / 'Posts.xml'}, line 6"
    ]


def test_archive_folder_and_file_agree(dump, tmp_path):
    assert_same(read(dump / "Posts.xml"), read(dump))
    nested = {f"tea/{name.lower()}": text for name, text in DUMP.items()}
    assert_same(read(pack(tmp_path / "tea.stackexchange.com.7z", nested)), read(dump))
    for name, text in DUMP.items():
        pack(tmp_path / f"tea.stackexchange.com-{name.removesuffix('.xml')}.7z", {name: text})
    assert_same(read(tmp_path / "tea.stackexchange.com-Posts.7z"), read(dump))


def test_overlapping_dumps_hold_no_doubles(dump, tmp_path):
    assert_same(read(dump, dump, pack(tmp_path / "tea.stackexchange.com.7z", DUMP)), read(dump))


def test_two_sites_keep_their_posts_and_survive_a_round_trip(dump, tmp_path):
    both = read(dump, save(tmp_path / "superuser.com", DUMP))
    assert both.height == 2 * read(dump).height
    assert both.side.people["id"].to_list() == ["tea.stackexchange.com:7", "superuser.com:7"]
    write(both, tmp_path / "both.csv")
    assert_same(read(tmp_path / "both.csv"), both)
    again = read(tmp_path / "both.csv", dump)
    assert (sorted(again["id"]), again.summary.counts) == (sorted(both["id"]), both.summary.counts)


@pytest.mark.parametrize("extension", [".parquet", ".csv", ".jsonl"])
def test_side_tables_follow_their_posts(dump, tmp_path, extension):
    posts, path = read(dump), tmp_path / "out" / f"posts{extension}"
    write(posts.filter(pl.col("id") != "0")[:10], path)
    assert_same(read(path), posts)
    assert_same(read(list(path.parent.iterdir())), posts)
    write(pl.DataFrame(posts), path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("chunk_size", [300, xml_file.CHUNK_SIZE])
@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + POSTS.replace("\n", "\r\n"),
        POSTS.replace("utf-8", "utf-16").encode("utf-16"),
        POSTS.replace("\n", ""),
        POSTS.replace('"', "'"),
        POSTS.replace('" ', '"\n    '),
        POSTS.replace(" />", "></row>"),
        POSTS.replace('  <row Id="6"', '<!-- <row Id="9" PostTypeId="1" /> -->\n<row Id="6"'),
        POSTS.replace("&#x1B;", "\x1b"),
        POSTS.replace("utf-8", "windows-1252").encode("cp1252"),
        POSTS.encode("utf-16"),
        POSTS.replace("utf-8", "utf-16").encode("utf-16-le"),
        POSTS.replace('Id="3" PostTypeId', 'ID="3" posttypeid'),
    ],
    ids=[
        "windows",
        "utf-16",
        "one-line",
        "apostrophes",
        "wrapped",
        "end-tags",
        "comment",
        "raw-control",
        "declared-encoding",
        "byte-order-mark-wins",
        "no-byte-order-mark",
        "letter-case",
    ],
)
def test_a_reformatted_file_gives_the_same_posts(dump, saved, chunk_size, monkeypatch):
    expected = read(dump)
    monkeypatch.setattr(xml_file, "CHUNK_SIZE", chunk_size)
    assert_frame_equal(read(save(dump, {"Posts.xml": saved})), expected)


values = st.lists(st.sampled_from([*"a é😀<>&\"'\n\r\t=", "&lt;", "&#xA;", "<row ", "/>"]), max_size=8).map(
    "".join
)


@given(st.lists(st.dictionaries(st.sampled_from(["A", "B", "Unused"]), values, min_size=1), min_size=1))
def test_rows_agree_with_element_tree(tmp_path_factory, rows):
    references = {'"': "&quot;", "\n": "&#xA;", "\r": "&#13;", "\t": "&#x9;"}
    text = table("t", *(" ".join(f'{k}="{escape(v, references)}"' for k, v in row.items()) for row in rows))
    path = save(tmp_path_factory.getbasetemp(), {"rows.xml": text}) / "rows.xml"
    expected = [
        (row.get("A"), row.get("B"), line) for line, row in enumerate(ElementTree.parse(path).getroot(), 3)
    ]
    assert pl.concat(xml_file.read_batches(path, "rows.xml", {"a": "a", "b": "b"})).rows() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (POSTS.removesuffix("</posts>"), "line 9: broken or cut-off XML"),
        (POSTS.replace("&amp; tea", "&nbsp;"), "line 3: .*undefined entity"),
        (POSTS.replace("<posts>", '<!DOCTYPE posts [<!ENTITY a "b">]>\n<posts>'), "line 2: has a DOCTYPE"),
        (POSTS.replace('Score="-2"', 'Score="-2" Score="1"'), "line 5: .*duplicate attribute"),
        (POSTS.replace('Score="-2"', 'Score="low"'), "line 5: score 'low'"),
        (POSTS.encode("latin-1"), "cannot be read as utf-8"),
        (POSTS.replace("utf-8", "runes"), "cannot be read as runes"),
        (DUMP["Users.xml"], "no PostTypeId"),
        ("<html><body/></html>", "line 1: <body> where only <row"),
    ],
    ids=range(9),
)
def test_bad_xml_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"Posts.xml.*{message}"):
        read(save(tmp_path, {"Posts.xml": content}))


def test_a_giant_row_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_file, "CHUNK_SIZE", 1000)
    monkeypatch.setattr(xml_file, "MAX_ROW_SIZE", 4000)
    with pytest.raises(InputError, match="line 3: a row of over 4,000"):
        read(save(tmp_path, {"Posts.xml": POSTS.replace("Crème", "word " * 5000)}))


def test_a_dump_without_rows_is_empty(tmp_path):
    assert read(save(tmp_path, {"Posts.xml": table("posts"), "Users.xml": "<users />"})).is_empty()


def test_bad_archives_are_named(tmp_path, monkeypatch):
    whole = pack(tmp_path / "whole.7z", DUMP).read_bytes()
    save(tmp_path, {"cut.7z": whole[: len(whole) // 2], "spoilt.7z": whole[:60] + bytes(50) + whole[110:]})
    pack(tmp_path / "users.7z", {"Users.xml": DUMP["Users.xml"]})
    pack(tmp_path / "bomb.7z", {"Posts.xml": " " * 200_000})
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_SIZE", 100_000)
    for name, message in {
        "cut": "cannot be unpacked",
        "spoilt": "cannot be unpacked",
        "users": "holds people, not posts",
        "bomb": "unpacks to over 200 times",
    }.items():
        with pytest.raises(InputError, match=f"{name}.7z.*: {message}"):
            read(tmp_path / f"{name}.7z")


def test_an_entry_cannot_choose_where_it_is_written(tmp_path, monkeypatch):
    scratch = save(tmp_path / "scratch", {})
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with py7zr.SevenZipFile(tmp_path / "up.7z", "w") as archive:
        archive.writestr(POSTS, "Posts.xml")
        archive.header.files_info.files[0]["filename"] = "../Posts.xml"
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(tmp_path / "up.7z")
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "questions", "answers"),
    [
        ("beer.stackexchange.com.7z", 1029, 2277),
        ("cardano", 1042, 1496),
        ("economics-2012", 411, 525),
        ("datascience.meta-2024", 257, 341),
        ("startups.meta-with-deleted", 132, 218),
        ("arabic", 122, 208),
        ("data-explorer.csv", 41, 59),
        ("opendata-resaved.csv", 3733, 4803),
        ("../csv/vendor-forum.csv", 103, 383),
    ],
)
def test_real_dumps(shared_data, name, questions, answers):
    counts = read(shared_data / "formats" / "stackexchange" / name).summary.counts
    assert (counts["questions"], counts["answers"]) == (questions, answers)


def test_every_row_comes_once_with_its_line_however_the_batches_fall(tmp_path, monkeypatch):
    rows = "".join(f'<row Id="{number}" Unused="x" />\n' for number in range(500))
    (path := tmp_path / "Posts.xml").write_text(f"<posts>\n{rows}</posts>")
    monkeypatch.setattr(xml_file, "CHUNK_SIZE", 100)
    batches = list(xml_file.read_batches(path, "Posts.xml", {"Id": "id"}))
    assert len(batches) > 5
    assert [row for batch in batches for row in batch.rows()] == [(str(n), n + 2) for n in range(500)]
