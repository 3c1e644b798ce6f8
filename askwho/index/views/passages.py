"""An inverted index of passages, which are the units of evidence in expert search.

A passage is a document, or an answer together with the question that it answers. A refresh numbers passages
by date, and later ones follow in the order of the event log. As in Lucene, one that is retracted is only
marked as deleted, and stays in the postings and the term statistics until the next refresh.
"""

import numpy as np

from askwho._util.arrays import Array, Int32Array, StructArray, StructRow
from askwho._util.jit import f32, inlined, kernel, u32, u64
from askwho.index.corpus.event_log import ANSWERED, DOCUMENTED
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import ROWS_AT_ONCE, MutablePostings, RowArrays
from askwho.index.structures.string_pool import ABSENT
from askwho.index.views.base import EventBatch, IndexState, View

# A refresh keeps only a term's latest so many postings, so memory grows more slowly than the collection.
POSTINGS_KEPT = 8000
# A post with this many distinct terms has half the quality of a very long one.
HALF_QUALITY_LENGTH = 5

PASSAGE = np.dtype(
    [
        ("time", "f8"),
        ("row", "i4"),  # the row of the answer or the document
        ("slot", "i4"),  # its author
        ("question", "i4"),  # the number of the question that it answers, or `ABSENT` for a document
        ("quality", "f4"),  # a prior that grows with the post's length, up to 1; 0 if it is deleted
    ]
)
TERM = np.dtype(
    [
        ("doc_freq", "i4"),  # the number of passages with the term
        ("doc_freq_at_refresh", "i4"),
        ("log_doc_freq", "f4"),  # log(1 + `doc_freq_at_refresh`), so that no posting needs a logarithm
        ("tf_sum", "f4"),  # the sum of its logarithmic term frequency over those passages
        ("count", "f4"),  # working space, which is 0 between passages
    ]
)


# A table spares a branch and a logarithm for the usual counts, which are small whole numbers.
_LOG_TF = 1 + np.log(np.arange(256, dtype=np.float32).clip(1))


@inlined
def log_tf(count: float) -> float:
    """Return the logarithmic term frequency, 1 + log(count)."""
    return _LOG_TF[u32(count)] if count < len(_LOG_TF) else f32(1 + np.log(count))


@inlined
def passage_idf(passages: int, doc_freq: int) -> float:
    """Return the smoothed IDF, which is positive even for a term that every passage has."""
    return np.log((passages + 2) / (doc_freq + 1))


@inlined
def idf_at_refresh(term: StructRow, highest_idf: float) -> float:
    """Return `passage_idf` as of the last refresh, given a `TERM` record and the IDF of an unseen term."""
    return highest_idf - term["log_doc_freq"]


@kernel
def _postings_of(
    texts: RowArrays, rows: Int32Array, first: int, terms: StructArray, passages_at_refresh: int
) -> tuple[Array, Array, Array]:
    """Count new passages into `terms`, the `TERM` records, and return their postings.

    `rows` has the shape (passages, 2): each passage's own row, and its question's row or `ABSENT`. `first` is
    the number of the first of them. The result is the term, passage and unit TF-IDF weight of each posting.
    """
    starts, keys, counts = texts
    total = 0
    for row in rows.ravel():
        total += 0 if row == ABSENT else starts[row + 1] - starts[row]
    found, owners = np.empty(total, np.uint32), np.empty(total, np.uint32)
    weights = np.empty(total, np.float32)
    done, highest_idf = 0, f32(passage_idf(passages_at_refresh, 0))
    for place in range(len(rows)):
        start = end = done
        for row in rows[place]:
            if row != ABSENT:
                for cell in range(u64(starts[row]), u64(starts[row + 1])):
                    # The term is always written, but kept only on its first visit. This spares a branch.
                    term, found[u64(end)] = terms[keys[cell]], keys[cell]
                    end += term["count"] == 0
                    term["count"] += counts[cell]
        square = 0.0
        for cell in range(start, end):
            term = terms[found[cell]]
            tf = log_tf(term["count"])
            weight = tf * idf_at_refresh(term, highest_idf)
            square += weight * weight
            term["count"] = 0
            term["doc_freq"] += 1
            term["tf_sum"] += tf
            if term["doc_freq"] > term["doc_freq_at_refresh"] - POSTINGS_KEPT:
                found[done], owners[done], weights[done] = found[cell], first + place, weight
                done += 1
        for cell in range(start, done):
            weights[cell] /= np.sqrt(square)
    return found[:done], owners[:done], weights[:done]


