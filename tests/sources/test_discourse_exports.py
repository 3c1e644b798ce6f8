import csv
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.sources import read
from askwho.sources.formats.discourse.posts import post_row
from askwho.sources.formats.quotes import without_elements


def post(number, **changes):
    return {
        "id": 100 + number,
        "topic_id": 7,
        "post_number": number,
        "post_type": 1,
        "user_id": number,
        "username": f"member{number}",
        "avatar_template": "/user_avatar/forum.example.org/member/{size}/1.png",
        "created_at": f"2024-01-0{number}T10:00:00.000Z",
        "updated_at": f"2024-01-0{number}T10:00:00.000Z",
        "cooked": "<p>Words</p>",
        "actions_summary": [],
    } | changes


def topic(*posts, **changes):
    stream = {"posts": posts, "stream": [each["id"] for each in posts]}
    return {"post_stream": stream, "id": 7, "title": "A title", "category_id": 3} | changes


def saved(folder, *documents):
    for number, document in enumerate(documents):
        (folder / f"{number}.json").write_text(json.dumps(document))
    return folder


def test_a_topic_gives_its_solution_likes_and_tags(tmp_path):
    solution = post(2, accepted_answer=True, actions_summary=[{"id": "2", "count": "4"}])
    whole = topic(post(1), solution, post(3, post_type=4), post(4, user_id=-2), tags=["a", {"name": "b"}])
    posts = read(saved(tmp_path, whole, topic(post(5) | {"topic_id": 999}, archetype="private_message")))
    assert posts.select("id", "parent_id", "author", "score", "accepted").rows() == [
        ("t7", None, "1", 0, None),
        ("p102", "t7", "2", 4, True),
        ("p104", "t7", None, 0, None),
    ]
    assert posts["tags"][0].to_list() == ["a", "b", "category-3"]
    assert posts["url"][1] == "https://forum.example.org/t/7/2"
    assert [tally.count for tally in posts.summary.skipped.values()] == [1, 1]


@pytest.mark.parametrize(
    "wrap", [lambda each: each, lambda each: {"post": each}, lambda each: {"latest_posts": [each]}]
)
def test_single_posts_read_as_their_topic_does(tmp_path, wrap):
    expected = read(saved(tmp_path, topic(post(1), post(2))))
    singles = [wrap(post(number, topic_title="A title", category_id=3)) for number in (1, 2)]
    assert read(saved(tmp_path, *singles)).equals(expected)


def test_a_topic_saved_without_its_later_pages_is_pointed_out(tmp_path):
    first_page = topic(post(1))
    first_page["post_stream"]["stream"].append(102)
    assert "print=true" in str(read(saved(tmp_path, first_page)).summary)
    assert not read(saved(tmp_path, first_page, post(2))).summary.noted


def test_a_post_without_its_fields_is_refused_with_its_place(tmp_path):
    with pytest.raises(InputError, match=r"0\.json, line 1, post 101: not a Discourse post"):
        read(saved(tmp_path, topic(post(1, topic_id=None))))


def test_quotes_previews_and_captions_are_left_out():
    cooked = (
        '<aside class="quote"><aside class="quote">inner</aside>outer</aside>own'
        '<aside class="onebox">preview</aside><div class="meta">a.png 4 KB</div>'
    )
    assert post_row(post(1, cooked=cooked), {})["body"] == "own"


@given(st.lists(st.sampled_from(["<aside>", "</aside>", "word "])))
def test_words_around_any_asides_survive(pieces):
    kept = without_elements("first " + "".join(pieces) + " last", "aside")
    assert kept.startswith("first")
    assert kept.endswith("last")
    assert not re.fullmatch(r"[^<]*<aside>[^<]*</aside>.*", kept)


def test_the_documented_queries_give_columns_that_are_read(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "exporting.md").read_text()
    time = "2024-01-31 10:00:00 UTC"
    cells = {"id": "t7", "post_id": "t7", "parent_id": "", "accepted": "false", "tags": "a|category-3"}
    for name, query in zip(
        ["forum.csv", "forum.holds.csv", "forum.votes.csv"],
        re.findall(r"(?s)```sql(.*?)```", manual),
        strict=True,
    ):
        header = re.findall(r" AS (\w+)", query)
        row = [cells.get(column, time if column.endswith("_at") else "1") for column in header]
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([header, row])
        if name == "forum.csv":
            filled = set(header) - {"parent_id", "next_after"}
    posts = read(tmp_path / "forum.csv")
    assert {column.name for column in posts if not column.has_nulls()} == filled
    assert posts["tags"][0].to_list() == ["a", "category-3"]
    assert posts.side.votes["post_id"].to_list() == posts.side.holds["id"].to_list() == ["t7"]
    assert {"url", "closed_at"} <= filled and "OFFSET" not in manual


def test_the_real_one_post_a_file_archive(shared_data):
    posts = read(shared_data / "formats/discourse/one-post-a-file")
    assert posts.summary.counts == {"questions": 9, "answers": 3}


def test_a_category_is_named_by_the_list_of_categories(tmp_path):
    child = {"id": 3, "slug": "support"}
    listing = {"category_list": {"categories": [{"id": 1, "slug": "all", "subcategory_list": [child]}]}}
    (tmp_path / "categories.json").write_text(json.dumps(listing))
    (tmp_path / "1.json").write_text(json.dumps(post(1, topic_title="A title", category_id=3)))
    assert read(tmp_path)["tags"][0].to_list() == ["category-3", "category:support"]
