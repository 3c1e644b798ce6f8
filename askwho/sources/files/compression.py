"""Recognises gzip, bzip2 and xz by a file's first bytes. Names mislead: browsers unpack but keep `.gz`."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable
from io import BufferedReader
from typing import Any

from askwho.errors import InputError

_OPENERS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    # "BZh" could begin a text, so the signature of the first block, or of the end, is required too.
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ZSTANDARD = b"\x28\xb5\x2f\xfd"
SIGNATURE_SIZE = 10


def opener_for(head: bytes) -> Callable[..., Any] | None:
    """Return the function that opens a file with these first bytes, or None if it is not compressed."""
    return next((opener for signature, opener in _OPENERS.items() if re.match(signature, head)), None)


def refuse_zstandard(head: bytes, name: str) -> None:
    """Raise an `InputError` if these first bytes are Zstandard's, which Python's library cannot unpack."""
    if head.startswith(_ZSTANDARD):
        raise InputError(f"{name}: compressed with Zstandard; unpack it with zstd -d --long=31")


def decompressing(file: BufferedReader, name: str) -> Any:
    """Return a stream of the file's uncompressed bytes, which is the file itself if it is not compressed."""
    head = file.peek(SIGNATURE_SIZE)
    refuse_zstandard(head, name)
    opener = opener_for(head)
    return opener(file) if opener else file
