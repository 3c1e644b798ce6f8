"""The stamp that says which code made a cache. A cache with another stamp is rebuilt, never read."""

import sys
import unicodedata
from functools import cache
from pathlib import Path

import Stemmer
import xxhash

_PACKAGE = Path(__file__).parents[2]


@cache
def code_stamp(*packages: str) -> str:
    """A digest of the source of these subpackages of askwho, and of the text libraries that they rely on.

    Hashing the source means that nobody has to remember to raise a version number after changing an
    analyser rule, a feature or an attribute's name.
    """
    digest = xxhash.xxh3_64(f"{Stemmer.version()} {unicodedata.unidata_version} {sys.byteorder}".encode())
    for package in packages:
        for path in sorted(
            path for path in (_PACKAGE / package).rglob("*") if path.suffix in (".py", ".npz")
        ):
            digest.update(path.read_bytes())
    return digest.hexdigest()
