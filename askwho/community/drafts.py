"""Reading a draft post from a text or JSON file."""

import json
import re
from pathlib import Path
from typing import Any

from askwho.errors import InputError

MAX_BYTES = 2**20
_TEXT, _ID = ((str,), "text"), ((str, int), "text or a whole number")
_FIELDS = {
    "title": _TEXT,
    "body": _TEXT,
    "tags": ((str, list), "a list, or text with commas"),
    "author": _ID,
    "parent_id": _ID,
    "created_at": ((str,), "a date in quotes"),
}
_HEADING_MARK = re.compile(r"^#+\s")


def read_draft(path: Path) -> dict[str, Any]:
    """Return the keyword arguments of `Model.check`, or raise `InputError` if the file is not a draft."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a draft may have 1 MiB at most; give one post")
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix.lower() != ".json":
            title, _, body = text.strip().partition("\n")
            return {"title": _HEADING_MARK.sub("", title).strip(), "body": body.strip()}
        post = json.loads(text)
    except ValueError as error:
        raise InputError(f"{path}: cannot be read ({error}); save it as UTF-8 text or JSON") from None
    if not isinstance(post, dict):
        raise InputError(f"{path}: give one object, with any of {', '.join(_FIELDS)}")
    draft = {name: post[name] for name in _FIELDS if post.get(name) not in (None, "")}
    for name, value in draft.items():
        types, wanted = _FIELDS[name]
        if type(value) not in types:
            raise InputError(f"{path}: give `{name}` as {wanted}")
    return draft
