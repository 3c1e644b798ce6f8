"""Jira's CSV export: a row for each issue, with a column repeated for each comment, label and component."""

import csv
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from askwho.errors import InputError
from askwho.sources.files.file import File
from askwho.sources.files.lines import read_lines
from askwho.sources.formats.builder import ExportBuilder, host_of
from askwho.sources.formats.jira.posts import Json, closing_votes, comment_row, issue_row
from askwho.sources.options import ReadOptions
from askwho.sources.rows import HEADER_WITHIN_ROWS, MAX_ROW_SIZE, Export
from askwho.sources.summary import Summary

DESCRIPTION = "Jira issues as CSV"

# The cells of one row that are not empty, by their column's name in lower case.
Cells = dict[str, list[str]]

_KEY_COLUMN = re.compile(
    r'([,;\t|]) ?"?(?:issue|work item) key\b|\b(?:issue|work item) key"?([,;\t|])', re.IGNORECASE
)
_COMMENT = re.compile(r"(\d[^;\n]{4,30}:\d\d[^;\n]{0,12});([^;\n]*);(.*)", re.DOTALL)
_EXPORT_AGAIN = 'export it again with "CSV (all fields)"'
_UNMARKED = "comments from CSV, which does not mark restricted ones; REST JSON does"


def claims(file: File) -> bool:
    if file.suffix not in (".csv", ".tsv"):
        return False
    return _find_header(file) is not None


def _find_header(file: File) -> tuple[int, str] | None:
    """Return the number of lines above Jira's header and its separator, or None if the file has none."""
    for number, line in enumerate(file.head().splitlines()[:HEADER_WITHIN_ROWS]):
        text = line.decode(errors="replace").lower()
        if found := _KEY_COLUMN.search(text):
            separator = found[1] or found[2]
            if "summary" in (cell.strip('\ufeff" ') for cell in text.split(separator)):
                return number, separator
    return None


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    records = [record for file in files for record in _records(file)]
    if not records:
        summary.skip("Jira exports without issues", len(files), files[0].name)
    # A comment names only its author's account id. Other columns pair such ids with names.
    names = {
        account: name
        for _, cells in records
        for role in ("reporter", "creator", "assignee", "watchers")
        if len(cells[role]) == len(cells[f"{role} id"])
        for account, name in zip(cells[f"{role} id"], cells[role], strict=True)
    }
    site, builder = host_of(options.site), ExportBuilder()
    for place, cells in records:
        if cells["security level"]:
            summary.skip("issues with a security level", 1, place)
            continue
        if not (cells["issue key"] and cells["created"]):
            raise InputError(f"{place}: a Jira issue without Issue key or Created; {_EXPORT_AGAIN}")
        issue = _issue(cells, names)
        question = issue_row(issue, site)
        builder.add(question, place, closing_votes(issue))
        for comment in _comments(cells, names, place):
            builder.add(comment_row(comment, question["id"], site) | {"url": question["url"]}, place)
            summary.note(_UNMARKED, 1, place)
    return [builder.export(files[0].name, site)] if builder.rows else []


def _records(file: File) -> Iterator[tuple[str, Cells]]:
    """Yield the place and the cells of each issue."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_SIZE))
    above, separator = _find_header(file) or (0, ",")
    reader = csv.reader(
        islice(read_lines(file), above, None), delimiter=separator, strict=True, skipinitialspace=True
    )
    place = f"{file.name}, line {above + 1}"
    try:
        header = next(reader)
        columns = [name.strip().lower().replace("work item key", "issue key") for name in header]
        place = f"{file.name}, line {above + reader.line_num + 1}"
        for row in reader:
            if any(row[len(header) :]):
                raise InputError(f"{place}: more cells than column names; give each export as its own file")
            cells: Cells = defaultdict(list)
            for name, cell in zip(columns, row, strict=False):
                if cell.strip():
                    cells[name].append(cell.strip())
            if cells and row != header:
                yield place, cells
            place = f"{file.name}, line {above + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: broken CSV ({error}); {_EXPORT_AGAIN}") from None


def _issue(cells: Cells, names: dict[str, str]) -> Json:
    """Give a row the shape that an issue has in the REST API."""

    def first(*columns: str) -> str | None:
        return next((cell for column in columns for cell in cells[column]), None)

    fields = {
        "summary": first("summary"),
        "description": first("description"),
        "created": first("created"),
        "updated": first("updated"),
        "resolution": {"name": first("resolution")},
        "resolutiondate": first("resolved"),
        "status": {"statusCategory": {"key": (first("status category") or "").lower()}},
        "statuscategorychangedate": first("status category changed"),
        "reporter": _user(first("reporter id", "reporter", "creator id", "creator"), names),
        "labels": cells["labels"],
        "components": [{"name": name} for name in cells["components"] + cells["component/s"]],
    }
    return {"key": first("issue key"), "fields": fields}


def _comments(cells: Cells, names: dict[str, str], place: str) -> Iterator[Json]:
    """Yield a row's comments in the shape that they have in the REST API.

    The CSV has no comment ids. One made of the time and author survives edits and other comments' deletion.
    """
    seen: Counter[tuple[str, str]] = Counter()
    for cell in cells["comment"]:
        if not (match := _COMMENT.fullmatch(cell)):
            raise InputError(f"{place}: a Comment that is not written as date;author;text; {_EXPORT_AGAIN}")
        time, account, body = match.groups()
        seen[time, account] += 1
        digest = hashlib.sha256(f"{time};{account};{seen[time, account]}".encode()).hexdigest()
        yield {"id": digest[:10], "created": time, "author": _user(account, names), "body": body}


def _user(account: str | None, names: dict[str, str]) -> Json:
    return {"name": account, "displayName": names.get(account or "")}
