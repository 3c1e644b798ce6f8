"""TREC topic files: NIST's <top> blocks, extended with tags, asker and time, or tab-separated lines."""

import html
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from askwho.errors import InputError
from askwho.eval.trec.io import decode_id, encode_id, open_input, open_output, read_text

_SCHEMA: dict[str, Any] = {
    "id": pl.String,
    "title": pl.String,
    "body": pl.String,
    "tags": pl.List(pl.String),
    "author": pl.String,
    "created_at": pl.Datetime("ms", "UTC"),
}
# A field runs to the next of these. The second line holds NIST's fields that we pass over.
_FIELD = re.compile(
    r"<(/?(?:top|num|title|query|desc|narr|tags|asker|asked"
    r"|head|dom|smry|con|fac|nat|time|def|querytime|querytweettime|docid|url))>",
    re.IGNORECASE,
)
_LABELS = {"num": "Number:", "title": "Topic:", "desc": "Description:", "narr": "Narrative:"}
_TABBED_LINE = re.compile(r"[^\x00-\x20<{\[][^\x00-\x20]* *\t[^\x00-\x1f]+")
_ID_HEADINGS = {"id", "qid", "num", "query_id", "query-id", "question_id", "topic", "topic_id"}

Topics = Iterator[tuple[int, dict[str, Any]]]  # each with its line number


def write_topics(path: str | Path, questions: pl.DataFrame) -> None:
    """Write a frame of questions with posts-table columns; only `id` is required."""
    with open_output(path) as file:
        for question in questions.iter_rows(named=True):
            asker, asked = question.get("author"), question.get("created_at")
            title = _escape(question.get("title") or "").replace("Topic:", "Topic&#58;")
            tags = " ".join(encode_id(tag) for tag in question.get("tags") or [] if tag)
            file.write(
                f"<top>\n<num> Number: {_escape(encode_id(question['id']))}\n<title> {title}\n"
                f"<desc> Description:\n{_escape(question.get('body') or '')}\n<narr> Narrative:\n"
                f"<tags> {_escape(tags)}\n<asker> {_escape(encode_id(asker)) if asker else ''}\n"
                f"<asked> {asked.isoformat() if asked else ''}\n</top>\n\n".encode()
            )


def read_topics(path: str | Path) -> pl.DataFrame:
    """Read a topic file of either kind.

    Returns:
        The topics in the file's order, with the columns id, title, body, tags, author and created_at. A
        field that a topic lacks is null.

    Raises:
        InputError: The file holds no topic, a malformed one, or one id twice.
    """
    text = read_text(path)
    topics: dict[str, dict[str, Any]] = {}
    for line, topic in (_read_blocks if _has_blocks(text) else _read_tabbed)(path, text):
        if topic["id"] in topics:
            raise InputError(
                f"{path}, line {line}: topic {topic['id']!r} appears twice: give each its own id"
            )
        topics[topic["id"]] = topic
    if not topics:
        raise InputError(f"{path}: no topics: write <top> blocks, or an id, a tab and the text on each line")
    return pl.DataFrame(list(topics.values()), schema=_SCHEMA)


def is_topic_file(path: str | Path) -> bool:
    """Whether the file begins like topics and not like a source of posts."""
    try:
        with open_input(path) as (stream, _):
            head = stream.read(8192).decode("utf-8-sig", errors="replace").replace("\r", "\n")
    except InputError:
        return False
    return _has_blocks(head) or bool(_TABBED_LINE.fullmatch(head.lstrip().partition("\n")[0].rstrip()))


def _has_blocks(text: str) -> bool:
    """Whether <top> comes first, after any comment lines and wrapping elements."""
    return bool(re.match(r"(?:\s|#.*\n|<[^<>]*>)*?<top>", text, re.IGNORECASE))


def _escape(text: str) -> str:
    return html.escape(text, quote=False).replace("\r", "&#13;")


def _unescape(text: str) -> str:
    # Only closed references: NIST's files hold bare ampersands, as in "law&regulation".
    return re.sub(r"&#?\w+;", lambda match: html.unescape(match[0]), text)


def _read_blocks(path: str | Path, text: str) -> Topics:
    preamble, *blocks = re.split(r"(?i)<top>", text)
    line = 1 + preamble.count("\n")
    for block in blocks:
        _, *parts = _FIELD.split(block)
        fields: dict[str, str] = {}
        for name, content in zip(map(str.lower, parts[::2]), parts[1::2], strict=True):
            if name in fields and name in _LABELS:
                raise InputError(f"{path}, line {line}: this topic has two <{name}>: begin each with <top>")
            fields[name] = _unescape(content.strip().removeprefix(_LABELS.get(name, "")).strip())
        yield line, _topic(f"{path}, line {line}", fields)
        line += block.count("\n")


def _topic(place: str, fields: dict[str, str]) -> dict[str, Any]:
    number = fields.get("num")
    if not number:
        raise InputError(f"{place}: this topic has no id: add <num> Number: ID")
    if "/top" not in fields:
        raise InputError(f"{place}: topic {number!r} does not end, so the file may be cut short: add </top>")
    if "asked" not in fields and number.isdecimal():
        number = str(int(number))  # NIST's topic 051 is 51 in its qrels; our own ids are kept as they are
    try:
        asked = datetime.fromisoformat(fields["asked"]) if fields.get("asked") else None
    except ValueError:
        raise InputError(
            f"{place}: <asked> is {fields['asked']!r}: write it as 2024-03-01T12:00:00Z"
        ) from None
    return {
        "id": decode_id(number),
        "title": re.sub(r"\s*\n\s*", " ", fields.get("title") or fields.get("query", "")) or None,
        "body": "\n\n".join(filter(None, (fields.get("desc"), fields.get("narr")))) or None,
        "tags": [decode_id(tag) for tag in fields.get("tags", "").split()] or None,
        "author": decode_id(fields.get("asker", "")) or None,
        "created_at": asked and asked.replace(tzinfo=asked.tzinfo or UTC).astimezone(UTC),
    }


def _read_tabbed(path: str | Path, text: str) -> Topics:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    for number, line in lines:
        cells = [_unquote(cell.strip()) for cell in line.rstrip().split("\t")]
        if len(cells) != 2 or not all(cells):
            raise InputError(f"{path}, line {number}: not a topic: write an id, one tab and the text")
        if number != lines[0][0] or cells[0].lower() not in _ID_HEADINGS:
            yield number, {"id": decode_id(cells[0]), "title": cells[1]}


def _unquote(cell: str) -> str:
    """Undo a spreadsheet's quoting. A CSV reader would also strip the marks from: "a phrase" and more."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell
