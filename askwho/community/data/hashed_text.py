"""Feature hashing of texts, and an inverted index that compares a text with earlier questions."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.index.analysis.tokenizer import character_classes, count_terms, tokenize
from askwho.index.structures.string_pool import digests, pack, unpack

HASH_BUCKETS = 2**20
# Marks the token that stands for the author of a post.
AUTHOR_PREFIX = "_author_"
# A word that fewer earlier questions have used stands in for a misspelt one.
FAMILIAR_AFTER = 2
_MAX_POSTINGS_READ = 300
_MIX = np.uint64(0x9E3779B97F4A7C15)


class TermCounts(NamedTuple):
    """The term frequencies of several texts, in CSR form.

    Attributes:
        ends: Integers, (texts,). Where each text's entries end in the other two arrays.
        codes: int32, (entries,). The hash bucket of each distinct term.
        counts: Floats, (entries,). How often the term occurs in the text.
    """

    ends: Array
    codes: Array
    counts: Array

    @property
    def owners(self) -> Array:
        """The text that each entry belongs to."""
        return np.arange(len(self.ends)).repeat(self.ends - np.concatenate(([0], self.ends[:-1])))


class HashedTexts(NamedTuple):
    """The tokens of several texts, in order, from the index's tokenizer.

    Attributes:
        packed: The bytes of all tokens.
        hashes: A 64-bit hash of each token.
        ends: Where each text's tokens end in `hashes`.
    """

    packed: Array
    hashes: Array
    ends: Array

    @classmethod
    def of(
        cls, titles: Sequence[str | None], bodies: Sequence[str | None], tags: Sequence[Sequence[str]] = ()
    ) -> "HashedTexts":
        fields = zip(titles, bodies, map("\n".join, tags) if tags else repeat(""), strict=False)
        text = pack(field or "" for field in chain.from_iterable(fields))
        packed, weights, ends = tokenize(text, len(titles), character_classes())
        return cls(packed, digests(packed, len(weights)), ends)

    def tokens(self) -> list[list[str]]:
        """Return each text's tokens as strings."""
        words, ends = unpack(self.packed), self.ends.tolist()
        return [words[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def codes(self, pairs: bool = False) -> Array:
        """Return each token's hash bucket. With `pairs`, a second column has that of the bigram it ends."""
        hashes = self.hashes
        if pairs:
            earlier = np.concatenate([np.zeros(1, np.uint64), hashes])
            earlier[self.ends] = 0
            hashes = np.column_stack([hashes, earlier[:-1] * _MIX + hashes + np.uint64(1)])
        return (hashes * _MIX >> np.uint64(32)).astype(np.int32) & (HASH_BUCKETS - 1)

    def term_counts(self, pairs: bool = False) -> TermCounts:
        codes = self.codes(pairs).ravel()
        ends = 2 * self.ends if pairs else self.ends
        return TermCounts(*count_terms(codes, np.ones(len(codes), np.float32), ends))


def cosines(one: TermCounts, other: TermCounts) -> Array:
    """Return the cosine of the term frequencies of each text in `one` and its counterpart in `other`."""
    owners, other_owners, texts = one.owners, other.owners, len(one.ends)
    _, shared, other_shared = np.intersect1d(
        owners * HASH_BUCKETS + one.codes, other_owners * HASH_BUCKETS + other.codes, True, True
    )
    products = np.bincount(owners[shared], one.counts[shared] * other.counts[other_shared], texts)
    squares = np.bincount(owners, one.counts**2, texts) * np.bincount(other_owners, other.counts**2, texts)
    return products / np.sqrt(np.maximum(squares, 1))


class Postings(NamedTuple):
    """An inverted index from hash buckets to questions, which are numbered in time order.

    Attributes:
        starts: int64, (HASH_BUCKETS + 1,). Where each bucket's postings start in `questions`.
        questions: int64, (postings,). The questions that have each bucket's term, oldest first.
        lengths: int64, (questions,). The number of distinct terms in each question.
    """

    starts: Array
    questions: Array
    lengths: Array


@kernel
def _compare_with_earlier(postings: Postings, texts: TermCounts, earlier: Array, depth: int) -> Array:
    """Score each text against earlier questions, term at a time, by the IDF of the terms that they share.

    Args:
        postings: The index of all questions.
        texts: The terms of the texts.
        earlier: int64, (texts,). How many questions had been asked before each text.
        depth: How many of each term's latest postings are read.

    Returns:
        float64, (texts, 4). The columns are the number of unfamiliar terms, the mean IDF, the similarity to
        the nearest question, and that question's number or -1.
    """
    out = np.zeros((len(texts.ends), 4))
    overlap = np.zeros(len(postings.lengths), np.float32)
    touched = np.empty(len(postings.lengths) + 1, np.int64)
    start = 0
    for text, end in enumerate(texts.ends):
        touched_count, total_idf, best = 0, 1e-9, 0.0
        for code in texts.codes[start:end]:
            questions = postings.questions[postings.starts[code] : postings.starts[code + 1]]
            document_frequency = np.searchsorted(questions, earlier[text])
            idf = np.log((earlier[text] + 2) / (document_frequency + 1))
            out[text, 0] += document_frequency < FAMILIAR_AFTER
            total_idf += idf
            for question in questions[max(document_frequency - depth, 0) : document_frequency]:
                # The entry is kept only if the question is new. A branch here could not be predicted.
                touched[touched_count] = question
                touched_count += overlap[question] == 0
                overlap[question] += idf
        out[text, 1], out[text, 3] = total_idf / max(end - start, 1), -1
        for question in touched[:touched_count]:
            # The penalty only lowers a score, so most questions are ruled out without it.
            if overlap[question] > best:
                length_penalty = min(np.sqrt((end - start) / postings.lengths[question]), 1)
                if overlap[question] * length_penalty > best:
                    best, out[text, 3] = overlap[question] * length_penalty, question
            overlap[question] = 0
        out[text, 2], start = best / total_idf, end
    return out


class QuestionPostings:
    """An inverted index of questions that can be searched as of any time."""

    def __init__(self, words: HashedTexts, times: Array, rows: Array) -> None:
        term_counts = words.term_counts()
        self._postings = Postings(
            starts=np.r_[0, np.cumsum(np.bincount(term_counts.codes, minlength=HASH_BUCKETS))],
            questions=term_counts.owners[np.argsort(term_counts.codes, kind="stable")],
            lengths=np.diff(term_counts.ends, prepend=0),
        )
        self._times, self._rows = times, np.r_[rows, -1]

    def compare_with_earlier(
        self, words: HashedTexts, times: Array, compare: bool = True
    ) -> dict[str, Array]:
        """Compare each text with the questions that were asked before its time.

        Returns:
            Arrays by name: the number of `unfamiliar` terms, the terms' mean `idf`, the `similarity` to the
                nearest question, and that question's `row` or -1. The last two need `compare`.
        """
        earlier = self._times.searchsorted(times)
        depth = _MAX_POSTINGS_READ if compare else 0
        unfamiliar, idf, similarity, nearest = _compare_with_earlier(
            self._postings, words.term_counts(), earlier, depth
        ).T
        row = self._rows[nearest.astype(int)]
        return {"unfamiliar": unfamiliar, "idf": idf, "similarity": similarity, "row": row}
