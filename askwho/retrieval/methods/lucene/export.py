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

_CELL = np.dtype([("slot", "u4"), ("term", "u4"), ("count", "u4")])
_SPLITS_A_TERM = re.compile(r"[\s%]")


def _token(term: str) -> str:
    """A tag may hold spaces, where Lucene would cut it."""
    return _SPLITS_A_TERM.sub(lambda match: quote(match[0]), term) + " "


def _edges(sizes: Array) -> list[int]:
    """Where to cut these into runs that sum to about `CELLS_AT_ONCE`."""
    runs = np.cumsum(sizes, dtype=np.int64) // CELLS_AT_ONCE
    return [0, *(np.flatnonzero(np.diff(runs)) + 1).tolist(), len(sizes)]


def _cells_by_slot(index: Index) -> Iterator[Array]:
    """Profiles are held term by term. They are turned round on disk, a run of slots to a file."""
    rows, slot_edges = index.question_profiles.postings, _edges(index.question_profiles.lengths.array)
    with tempfile.TemporaryDirectory(prefix="askwho-") as folder:
        files = [Path(folder, str(run)) for run in range(len(slot_edges) - 1)]
        for first, end in pairwise(_edges(rows.sizes)):
            places, slots, counts = rows.cells(slice(first, end))
            cells = np.empty(len(slots), _CELL)
            cells["slot"], cells["term"], cells["count"] = slots, places + first, counts
            cells = cells[np.argsort(slots, kind="stable")]
            parts = np.split(cells, np.searchsorted(cells["slot"], slot_edges[1:-1]))
            for path, part in zip(files, parts, strict=True):
                with path.open("ab") as file:
                    part.tofile(file)
        for path in files:
            if len(cells := np.fromfile(path, _CELL)):
                cells = cells[np.argsort(cells["slot"], kind="stable")]
                yield from np.split(cells, np.flatnonzero(np.diff(cells["slot"])) + 1)


def profile_texts(index: Index) -> Iterator[tuple[int, str]]:
    """Each slot whose profile has a term, in order, with its text."""
    tokens = np.array([_token(term) for term in index.history.analyser.terms.since(0)], object)
    for cells in _cells_by_slot(index):
        yield int(cells["slot"][0]), "".join(tokens[cells["term"]] * cells["count"])[:-1]


def query_text(query: Query) -> str:
    terms, counts = query.words
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_QUERY_TERMS])
    spelled = query.index.history.analyser.terms
    return "".join(_token(spelled[int(terms[place])]) * int(counts[place]) for place in kept)[:-1]


def write_profiles(file: TextIO, index: Index, as_field: Callable[[str], str]) -> int:
    """Anserini's JsonCollection. `as_field` makes an id fit for a run file. Returns how many were written."""
    written = 0
    for slot, text in profile_texts(index):
        person = as_field(index.history.people[int(index.person_of[slot])])
        file.write(json.dumps({"id": person, "contents": text}) + "\n")
        written += 1
    return written


def write_queries(file: TextIO, queries: Iterable[tuple[str, Query]]) -> int:
    """Topics, without those that have no known term. Returns how many were written."""
    # From its other topic formats pyserini reads "007" as 7, and then cannot sort it among text ids.
    written = 0
    file.write("{")
    for identifier, query in queries:
        if text := query_text(query):
            file.write(f"{',' if written else ''}\n{json.dumps(identifier)}: {json.dumps({'title': text})}")
            written += 1
    file.write("\n}\n")
    return written
