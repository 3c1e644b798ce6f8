import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askwho.errors import InputError
from askwho.sources import read
from askwho.sources.formats.github import export as github
from askwho.sources.formats.github.posts import comment_row, question_row

URL = "https://github.example.org/Owner/repo/issues/5"
ASKED, ANSWERED = "2024-01-01T10:00:00Z", "2024-01-02T10:00:00Z"
SHARED = {"number": 5, "title": "A title", "body": "Words", "labels": [{"name": "bug"}]}
ISSUE = SHARED | {"html_url": URL, "user": {"login": "Asker"}, "created_at": ASKED, "comments": 1}
COMMENT = {
    "html_url": f"{URL}#issuecomment-9",
    "issue_url": "https://api.example.org/repos/Owner/repo/issues/5",
    "user": {"login": "Helper"},
    "created_at": ANSWERED,
    "body": "Try this",
}
GH_COMMENT = {
    "url": COMMENT["html_url"],
    "author": {"login": "Helper"},
    "createdAt": ANSWERED,
    "body": "Try this",
}
GH_ISSUE = SHARED | {"url": URL, "author": {"login": "Asker"}, "createdAt": ASKED, "comments": [GH_COMMENT]}


def saved(folder, *documents):
    path = folder / "export.json"
    path.write_text("".join(map(json.dumps, documents)))
    return path


@pytest.mark.parametrize(
    "documents",
    [
        [[GH_ISSUE]],
        [ISSUE | {"comment_data": [COMMENT]}],
        [
            {
                "type": "issue",
                "issue": ISSUE,
                "events": [{"event": "labeled"}, COMMENT | {"event": "commented"}],
            }
        ],
        [[COMMENT], [ISSUE]],
        [{"action": "created", "issue": ISSUE, "comment": COMMENT}],
        [{"data": {"repository": {"issues": {"nodes": [GH_ISSUE | {"comments": {"nodes": [GH_COMMENT]}}]}}}}],
        [[GH_ISSUE], [COMMENT]],
    ],
    ids=["gh", "backup", "events", "pages", "webhook", "graphql", "overlap"],
)
def test_every_layout_gives_the_same_posts(tmp_path, documents):
    posts = read(saved(tmp_path, *documents))
    assert posts.select("id", "parent_id", "author", "author_name", "tags", "body").rows() == [
        ("owner/repo#5", None, "asker", "Asker", ["bug"], "Words"),
        ("owner/repo#5.9", "owner/repo#5", "helper", "Helper", None, "Try this"),
    ]
    assert not posts.summary.noted


def test_a_discussion_gives_its_chosen_answer_and_dated_votes_once(tmp_path):
    url = URL.replace("issues", "discussions")
    reply = GH_COMMENT | {"url": f"{url}#discussioncomment-2"}
    answer = GH_COMMENT | {
        "url": f"{url}#discussioncomment-1",
        "replies": {"nodes": [reply]},
        "reactions": {"nodes": [{"content": kind, "createdAt": ANSWERED} for kind in ("THUMBS_UP", "EYES")]},
    }
    discussion = GH_ISSUE | {
        "url": url,
        "category": {"name": "Q&A"},
        "answer": {"url": answer["url"]},
        "answerChosenAt": ANSWERED,
        "comments": {"totalCount": 1, "nodes": [answer]},
    }
    posts = read(saved(tmp_path, discussion, discussion))
    assert posts["accepted"].to_list() == [None, True, False]
    assert posts["tags"][0].to_list() == ["bug", "Q&A"]
    assert posts.side.votes["kind"].to_list() == ["up", "accept"]


def test_pull_requests_are_left_out_unless_asked_for(tmp_path):
    path = saved(tmp_path, GH_ISSUE, GH_ISSUE | {"url": URL.replace("issues/5", "pull/6"), "comments": []})
    assert "skipped 1: pull requests" in str(read(path).summary)
    assert read(path, pull_requests=True).summary.counts["questions"] == 2


def test_missing_comments_and_fields_get_the_command_that_the_manual_gives(tmp_path):
    assert "gh api --paginate" in str(read(saved(tmp_path, ISSUE)).summary)
    with pytest.raises(InputError, match="#5: exported without author, createdAt, url; export with gh issue"):
        read(saved(tmp_path, [SHARED]))
    manual = (Path(__file__).parents[2] / "docs" / "exporting.md").read_text()
    assert github.EXPORT_COMMAND in " ".join(manual.replace("\\\n", "").split())


@pytest.mark.parametrize(
    "issue", [{key: ISSUE[key] for key in ISSUE.keys() - {"title"}}, ISSUE | {"comments": float("inf")}]
)
def test_a_damaged_issue_is_refused(tmp_path, issue):
    with pytest.raises(InputError, match="line 1: not a GitHub issue"):
        read(saved(tmp_path, issue))


def test_a_long_body_before_the_telling_keys_is_still_recognised(tmp_path):
    assert read(saved(tmp_path, {"body": ""} | ISSUE | {"body": "<\n" * 60_000})).height == 1


@pytest.mark.parametrize("user", [{"login": "app", "type": "Bot"}, {"login": "ghost"}, None])
def test_bots_and_deleted_accounts_are_no_author(user):
    assert comment_row(COMMENT | {"user": user}, {})["author"] is None


def test_templates_and_quotes_go_while_code_and_a_quoted_error_stay():
    body = "<!-- Fill\r\nin -->\r\n> an error\r\n```\r\n> run <!--\r\n```\r\n_No response_"
    assert question_row(ISSUE | {"body": body})["body"] == "> an error\n```\n> run <!--\n```"
    assert comment_row(COMMENT | {"body": body}, {})["body"] == "```\n> run <!--\n```"


@given(st.sampled_from(sorted(ISSUE)), st.sampled_from([None, 3, "x", [], [3], {}, {"a": 1}, True]))
def test_a_field_of_any_type_is_read_or_refused(tmp_path_factory, key, value):
    path = saved(tmp_path_factory.getbasetemp(), GH_ISSUE, ISSUE | {key: value})
    try:
        assert "owner/repo#5.9" in read(path)["id"]
    except InputError as error:
        assert str(error).startswith(str(path))


def test_the_real_exports(shared_data):
    folder = shared_data / "formats/github"
    backup = read(folder / "rest-backup.tar.xz").summary
    assert backup.counts["questions"] == 1139 - 211
    assert "skipped 211: pull requests" in str(backup)
    assert read(folder / "with-events").summary.counts == {"questions": 4, "answers": 14, "votes": 2}
    assert read(folder / "discussions.jsonl").summary.counts == {"questions": 32, "answers": 56}
    with pytest.raises(InputError, match="export with gh issue list"):
        read(folder / "gh-issue-list.json")
