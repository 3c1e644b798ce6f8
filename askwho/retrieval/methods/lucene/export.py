"""Profiles and questions as analysed text for Lucene: each term as often as it counts, between spaces."""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import TextIO
from urllib.parse import quote

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.retrieval.query import Query

CELLS_AT_ONCE = 2_000_000
# Lucene refuses a query with more distinct terms.
MAX_QUERY_TERMS = 1024

_POSTING = np.dtype([("slot", "u4"), ("term", "u4"), ("count", "u4")])
_SPLITS_A_TERM = re.compile(r"[\s%]")


def _token(term: str) -> str:
    """Percent-encode the spaces that a tag may hold, where Lucene would split it, and append a space."""
    return _SPLITS_A_TERM.sub(lambda match: quote(match[0]), term) + " "


def _chunk_edges(sizes: Array) -> list[int]:
    """Return the boundaries of consecutive chunks whose sizes sum to about `CELLS_AT_ONCE`."""
    runs = np.cumsum(sizes, dtype=np.int64) // CELLS_AT_ONCE
    return [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(sizes)]


def _postings_by_slot(index: Index) -> Iterator[Array]:
    """Yield each slot's postings. The inverted index is transposed on disk, a chunk of slots to a file."""
    inverted, slot_edges = (
        index.question_profiles.postings,
        _chunk_edges(index.question_profiles.lengths.array),
    )
    with tempfile.TemporaryDirectory(prefix="askwho-") as folder:
        files = [Path(folder, str(run)) for run in range(len(slot_edges) - 1)]
        for first, end in pairwise(_chunk_edges(inverted.sizes)):
            places, slots, counts = inverted.cells(slice(first, end))
            postings = np.empty(len(slots), _POSTING)
            postings["slot"], postings["term"], postings["count"] = slots, places + first, counts
            postings = postings[np.argsort(slots, kind="stable")]
            parts = np.split(postings, np.searchsorted(postings["slot"], slot_edges[1:-1]))
            for path, part in zip(files, parts, strict=True):
                with path.open("ab") as file:
                    part.tofile(file)
        for path in files:
            if len(postings := np.fromfile(path, _POSTING)):
                postings = postings[np.argsort(postings["slot"], kind="stable")]
                yield from np.split(postings, np.flatnonzero(np.diff(postings["slot"])) + 1)


def profile_texts(index: Index) -> Iterator[tuple[int, str]]:
    """Yield the slot and the analysed text of each profile that has a term, in order of slot."""
    tokens = np.array([_token(term) for term in index.history.analyser.terms.since(0)], object)
    for postings in _postings_by_slot(index):
        yield int(postings["slot"][0]), "".join(tokens[postings["term"]] * postings["count"])[:-1]


def query_text(query: Query) -> str:
    """Return the analysed text of a question's `MAX_QUERY_TERMS` most frequent terms."""
    terms, counts = query.words
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_QUERY_TERMS])
    vocabulary = query.index.history.analyser.terms
    return "".join(_token(vocabulary[int(terms[place])]) * int(counts[place]) for place in kept)[:-1]


def write_profiles(file: TextIO, index: Index, as_field: Callable[[str], str]) -> int:
    """Write the profiles as an Anserini JsonCollection, and return how many there were.

    `as_field` encodes a person's id so that it can be a field of a run file.
    """
    written = 0
    for slot, text in profile_texts(index):
        person = as_field(index.history.people[int(index.person_of[slot])])
        file.write(json.dumps({"id": person, "contents": text}) + "\n")
        written += 1
    return written


def write_queries(file: TextIO, queries: Iterable[tuple[str, Query]]) -> int:
    """Write pairs of id and query as JSON topics, and return how many were written.

    A query with no known term is left out.
    """
    # From its other topic formats pyserini reads "007" as 7, and then cannot sort it among text ids.
    written = 0
    file.write("{")
    for identifier, query in queries:
        if text := query_text(query):
            file.write(f"{',' if written else ''}\n{json.dumps(identifier)}: {json.dumps({'title': text})}")
            written += 1
    file.write("\n}\n")
    return written
