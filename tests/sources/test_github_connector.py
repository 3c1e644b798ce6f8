"""GitHub's connector and channels, against a double."""

import json
import lzma
import os
import re
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
from github_double import OWN_LOGIN, SCHEMA, TOKEN, GitHubDouble, stamp
from graphql import build_schema
from markdown_it import MarkdownIt

from askwho import read
from askwho.errors import InputError
from askwho.sources.formats.github.channels import GitHubAssignee, GitHubMention
from askwho.sources.formats.github.connector import GitHubConnector
from askwho.sources.remote.channel import DeliveryError, Message, Recipient
from askwho.sources.remote.http import PlatformError

LONG_AGO = 1_600_000_000


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", lambda seconds: asked.append(seconds) if seconds else None)
    return asked


@pytest.fixture
def github():
    with GitHubDouble() as double:
        yield double


@pytest.fixture(scope="module")
def published(shared_data):
    text = lzma.decompress((shared_data / "platforms/github-schema.graphql.xz").read_bytes()).decode()
    return build_schema(text, assume_valid=True)


def connector(github):
    return GitHubConnector(github.url, github.environment)


def posts_in(pages):
    return {row["id"]: row for page in pages if page.posts is not None for row in page.posts.to_dicts()}


def exported(source):
    return {row["id"]: row for row in read(source).to_dicts()}


def fill(github):
    github.page_size = 2
    for day in range(5):
        at = LONG_AGO + day * 86400
        issue = github.add_issue("asker", f"Issue {day}", "Text", at)
        discussion = github.add_discussion("asker", f"Discussion {day}", "Text", at)
        for n in range(day):
            github.add_comment(issue, f"helper{n}", "Try this", at + 60)
            first = github.add_discussion_comment(discussion, f"helper{n}", "Try that", at + n)
        for n in range(day):
            github.add_discussion_comment(discussion, "asker", "Thanks", at + 100 + n, under=first)


def message(github, number, login="helper", id="n1"):
    url = (
        github.discussions[number]["url"] if number in github.discussions else f"{github.url}/issues/{number}"
    )
    return Message(id, Recipient(account=login), "Subject", "Can you help?", f"acme/widget#{number}", url)


def test_a_pull_passes_the_limit_of_lists_and_resumes_after_any_page(github, tmp_path):
    fill(github)
    github.list_limit = 8
    expected, pages = exported(github.export(tmp_path / "export")), list(connector(github).pull({}))
    assert len(github.comments) > github.list_limit and posts_in(pages) == expected
    for stop in range(1, len(pages), 3):
        cursor = json.loads(json.dumps(pages[stop].cursor))
        assert posts_in([*pages[: stop + 1], *connector(github).pull(cursor)]) == expected
    assert len(posts_in(connector(github).pull(pages[-1].cursor))) == 5  # Only the overlap comes again.


def test_an_edit_during_a_pull_hides_no_other_issue(github):
    github.page_size = 3
    numbers = [github.add_issue("asker", "Title", at=LONG_AGO + 10 * n) for n in range(8)]
    pages = connector(github).pull({})
    first = [next(pages), next(pages)]
    github.edit(github.issues[1], title="Edited")
    posts = posts_in([*first, *pages])
    assert len(posts) == len(numbers) and posts["acme/widget#1"]["title"] == "Edited"


