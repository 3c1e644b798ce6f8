"""Jira's REST JSON: single issues, lists of issues and pages of search results."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from askwho._util.progress import track
from askwho.sources.files import json_file
from askwho.sources.files.file import File
from askwho.sources.formats.builder import ExportBuilder, expecting, host_of
from askwho.sources.formats.jira.posts import Json, closing_votes, comment_row, is_restricted, issue_row
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export
from askwho.sources.summary import Summary

DESCRIPTION = "Jira issues as JSON"

_ISSUE_KEY = re.compile(rb'"key"\s*:\s*"[A-Z][A-Z0-9_]*-\d+"')
_API_ADDRESS = re.compile(r"https?://(\S+?)/rest/")
_INCOMPLETE = "issues with comments missing from the export; save /rest/api/2/issue/KEY"


def claims(file: File) -> bool:
    if file.suffix not in json_file.SUFFIXES:
        return False
    keys = json_file.peek(file.path)
    is_page = "issues" in keys and bool(keys & {"maxResults", "isLast", "nextPageToken"})
    return is_page or ("fields" in keys and bool(_ISSUE_KEY.search(file.head())))


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    sites: defaultdict[str | None, ExportBuilder] = defaultdict(ExportBuilder)
    for file in track(files, "Reading Jira files"):
        for line, document in json_file.documents(file.path, file.name):
            start = f"{file.name}, line {line}"
            with expecting("a Jira issue", start):
                for issue in _issues(document):
                    place = f"{start}, issue {issue['key']}"
                    address = _API_ADDRESS.match(issue.get("self") or "")
                    site = address[1].lower() if address else host_of(options.site)
                    if is_restricted(issue):
                        summary.skip("issues with a security level", 1, place)
                        continue
                    with expecting("a Jira issue", place):
                        _add_issue(sites[site], issue, site, place, summary)
    return [builder.export(files[0].name, site) for site, builder in sites.items()]


def _issues(document: Any) -> Iterator[Json]:
    if isinstance(document, list):
        for item in document:
            yield from _issues(item)
    else:
        yield from document.get("issues", [document])


def _add_issue(builder: ExportBuilder, issue: Json, site: str | None, place: str, summary: Summary) -> None:
    """Add an issue and its public comments."""
    builder.add(issue_row(issue, site), place, closing_votes(issue))
    page = issue["fields"].get("comment") or {}
    comments = page.get("comments", [])
    if "comment" not in issue["fields"] or page.get("total", 0) > len(comments):
        summary.note(_INCOMPLETE, 1, place)
    for comment in comments:
        comment_place = f"{place}, comment {comment['id']}"
        if is_restricted(comment):
            summary.skip("restricted comments", 1, comment_place)
        else:
            builder.add(comment_row(comment, issue["key"], site), comment_place)
