"""Questions and answers from the Stack Exchange API: whole responses, or their items in a list."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from askwho.errors import InputError
from askwho.sources.files import json_file
from askwho.sources.files.file import File
from askwho.sources.options import ReadOptions
from askwho.sources.rows import Export, label_of
from askwho.sources.summary import Summary
from askwho.sources.tabular import stackexchange
from askwho.sources.tabular.frames import from_placed

DESCRIPTION = "Stack Exchange API responses"

_COPIED = {
    "creation_date": "created_at",
    "tags": "tags",
    "link": "url",
    "score": "score",
    "is_accepted": "accepted",
    "view_count": "views",
    "comment_count": "comments",
    "favorite_count": "favorites",
    "last_edit_date": "updated_at",
    "closed_date": "closed_at",
}


@dataclass
class _Found:
    rows: list[dict[str, Any]] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    has_answered_questions: bool = False

    def add(self, item: dict[str, Any], place: str) -> None:
        self.has_answered_questions |= bool(item.get("answer_count"))
        self.rows.append(_row(item))
        self.places.append(place)

    def export(self, source: str, site: str | None, label: str | None = None) -> Export:
        """Return the posts, with a hold on each question that is locked and so cannot be answered."""
        holds = [
            {"id": row["id"], "reason": "locked" if row["is_locked"] else None}
            for row in self.rows
            if not row["parent_id"]
        ]
        side = {"holds": from_placed(holds, [source] * len(holds), source)} if holds else {}
        return Export(from_placed(self.rows, self.places, source), side, site, label=label)


def claims(file: File) -> bool:
    if file.suffix not in json_file.SUFFIXES:
        return False
    keys = json_file.peek(file.path)
    return {"question_id", "creation_date", "owner"} <= keys or bool(keys & {"quota_max", "error_id"})


def load(files: list[File], options: ReadOptions, summary: Summary) -> list[Export]:
    sites: dict[str | None, _Found] = {}
    for file in files:
        for item, place in _items(file):
            if not isinstance(item, dict) or "question_id" not in item:
                summary.skip("items that are neither question nor answer", 1, place)
                continue
            sites.setdefault(_site_of(item), _Found()).add(item, place)
    _place_linkless(sites, files[0])
    if not sites:
        raise InputError(f"{files[0].name}: holds no questions or answers; save the responses of /questions")
    for site, found in sites.items():
        has_answers = any(row["parent_id"] for row in found.rows)
        if found.has_answered_questions and not has_answers and not options.questions_only:
            raise InputError(
                f"{files[0].name}: has questions without their answers, so it does not say who answers; also "
                f"save each page of https://api.stackexchange.com/2.3/answers?site={site or 'SITE'}"
                f"&filter=withbody&pagesize=100 and give both, or run: askwho download {site or 'SITE'}"
            )
    return [found.export(files[0].name, site, label_of(files[0].name)) for site, found in sites.items()]


def export_of(items: list[dict[str, Any]], site: str) -> Export:
    """Return questions and answers that were fetched from one site as an export."""
    found = _Found()
    for item in items:
        found.add(item, site)
    return found.export(site, site)


def _items(file: File) -> Iterator[tuple[Any, str]]:
    number = 0
    for line, document in json_file.documents(file.path, file.name):
        for page in document if isinstance(document, list) else [document]:
            if isinstance(page, dict) and "error_id" in page:
                problem = " ".join(str(page.get("error_message")).split())[:100]
                raise InputError(
                    f"{file.name}, line {line}: the API refused ({problem}); fetch that page again"
                )
            for item in _listed(page, "items") if isinstance(page, dict) and "items" in page else [page]:
                number += 1
                yield item, f"{file.name}, item {number}"
                for position, answer in enumerate(_listed(item, "answers"), 1):
                    inherited = {"question_id": item.get("question_id")}
                    whole = inherited | answer if isinstance(answer, dict) else answer
                    yield whole, f"{file.name}, item {number}, answer {position}"


def _listed(item: Any, key: str) -> list[Any]:
    return value if isinstance(item, dict) and isinstance(value := item.get(key), list) else []


def _owner(item: dict[str, Any]) -> dict[str, Any]:
    return owner if isinstance(owner := item.get("owner"), dict) else {}


def _site_of(item: dict[str, Any]) -> str | None:
    """Return the host in the item's link, or in its owner's, because answers have none by default."""
    link = item.get("link") or _owner(item).get("link")
    return str(link).partition("//")[2].partition("/")[0].lower() or None


def _place_linkless(sites: dict[str | None, _Found], file: File) -> None:
    """Assign the items that have no link to a site. An answer goes to the site of its question."""
    linkless = sites.pop(None, _Found())
    site_by_question = {
        row["parent_id"] or row["id"]: site for site, found in sites.items() for row in found.rows
    }
    otherwise = next(iter(sites)) if len(sites) == 1 else stackexchange.site_in(file.name)
    for row, place in zip(linkless.rows, linkless.places, strict=True):
        found = sites.setdefault(site_by_question.get(row["parent_id"], otherwise), _Found())
        found.has_answered_questions |= linkless.has_answered_questions
        found.rows.append(row)
        found.places.append(place)


def _row(item: dict[str, Any]) -> dict[str, Any]:
    owner, is_answer = _owner(item), "answer_id" in item
    author = owner.get("user_id")
    return {ours: item.get(theirs) for theirs, ours in _COPIED.items()} | {
        "id": _id(item["answer_id" if is_answer else "question_id"]),
        "parent_id": _id(item["question_id"]) if is_answer else None,
        "author": None if str(author).startswith("-") else author,
        "is_locked": "locked_date" in item,
        "author_name": _unescaped(owner.get("display_name")),
        "title": None if is_answer else _unescaped(item.get("title")),
        "body": item.get("body") or _unescaped(item.get("body_markdown")),
    }


def _id(value: Any) -> str | None:
    return None if value is None else str(value).removesuffix(".0")


def _unescaped(text: Any) -> Any:
    """Undo the HTML escaping that the API's default filters apply to all text."""
    return html.unescape(text) if isinstance(text, str) else text
