"""The commits of a git repository as documents, read through the `git` command."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from askwho.errors import InputError
from askwho.sources.formats.builder import Row
from askwho.sources.formats.mail.addresses import (
    Sender,
    parse_sender,
    person_id,
    shown_name,
    without_addresses,
)
from askwho.sources.rows import Rows
from askwho.sources.summary import Summary
from askwho.sources.tabular.frames import from_placed

# A commit that touches more files is a mechanical change, whose paths say nothing of what its author knows.
MAX_PATHS = 100
MAX_TAGS = 5
# Git accepts dates beyond the last that Python can represent.
_LAST_SECOND = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp())

# A repository's own configuration may name programs. These settings keep git from running any of them.
_GIT = (
    "git",
    "--no-pager",
    *("-c", "core.fsmonitor=false"),
    *("-c", "log.showSignature=false"),
)
# An empty list of protocols keeps a partial clone from fetching what it lacks.
_ENVIRONMENT = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}
# Git sets these for its hooks, and they would take the place of the repository that the user named.
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE")
# Neither a path nor a message can hold NUL. A commit starts with the field "/", which no path is.
_LOG = (
    "log",
    "-z",
    "--format=%x00/%x00%H%x00%at%x00%aN%x00%aE%x00%B",
    "--encoding=UTF-8",
    "--no-merges",
    "--reverse",
    "--root",
    "--name-only",
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-notes",
    "--no-color",
    "--ignore-missing",
    "HEAD",
    "--",
)
_CO_AUTHOR = re.compile(r"^co-authored-by:[ \t]*([^<>\n]*<[^<>\n]+>)", re.IGNORECASE | re.MULTILINE)
_TRAILER = re.compile(r"^(?:[\w-]+-by|cc|change-id|git-svn-id):.*\n?", re.IGNORECASE | re.MULTILINE)
_GITHUB_REMOTE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?github\.com(?::\d+)?[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?")
_GITHUB_ADDRESS = re.compile(r"(?:\d+\+)?([^@]+)@users\.noreply\.github\.com", re.IGNORECASE)
# Tools sign their commits with addresses such as noreply@example.com.
_TOOL_MAILBOXES = ("noreply", "no-reply")


class _Commit(NamedTuple):
    hash: str
    time: str  # the author date, in seconds since 1970
    author: Sender
    message: str
    paths: list[str]


def is_repository(path: Path) -> bool:
    """Return whether the path is the top folder of a working tree, or a bare repository."""
    return (path / ".git").exists() or ((path / "HEAD").is_file() and (path / "objects").is_dir())


def commits(repository: Path, summary: Summary) -> Rows:
    """Read the commits that lead to a repository's HEAD, apart from merges, with a row for each author.

    Raises:
        InputError: Git is not installed, it cannot read the repository, or there are no commits.
    """
    log = list(_parse_log(_run(repository, _LOG)))
    if not log:
        raise InputError(f"{repository}: has no commits; check out a branch that has some")
    # Git lists the first commit of a shallow clone as if it had added every file.
    is_shallow = _run(repository, ["rev-parse", "--is-shallow-repository"]).strip() == "true"
    if is_shallow:
        summary.note("shallow clones, whose older commits `git fetch --unshallow` adds", 1, str(repository))
    co_authors = _mailmapped(
        repository, (found for each in log for found in _CO_AUTHOR.findall(each.message))
    )
    link = _commit_link(repository)
    rows, places = [], []
    for commit in log:
        content = _content(commit._replace(paths=[]) if is_shallow and commit is log[0] else commit)
        content["url"] = link and link + commit.hash
        senders = [commit.author, *(co_authors[found] for found in _CO_AUTHOR.findall(commit.message))]
        for author, name in dict(_identity(each, summary) for each in reversed(senders)).items():
            rows.append(content | {"author": author, "author_name": name})
            places.append(f"{repository}, commit {commit.hash[:10]}")
    return from_placed(rows, places, str(repository))


def _run(repository: Path, arguments: Sequence[str], given: str = "") -> str:
    """Run a git command in a repository, with `given` as its input, and return its output."""
    environment = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
    try:
        result = subprocess.run(
            [*_GIT, *arguments],
            cwd=repository.resolve(),
            input=given.encode(),
            capture_output=True,
            # A damaged repository must not be taken for a folder of the repository around it.
            env=environment | _ENVIRONMENT | {"GIT_CEILING_DIRECTORIES": str(repository.resolve().parent)},
            check=False,
        )
    except FileNotFoundError:
        raise InputError(f"{repository}: reading a repository needs the `git` command; install it") from None
    if result.returncode:
        reason = result.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(f"{repository}: git cannot read it ({reason}); check that `git log` works there")
    return result.stdout.decode(errors="replace")


def _parse_log(output: str) -> Iterator[_Commit]:
    for record in output.split("\0/\0")[1:]:
        hash, time, name, address, message, *paths = record.split("\0")
        yield _Commit(
            hash, time, Sender(address, name), message, [path.strip("\n") for path in paths if path]
        )


def _mailmapped(repository: Path, contacts: Iterable[str]) -> dict[str, Sender]:
    """Map each `Name <address>` to the person that the repository's `.mailmap` says it is."""
    distinct = list(dict.fromkeys(contacts))
    mapped = _run(repository, ["check-mailmap", "--stdin"], "".join(f"{each}\n" for each in distinct))
    return dict(zip(distinct, map(parse_sender, mapped.split("\n")[:-1]), strict=True))


def _commit_link(repository: Path) -> str | None:
    """Return what the links to commits begin with, if `origin` is on GitHub. It holds no credentials."""
    remote = _run(repository, ["config", "--default", "", "--get", "remote.origin.url"])
    match = _GITHUB_REMOTE.fullmatch(remote.strip())
    return f"https://github.com/{match[1]}/commit/" if match else None


def _identity(sender: Sender, summary: Summary) -> tuple[str | None, str | None]:
    """Return an author's id and name. The id is the one that a mail archive or a GitHub export gives them."""
    name = shown_name(sender.name)
    if github := _GITHUB_ADDRESS.fullmatch(sender.address):
        return github[1].lower(), name or github[1]
    if (sender.mailbox or "").lower() in _TOOL_MAILBOXES:
        return None, None
    return person_id(sender, summary.mail.addresses), name or sender.mailbox


def _content(commit: _Commit) -> Row:
    """Return the columns that a commit's authors share. Its tags are the folders that it touched."""
    title, _, body = without_addresses(commit.message).strip().partition("\n")
    paths = commit.paths if len(commit.paths) <= MAX_PATHS else []
    folders = dict.fromkeys(PurePosixPath(path).parent.name for path in paths)
    return {
        "id": commit.hash,
        "created_at": datetime.fromtimestamp(min(int(commit.time), _LAST_SECOND), UTC)
        if commit.time
        else None,
        "title": title.strip(),
        "body": "\n".join([_TRAILER.sub("", body).strip(), *map(without_addresses, paths)]).strip(),
        "tags": [folder for folder in folders if folder and "@" not in folder][:MAX_TAGS],
    }