def test_the_real_backup_is_pulled_as_it_is_read(shared_data, tmp_path):
    with tarfile.open(shared_data / "formats/github/rest-backup.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = read(tmp_path, documents=tmp_path)
    with GitHubDouble(expected["id"][0].partition("#")[0]) as github:
        github.load_backup(tmp_path)
        environment = {"ASKWHO_GITHUB_API": f"{github.origin}/api/v3"}
        pages = list(GitHubConnector(f"https://github.com/{github.repository}", environment).pull({}))
    assert posts_in(pages) == {row["id"]: row for row in expected.to_dicts()}
    documents = {id for page in pages if page.posts is not None for id in page.posts.side.documents["id"]}
    assert len(documents) > 100 and documents == set(expected.side.documents["id"])


def test_queries_and_responses_fit_the_published_schema(github, published, tmp_path):
    github.schema = published
    fill(github)
    assert posts_in(connector(github).pull({})) == exported(github.export(tmp_path / "export"))
    channel = GitHubMention(github.url, github.environment)
    channel.send(message(github, 2))
    assert channel.was_delivered(message(github, 2))
    assert "errors" not in github.graphql(recipe_query(), {"owner": "acme", "name": "widget"})
    for name, ours in SCHEMA.type_map.items():
        for field, definition in getattr(ours, "fields", {}).items():
            assert str(definition.type) == str(published.type_map[name].fields[field].type), (name, field)


def test_rest_responses_have_the_fields_of_githubs_examples(github, shared_data):
    with tarfile.open(shared_data / "platforms/github-webhook-examples.tar.xz") as archive:
        example = json.load(archive.extractfile("issue_comment/created.payload.json"))
    comment = github.add_comment(github.add_issue("asker", "Title"), "helper", "Text")
    for ours, theirs in ((github.issues[1], example["issue"]), (comment, example["comment"])):
        assert {key: type(value) for key, value in ours.items()} == {key: type(theirs[key]) for key in ours}


def recipe_query():
    manual = (Path(__file__).parents[2] / "docs/exporting.md").read_text()
    return re.search(r"-f query='(.*?)' > discussions.json", manual, re.DOTALL)[1]


def test_the_recipe_for_discussions_lists_the_oldest_first(github, tmp_path):
    github.add_discussion("asker", "Old", at=LONG_AGO, category="Announcements")
    github.add_discussion("asker", "New", at=LONG_AGO + 10)
    github.add_discussion_comment(2, "spammer", "Buy")["minimizedReason"] = "spam"
    answer = github.graphql(recipe_query(), {"owner": "acme", "name": "widget"})
    assert [each["number"] for each in answer["data"]["repository"]["discussions"]["nodes"]] == [1, 2]
    (path := tmp_path / "discussions.json").write_text(json.dumps(answer))
    posts = read(path)
    assert posts.height == 2 and posts.side.holds.drop_nulls().rows() == [("acme/widget#1", "announcement")]


@pytest.mark.skipif(not all(map(shutil.which, ("jq", "curl", "bash"))), reason="needs jq, curl and bash")
def test_the_recipe_for_comments_passes_the_limit_of_the_list(github, tmp_path):
    github.list_limit, issue = 200, github.add_issue("asker", "Title", at=LONG_AGO)
    for n in range(450):
        github.add_comment(issue, "helper", "Text", LONG_AGO + max(n, 120))
    manual = (Path(__file__).parents[2] / "docs/exporting.md").read_text()
    loop = re.search(r"since=2000.*?done > comments.json", manual, re.DOTALL)[0]
    gh = f'gh() {{ curl -sf "{github.origin}/api/v3/$2"; }}\n'
    script = gh + loop.replace("{owner}/{repo}", github.repository)
    subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env={"PATH": os.environ["PATH"]}, timeout=30, check=True
    )
    (tmp_path / "issues.json").write_text(json.dumps(list(github.issues.values())))
    assert read(tmp_path / "issues.json", tmp_path / "comments.json").height == 451


def test_exports_hold_what_is_not_to_be_routed(github, tmp_path):
    github.add_issue("renovate[bot]", "Update")
    github.add_issue("ci-bot", "Failure")
    github.add_issue("asker", "Spam", locked=True, assignees=[{"login": "Maintainer"}])
    github.add_issue("asker", "Taken", assignees=[{"login": "Maintainer"}])
    github.add_issue("asker", "Open")
    holds = read(github.export(tmp_path / "export")).side.holds.sort("id")
    assert holds["reason"].to_list() == ["bot", "bot", "locked", "assigned", None]


@pytest.mark.parametrize(
    ("status", "headers", "text", "pause"),
    [
        (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 900}, "API rate limit exceeded", 900),
        (429, {"retry-after": 7}, "", 7),
        (403, {"retry-after": 30}, "", 30),
        (403, {}, "You have exceeded a secondary rate limit.", 60),
    ],
)
def test_rate_limits_are_waited_out(github, pauses, status, headers, text, pause):
    github.add_issue("asker", "Title")
    if "x-ratelimit-reset" in headers:
        headers = headers | {"x-ratelimit-reset": int(time.time()) + pause}
    github.faults = [None, (status, headers, {"message": text})]
    assert len(posts_in(connector(github).pull({}))) == 1
    assert pauses == [pytest.approx(pause, abs=3)]


def test_graphql_signals_its_limit_in_a_200(github, pauses):
    github.add_discussion("asker", "Title")
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    github.faults = [None] * 3 + [(200, {}, limited), (502, {}, {})]
    assert len(posts_in(connector(github).pull({}))) == 1 and pauses[0] == 60


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ([(503, {}, b"<html>")] * 6, "answered 503.*try again later"),
        ([(200, {}, b"<html>")], "did not answer with JSON"),
        ([(401, {}, {"message": f"Bad {TOKEN}"})], "401.*ASKWHO_GITHUB_ENTERPRISE_TOKEN"),
        ([(404, {}, {})], "if it is private set"),
        ([(301, {}, {})], "renamed or moved"),
        ([(429, {}, {})] * 6, "rate limit"),
    ],
)
def test_a_failure_is_one_line_without_the_token_and_deletes_nothing(github, faults, expected):
    for pages in (connector(github).pull({}), connector(github).reread(["acme/widget#1"])):
        github.faults = list(faults)
        with pytest.raises(PlatformError, match=expected) as caught:
            next(pages)
        assert TOKEN not in str(caught.value) and "\n" not in str(caught.value)


