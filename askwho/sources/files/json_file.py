"""Reads JSON values from a file: a single one, one on each line, or several one after another."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from askwho.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_DOCUMENT_SIZE = 512 * 2**20
MAX_DEPTH = 100
CHUNK_SIZE = 2**20

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_KEY = re.compile(rb'"(\w++)"\s*+:')


def peek(path: Path, size: int = 2**16) -> frozenset[str]:
    """Return the keys, at any depth, in the first `size` bytes. The set is empty if the file is not JSON."""
    with path.open("rb") as file:
        return _keys_in(file.read(size))


# One format after another asks for the keys of the same file.
@lru_cache(maxsize=1)
def _keys_in(head: bytes) -> frozenset[str]:
    if not re.match(rb"(?:\xef\xbb\xbf)?\s*[\[{]", head):
        return frozenset()
    return frozenset(map(bytes.decode, set(_KEY.findall(head))))


def documents(path: Path, name: str) -> Iterator[tuple[int, Any]]:
    """Yield the first line number and the value of each top-level value. Messages call the file `name`."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text, start, line, ended = "", 0, 1, False
            while not ended:
                # Doubling keeps the repeated attempts on one large document linear in all.
                wanted = min(max(CHUNK_SIZE, len(text) - start), MAX_DOCUMENT_SIZE + 1 - len(text) + start)
                fresh = file.read(wanted)
                text, start, ended = text[start:] + fresh, 0, len(fresh) < wanted
                while True:
                    begin = _SPACE.match(text, start).end()  # type: ignore[union-attr]
                    line, start = line + text.count("\n", start, begin), begin
                    if start == len(text) or not (found := _decode(text, start, ended, name, line)):
                        break
                    yield line, found[0]
                    line, start = line + text.count("\n", start, found[1]), found[1]
                if len(text) - start > MAX_DOCUMENT_SIZE:
                    raise InputError(
                        f"{name}, line {line}: a JSON value of over {MAX_DOCUMENT_SIZE:,} characters; "
                        "write one item on each line, as jq -c '.[]' does"
                    )
    except UnicodeError:
        raise InputError(f"{name}: not UTF-8 text; save the file as UTF-8") from None


def _decode(text: str, start: int, ended: bool, name: str, line: int) -> tuple[Any, int] | None:
    """Return the value at `start` and where it ends, or None if more text must be read first."""
    too_deep = f"{name}, line {line}: nested over {MAX_DEPTH} levels deep; give the export as it was saved"
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        # No JSON token spans lines, so a fault before the last line break is not due to the cut.
        if not ended and text.find("\n", error.pos) < 0:
            return None
        line += text.count("\n", start, error.pos)
        raise InputError(
            f"{name}, line {line}: broken or cut-off JSON ({error.msg}); fix that line or export again"
        ) from None
    except RecursionError:
        raise InputError(too_deep) from None
    except ValueError:
        raise InputError(f"{name}, line {line}: a number with thousands of digits; remove it") from None
    if _is_too_deep(value):
        raise InputError(too_deep)
    return value, end


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) is dict or type(inner) is list
        ]
        if not level:
            return False
    return True
