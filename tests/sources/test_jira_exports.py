import json
from datetime import UTC, datetime

import pytest

from askwho.errors import InputError
from askwho.sources import read
from askwho.sources.formats.jira.text import plain_text

TIME = "2024-03-01T10:00:00.000+0100"


def node(kind, *content):
    return {"type": kind, "content": [{"type": "text", "text": c} if type(c) is str else c for c in content]}


def test_a_search_page_is_read_without_what_is_restricted(tmp_path):
    def comment(number, **more):
        return {"id": number, "created": TIME, "author": {"accountId": "b2"}, "body": "Words"} | more

    mention = {"type": "mention", "attrs": {"text": "@Asker"}}
    body = node("doc", node("blockquote", node("paragraph", "old")), node("paragraph", mention, " retry"))
    comments = [
        comment(1, body=body),
        comment(2, visibility={"type": "role", "value": "Staff"}),
        comment(3, jsdPublic=False),
        comment(4.0, author={"accountId": "c3", "accountType": "app"}),
    ]
    fields = {
        "summary": "Build fails",
        "created": TIME,
        "resolutiondate": TIME,
        "reporter": {"accountId": "a1", "displayName": "Asker"},
        "components": [{"name": "api"}],
        "labels": ["linux"],
        "comment": {"comments": comments, "total": 9},
    }
    issues = [
        {"key": "OPS-1", "self": "https://example.org/jira/rest/api/3/issue/1", "fields": fields},
        {"key": "OPS-2", "fields": fields | {"security": {"name": "Staff"}}},
    ]
    (tmp_path / "page.json").write_text(json.dumps({"issues": issues, "isLast": True}))
    posts = read(tmp_path / "page.json")
    assert posts.select("id", "author", "body").rows() == [
        ("OPS-1", "a1", None),
        ("OPS-1.1", "b2", "@Asker retry"),
        ("OPS-1.4", None, "Words"),
    ]
    assert posts.select("tags", "url", "closed_at").row(0) == (
        ["api", "linux"],
        "https://example.org/jira/browse/OPS-1",
        datetime(2024, 3, 1, 9, tzinfo=UTC),
    )
    assert any("comments missing" in note for note in posts.summary.noted)


@pytest.mark.parametrize("separator", ",;")
def test_csv_gives_every_repeated_column(tmp_path, separator):
    header = (
        "Summary,Issue key,Reporter,Reporter Id,Assignee,Assignee Id,Created,Labels,Labels,Comment,Comment"
    )
    comments = ["2024-03-01 11:00;b2;Retry; then\nwait", "2024-03-01 12:00;a1;It works"]
    row = ["Build fails", "OPS-1", "Asker", "a1", "Helper", "b2", "2024-03-01 10:00", "ci", "linux"]
    lines = [separator.join(f'"{cell}"' for cell in cells) for cells in (header.split(","), row + comments)]
    (tmp_path / "Jira.csv").write_text("\n".join([f"sep={separator}", *lines]))
    posts = read(tmp_path / "Jira.csv")
    assert posts.select("parent_id", "author_name", "body").rows() == [
        (None, "Asker", None),
        ("OPS-1", "Helper", "Retry; then\nwait"),
        ("OPS-1", "Asker", "It works"),
    ]
    assert posts["tags"][0].to_list() == ["ci", "linux"]


def test_csv_without_dates_says_how_to_export(tmp_path):
    (tmp_path / "Jira.csv").write_text("Issue key,Summary\nOPS-1,Build fails\n")
    with pytest.raises(InputError, match=r"line 2.*all fields"):
        read(tmp_path / "Jira.csv")


def test_wiki_markup_becomes_plain_text():
    text = "{quote}old{quote}[~asker] see [this|https://example.org]{code:js}a[~b]{code}"
    assert plain_text(text, keep_quotes=False) == "@asker see this (https://example.org)\n```\na[~b]\n```"


def leaf(kind, **attributes):
    return {"type": kind, "attrs": attributes}


LINK = "https://example.org/a"
LINKED = {"type": "text", "text": "this", "marks": [{"type": "link", "attrs": {"href": LINK}}]}


@pytest.mark.parametrize(
    ("block", "text"),
    [
        (leaf("blockCard", url=LINK), LINK),
        (node("paragraph", "a", {"type": "text", "text": None}), "a"),
        (leaf("embedCard", url=LINK), LINK),
        (node("paragraph", leaf("inlineCard", data={"url": LINK})), LINK),
        (node("paragraph", LINKED), f"this ({LINK})"),
        (node("paragraph", LINKED | {"text": LINK}), LINK),
        (node("paragraph", "a", leaf("mention", id="b2"), leaf("emoji", shortName=":ok:")), "a@b2:ok:"),
        (node("paragraph", leaf("date", timestamp="1709251200000")), "2024-03-01"),
        (node("paragraph", leaf("date", timestamp="1709251200")), "2024-03-01"),
        (node("paragraph", "a", leaf("placeholder", text="Type here")), "a"),
        (node("expand", node("paragraph", "body")) | {"attrs": {"title": "Log"}}, "Log\nbody"),
    ],
)
def test_each_kind_of_document_node_gives_its_text(block, text):
    assert plain_text(node("doc", block, node("paragraph", "next")), keep_quotes=False) == f"{text}\nnext"


@pytest.mark.parametrize("key", ["Issue key", "Work item key"])
def test_csv_in_jiras_own_date_format(tmp_path, key):
    row = "Fails,OPS-1,a1,05/Mar/24 2:22 PM,06/Mar/24 12:05 AM;b2;Retry"
    (tmp_path / "Jira.csv").write_text(f"Summary,{key},Reporter,Created,Comment\n{row}")
    assert read(tmp_path / "Jira.csv")["created_at"].to_list() == [
        datetime(2024, 3, 5, 14, 22, tzinfo=UTC),
        datetime(2024, 3, 6, 0, 5, tzinfo=UTC),
    ]