def test_a_token_reaches_only_its_own_host(github):
    github.add_issue("asker", "Title")
    list(GitHubConnector(github.url, {"ASKWHO_GITHUB_TOKEN": TOKEN}).pull({}))
    assert GitHubConnector.recognises(github.url) and not GitHubConnector.recognises(github.origin)
    assert {authorization for _, _, authorization in github.requests} == {None}
    github.private = True
    with GitHubDouble() as other, pytest.raises(PlatformError, match="another host"):
        github.faults = [None, (200, {"Link": f'<{other.origin}/api/v3/more>; rel="next"'}, [])]
        list(connector(github).pull({}))
    assert other.requests == []


def test_rereading_finds_deletions_and_transfers(github):
    fill(github)
    github.remove_issue(1)
    github.remove_issue(3, 301)
    del github.discussions[2]
    github.discussions[4]["comments"][0]["deletedAt"] = stamp()
    ids = [f"acme/widget#{number}" for number in range(1, 6)]
    pages = list(connector(github).reread([*ids, "acme/other#1"]))
    assert [id for page in pages for id in page.gone] == ids[:3]
    assert [id for page in pages for id in page.whole_threads] == ids[3:]
    assert [post["body"] for post in posts_in(pages).values() if post["parent_id"] == ids[3]] == ["Thanks"]
    # Without a token, a discussion cannot be told from an issue that is gone.
    assert not any(page.gone for page in GitHubConnector(github.url, {}).reread([ids[3]]))


@pytest.mark.parametrize("kind", ["add_issue", "add_discussion"])
def test_a_mention_whose_response_was_lost_is_recognised(github, kind):
    number = getattr(github, kind)("asker", "Title")
    channel, sent = GitHubMention(github.url, github.environment), message(github, number)
    comment = github.add_comment if kind == "add_issue" else github.add_discussion_comment
    comment(number, "asker", "<!-- askwho n1 -->")
    assert not channel.was_delivered(sent)
    github.lose_next_write_response = True
    with pytest.raises(DeliveryError) as caught:
        channel.send(sent)
    assert not caught.value.is_final and channel.own_account() == OWN_LOGIN.lower()
    assert channel.was_delivered(sent) and not channel.was_delivered(message(github, number, id="n2"))
    comments = github.comments_on(number) or github.discussions[number]["comments"]
    assert [each["body"].partition("\n")[0] for each in comments[1:]] == ["@helper Can you help?"]


def test_an_assignee_that_github_ignores_is_a_failure(github, pauses):
    github.assignable = ["helper"]
    issue, discussion = github.add_issue("asker", "Title"), github.add_discussion("asker", "Title")
    channel = GitHubAssignee(github.url, github.environment)
    assert not channel.was_delivered(message(github, issue))
    channel.send(message(github, issue))
    assert channel.was_delivered(message(github, issue))
    refused = {
        "ignored the assignee": message(github, issue, "stranger"),
        "use github-mention": message(github, discussion),
        "no GitHub login": message(github, issue, "acme/everybody"),
    }
    for cause, each in refused.items():
        with pytest.raises(DeliveryError, match=cause) as caught:
            channel.send(each)
        assert caught.value.is_final
    assert len(pauses) == 1  # between the two writes
    github.faults = [(403, {"retry-after": 90}, {})]
    with pytest.raises(DeliveryError) as caught:
        channel.send(message(github, issue))
    assert (caught.value.retry_after, caught.value.is_final) == (90, False)


def test_a_channel_needs_a_token(github):
    with pytest.raises(InputError, match="set ASKWHO_GITHUB_ENTERPRISE_TOKEN"):
        GitHubMention(github.url, {})


@pytest.mark.parametrize(
    "title",
    ["@acme/all see #1, GH-2", "`a` @b ``c`", "[x](http://example.org)\n\n<!-- @d", "ends in \\", "```"],
)
def test_a_title_stays_one_code_span(github, title):
    escaped = GitHubMention(github.url, github.environment).escape(title)
    _, paragraph, _ = MarkdownIt().parse(f"See {escaped} now")
    assert [(each.type, each.content) for each in paragraph.children] == [
        ("text", "See "),
        ("code_inline", " ".join(title.split())),
        ("text", " now"),
    ]