@kernel
def _mark_deleted(passages: StructArray, passage_of: Int32Array, rows: Array, signs: Array, new: int) -> None:
    """Record the passage of each added row, counting from `new`, and delete that of each retracted row."""
    for event in range(len(rows)):
        if signs[event] > 0:
            passage_of[rows[event]] = new
            new += 1
        else:
            passages[passage_of[rows[event]]]["quality"] = 0


def _rows_of(events: StructArray) -> Int32Array:
    """Return, for each event, its own row and the row of the question that it answers or `ABSENT`."""
    question_rows = np.where(events["role"] == ANSWERED, events["question_row"], ABSENT)
    return np.column_stack([events["row"], question_rows])


class PassageIndex(View):
    """An inverted index of passages, with TF-IDF weights that are normalised to unit length.

    Attributes:
        postings: A term's row holds (passage number, weight), oldest passage first.
        passages: A `PASSAGE` record for each passage.
        terms: A `TERM` record for each term.
        passage_of: The latest passage of each history row that has had one.
        passages_at_refresh: The number of passages at the last refresh.
    """

    built_at_refresh = True

    def __init__(self, index: IndexState) -> None:
        places = np.concatenate([index.places_at_refresh(role) for role in (DOCUMENTED, ANSWERED)])
        places = places[index.events["time"][places].argsort(kind="stable")]
        doc_freq = np.zeros(index.vocabulary_size, np.int64)
        for events in index.events_at(places):
            rows = _rows_of(events).ravel()
            present = np.flatnonzero(rows != ABSENT)
            doc_freq += index.history.texts.doc_freq(rows[present], present // 2, len(doc_freq))
        self.postings = MutablePostings(np.minimum(doc_freq, POSTINGS_KEPT))
        self.passages = GrowableArray(PASSAGE)
        self.passage_of = GrowableArray(np.int32)
        self.terms = GrowableArray(TERM)
        self.terms.grow_to(len(doc_freq))
        self.terms.array["doc_freq_at_refresh"] = doc_freq
        self.terms.array["log_doc_freq"] = np.log1p(doc_freq)
        self.passages_at_refresh = len(places)
        self.passages.reserve(len(places))
        for events in index.events_at(places):
            self._add(index, events)

    def apply(self, index: IndexState, batch: EventBatch) -> None:
        self.terms.grow_to(index.vocabulary_size)
        self.postings.spans.grow_to(index.vocabulary_size)
        roles = batch.events["role"]
        self._add(index, batch.events.compress((roles == ANSWERED) | (roles == DOCUMENTED)))

    def _add(self, index: IndexState, events: StructArray) -> None:
        history = index.history
        self.passage_of.grow_to(len(history.posts))
        if not len(events):
            return
        first, added = len(self.passages), events.compress(events["sign"] > 0)
        self.passages.grow_to(first + len(added))
        new = self.passages.array[first:]
        for name in ("time", "row", "slot"):
            new[name] = added[name]
        new["question"] = np.where(added["role"] == ANSWERED, added["question"], ABSENT)
        lengths = history.posts.array["length"][added["row"]] + 1
        new["quality"] = lengths / (lengths + HALF_QUALITY_LENGTH)
        _mark_deleted(
            self.passages.array, self.passage_of.array, events["row"].copy(), events["sign"].copy(), first
        )
        texts = history.texts.arrays
        for start in range(0, len(added), ROWS_AT_ONCE):
            rows = _rows_of(added[start : start + ROWS_AT_ONCE])
            postings = _postings_of(texts, rows, first + start, self.terms.array, self.passages_at_refresh)
            self.postings.add(*postings, appends=True)
