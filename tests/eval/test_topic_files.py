import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.eval.trec.topics import is_topic_file, read_topics, write_topics

CLASSIC = """
<top>
<head> Practice topics
<num> Number:  051
<dom> Domain: Gardening
<title> Topic:  Slugs &
   snails

<desc> Description:
Keeping slugs off lettuce, by law&regulation or otherwise.

<narr> Narrative:
Pellets do not count.
<fac> Factor(s):
<time> Time: current
</fac>
</top>
<TOP><NUM>MB02</NUM><TITLE>moss</TITLE></TOP>
"""

pieces = st.sampled_from(["<top>", "</top>", "<desc>", "&amp;", "&", "%20", " ", "Topic:", "007", "é", "\r"])
texts = st.lists(pieces | st.text("ab<>#;"), min_size=1).map("".join).map(str.strip).filter(bool)


@given(texts, texts, texts, st.lists(texts, min_size=1), texts)
def test_awkward_text_comes_back(tmp_path_factory, question, title, body, tags, asker):
    path = tmp_path_factory.getbasetemp() / "awkward.txt"
    row = {"id": question, "title": title, "body": f"{body}\n\n{body}", "tags": tags, "author": asker}
    write_topics(path, pl.DataFrame([row]))
    assert read_topics(path).to_dicts() == [{**row, "created_at": None}]


def test_questions_come_back_with_their_times(tmp_path, simulated_posts):
    questions = simulated_posts.filter(pl.col("parent_id").is_null())
    write_topics(tmp_path / "topics.txt", questions)
    assert is_topic_file(tmp_path / "topics.txt")
    expected = questions.select("id", "title", "body", "tags", "author", "created_at")
    assert read_topics(tmp_path / "topics.txt").equals(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            CLASSIC,
            [
                (
                    "51",
                    "Slugs & snails",
                    "Keeping slugs off lettuce, by law&regulation or otherwise.\n\nPellets do not count.",
                ),
                ("MB02", "moss", None),
            ],
        ),
        ("\ufeffqid\tquery\r\n\r\n07\tflat stout\r\n", [("07", "flat stout", None)]),
        ('"1"\t"a ""b"""\n2\t"c d" e', [("1", 'a "b"', None), ("2", '"c d" e', None)]),
        ("1\twhat is <top>?\t\n", [("1", "what is <top>?", None)]),
    ],
)
def test_other_peoples_topics(tmp_path, text, expected):
    (tmp_path / "topics").write_bytes(text.encode())
    assert is_topic_file(tmp_path / "topics")
    assert read_topics(tmp_path / "topics").select("id", "title", "body").rows() == expected


def test_sources_of_posts_are_not_topic_files(tmp_path, simulated_posts):
    posts = simulated_posts.head(5).drop("tags").with_columns(body=pl.lit("x\n<top>"))
    posts.write_parquet(tmp_path / "posts.parquet")
    posts.write_ndjson(tmp_path / "posts.jsonl")
    posts.write_csv(tmp_path / "posts.csv")
    posts.write_csv(tmp_path / "posts.tsv", separator="\t")
    (tmp_path / "Posts.xml").write_text('<?xml version="1.0"?>\n<posts>\n<row Id="1" />\n</posts>')
    assert not any(is_topic_file(path) for path in [tmp_path, tmp_path / "absent", *tmp_path.iterdir()])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no topics"),
        ("1\tone\n2 two", "line 2: not a topic"),
        ("1\tone\n1\tagain", "line 2: topic '1' appears twice"),
        ("<top>\n<num> 1\n</top>\n<top>\n<title> x\n</top>", "line 4: this topic has no id"),
        ("<top><num> 1 <title> cut sh", "cut short"),
        ("<top><num> 1 <num> 2 </top>", "two <num>"),
        ("<top><num> 1 <asked> 1/2/2020 </top>", "<asked> is '1/2/2020'"),
    ],
)
def test_bad_topics_name_the_place(tmp_path, text, message):
    (tmp_path / "topics").write_text(text)
    with pytest.raises(InputError, match=message):
        read_topics(tmp_path / "topics")
