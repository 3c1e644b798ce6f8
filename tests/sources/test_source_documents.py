"""Reading documents from tables, git repositories and GitHub exports."""

import json
import os
import subprocess
from datetime import UTC, datetime

import pytest

import askwho
from askwho import InputError


def documents(source, **options):
    return askwho.read(documents=source, **options).side.documents


def table(tmp_path, text, name="papers.csv"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_columns_are_recognised_and_a_documents_text_need_only_be_given_once(tmp_path):
    path = table(tmp_path, "DOI;Person;Abstract;Published;Keywords\n01;ann;Yeast;31.01.2024;a|b\n01;bob;;;\n")
    day = datetime(2024, 1, 31, tzinfo=UTC)
    assert documents(path).select("id", "author", "body", "created_at", "tags").rows() == [
        ("01", author, "Yeast", day, ["a", "b"]) for author in ("ann", "bob")
    ]


def test_a_chosen_column_may_be_in_the_documents_alone(tmp_path):
    posts = table(tmp_path, "id,parent_id,author,created_at,title\n1,,ann,2024-01-01,Why\n", "posts.csv")
    papers = table(tmp_path, "id,Writer,title\n1,bob,Yeast\n")
    read = askwho.read(posts, documents=papers, columns={"author": "Writer"})
    assert (read["author"].to_list(), read.side.documents["author"].to_list()) == (["ann"], ["bob"])
    with pytest.raises(InputError, match="no column 'Riter'"):
        documents(papers, columns={"author": "Riter"})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,title\n1,Yeast\n", "no column author.*--column author=NAME"),
        ("id,author\n1,ann\n", "no column body"),
        ("id,author,title\n1,,Yeast\n", "line 2: author is empty"),
        ("id,author,title,date\n1,ann,Yeast,soon\n", "line 2: created_at 'soon' is not a date"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        documents(table(tmp_path, text))


def test_unusable_rows_are_skipped_and_counted(tmp_path):
    text = "id,author,title\n1,ann,Old\n1,ann,New\n2,,Lost\n3,bob,\n4,dependabot[bot],Bump\n"
    read = askwho.read(documents=table(tmp_path, text))
    assert read.side.documents.select("id", "title").rows() == [("1", "New")]
    assert [tally.count for tally in read.summary.skipped.values()] == [1, 1, 1, 1]


def test_documents_outlive_the_merging_of_sites():
    def site(name, **options):
        post = {"id": "1", "parent_id": None, "author": "ann", "created_at": "2024-01-01", "title": name}
        return askwho.read([post], site=name, **options)

    both = askwho.read(site("a", documents=[{"id": "d", "author": "a:ann", "title": "Yeast"}]), site("b"))
    assert both["author"].to_list() == ["a:ann", "b:ann"]
    assert both.side.documents["author"].to_list() == ["a:ann"]


def test_pull_requests_are_documents_and_issues_are_not(tmp_path):
    def item(kind, number):
        url = f"https://github.com/o/r/{kind}/{number}"
        fields = {"title": kind, "body": "", "author": {"login": "Ann"}, "labels": [{"name": "parser"}]}
        return {"number": number, "url": url, "createdAt": "2024-01-01T00:00:00Z", **fields}

    path = table(tmp_path, json.dumps([item("issues", 1), item("pull", 2)]), "all.json")
    assert documents(path).select("id", "author", "tags", "url").rows() == [
        ("o/r#2", "ann", ["parser"], "https://github.com/o/r/pull/2")
    ]
    with pytest.raises(InputError, match=r"holds no pull requests.*gh pr list"):
        documents(table(tmp_path, json.dumps([item("issues", 1)]), "issues.json"))


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        settings = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_AUTHOR_DATE": "2024-01-31T12:00:00+02:00"}
        command = ["git", "-c", "user.name=Committer", "-c", "user.email=committer@example.org", *arguments]
        subprocess.run(command, cwd=self.path, env=os.environ | settings, check=True, capture_output=True)

    def commit(self, message, author="Ann Lee <ann@example.org>", files=None):
        for name, text in (files or {}).items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "--allow-empty", "--allow-empty-message", "-m", message, f"--author={author}")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")


def test_a_commit_gives_its_message_paths_date_and_link(repository):
    repository.git("remote", "add", "origin", "https://user:token@github.com/o/r.git")
    message = "Fix the lexer\n\nAs eve@example.org saw.\n\nSigned-off-by: Ann Lee <ann@example.org>"
    repository.commit(message, files={"src/parser/léx er.c": "", "NEWS": ""})
    repository.commit("Nothing")
    repository.commit("", files={"a": ""})
    first, second, third = documents(repository.path).rows(named=True)
    assert (first["title"], first["body"]) == ("Fix the lexer", "As  saw.\nNEWS\nsrc/parser/léx er.c")
    assert (first["tags"], first["author_name"]) == (["parser"], "Ann Lee")
    assert first["created_at"] == datetime(2024, 1, 31, 10, tzinfo=UTC)
    assert first["url"] == f"https://github.com/o/r/commit/{first['id']}"
    assert [(row["title"], row["body"]) for row in (second, third)] == [("Nothing", None), (None, "a")]


def test_authors_follow_the_mailmap_and_are_a_mail_archives_senders(repository, tmp_path):
    mailmap = "Ann Lee <ann@example.org> <old@example.org>\n"
    repository.commit("One", "ann <old@example.org>", {".mailmap": mailmap})
    repository.commit("Two\n\nCo-authored-by: A <old@example.org>", "Bob <7+Bob@users.noreply.github.com>")
    mail = "From ann Mon Jan  1 10:00:00 2024\nFrom: ann at example.org (Ann)\nMessage-ID: <1@x>\n"
    archive = table(tmp_path, f"{mail}Date: Mon, 1 Jan 2024 10:00:00 +0000\nSubject: Hi\n\nHello\n", "a.mbox")
    read = askwho.read(archive, documents=repository.path)
    ann, found = read["author"][0], read.side.documents
    assert set(found.select("title", "author", "author_name").rows()) == {
        ("One", ann, "Ann Lee"),
        ("Two", ann, "Ann Lee"),
        ("Two", "bob", "Bob"),
    }
    assert "@" not in found.write_json()


def test_merges_and_bots_are_left_out(repository):
    repository.commit("One\n\nCo-authored-by: Tool <noreply@example.org>")
    repository.git("checkout", "-b", "side")
    repository.commit("Bump", "dependabot[bot] <1+dependabot[bot]@users.noreply.github.com>")
    repository.git("checkout", "main")
    repository.git("merge", "--no-ff", "side", "-m", "Merge")
    assert documents(repository.path)["title"].to_list() == ["One"]


def test_a_repository_without_commits_is_refused(repository):
    with pytest.raises(InputError, match="has no commits"):
        documents(repository.path)


def test_the_users_git_settings_do_not_change_what_is_read(repository, monkeypatch, tmp_path):
    repository.commit("Één", files={"a/b": ""})
    expected = documents(repository.path)
    for name, value in (
        ("log.showRoot", "false"),
        ("i18n.logOutputEncoding", "latin1"),
        ("color.ui", "always"),
    ):
        repository.git("config", name, value)
    monkeypatch.setenv("GIT_DIR", str(tmp_path))
    assert documents(repository.path).equals(expected)
