"""Turns text into term counts, by tokenizing, case folding, removing stop words and stemming.

A surface form is a token as the tokenizer gives it, and a term is its stem. One analyser serves both indexing
and queries, and is saved with the index.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from operator import sub
from typing import NamedTuple

import numpy as np
import Stemmer

from askwho._util.arrays import (
    Array,
    BoolArray,
    Float32Array,
    Int32Array,
    Int64Array,
    UInt8Array,
    UInt32Array,
)
from askwho._util.jit import i64, kernel
from askwho.index.analysis.languages import NO_LANGUAGE, stop_words_of
from askwho.index.analysis.tokenizer import TAG_MARK, character_classes, count_terms, tokenize
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.serialisable import Serialisable
from askwho.index.structures.sparse import Vector
from askwho.index.structures.string_pool import ABSENT, StringPool, look_up, pack, select, unpack

# Accents on Latin and Greek letters, Hebrew and Arabic vowel marks, and the Arabic tatweel.
_OPTIONAL_MARKS = re.compile("(?<=[a-zα-ω])[\u0300-\u036f]+|[\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u0640]")
_UNSEEN = -2


def fold(words: Sequence[str]) -> list[str]:
    """Return the words in lower case and without accents."""
    return [word.lower() if word.isascii() else _fold_unicode(word) for word in words]


def _fold_unicode(word: str) -> str:
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).lower()


@kernel
def _find_terms(
    text: UInt8Array,
    posts: int,
    classes: UInt8Array,
    table: Int32Array,
    letters: UInt8Array,
    starts: Int64Array,
    term_of: Int32Array,
) -> tuple[Array, Array, Array, Array]:
    """Tokenize packed posts, and look up each token's term.

    `table`, `letters` and `starts` are the pool of surface forms, and `term_of` gives the term of each form.

    Returns:
        Each token's term (`_UNSEEN` if its form is not in the pool), each token's weight, the number of
            tokens up to the end of each post, and the unseen tokens in packed form.
    """
    words, weights, ends = tokenize(text, posts, classes)
    terms = look_up(words, table, letters, starts, len(term_of), i64(0))[0]
    start = size = 0
    for word in range(len(terms)):
        if terms[word] != ABSENT:
            start += starts[terms[word] + 1] - starts[terms[word]]
            terms[word] = term_of[terms[word]]
            continue
        terms[word], letter = _UNSEEN, 1
        while letter:
            words[size] = letter = words[start]
            size, start = size + 1, start + 1
    return terms, weights, ends, words[:size]


class TokenCounts(NamedTuple):
    """Posts as a CSR matrix over their own packed surface forms, so that no vocabulary is needed."""

    surface_forms: UInt8Array
    ends: Int64Array
    keys: UInt32Array
    counts: Float32Array

    def only(self, chosen: BoolArray) -> "TokenCounts":
        """Return the posts for which `chosen` is true, without the forms that only the others use."""
        if chosen.all():
            return self
        sizes = np.diff(self.ends, prepend=0)
        cells = np.repeat(chosen, sizes)
        is_used = np.zeros(np.count_nonzero(self.surface_forms == 0), bool)
        is_used[self.keys[cells]] = True
        keys = (np.cumsum(is_used) - 1)[self.keys[cells]].astype(np.uint32)
        return TokenCounts(
            select(self.surface_forms, is_used), np.cumsum(sizes[chosen]), keys, self.counts[cells]
        )


def with_given_counts(tokens: TokenCounts, given: Mapping[int, Mapping[str, float]]) -> TokenCounts:
    """Return a copy with more words. `given` maps a post's position to its word counts."""
    surface_forms, sizes = unpack(tokens.surface_forms), np.diff(tokens.ends, prepend=0)
    words = [surface_forms[key] for key in tokens.keys.tolist()] + [
        word for counts in given.values() for word in counts
    ]
    weights = np.r_[tokens.counts, [count for counts in given.values() for count in counts.values()]]
    owners = np.r_[
        np.repeat(np.arange(len(sizes)), sizes), np.repeat(list(given), list(map(len, given.values())))
    ]
    order, pool = np.argsort(owners, kind="stable"), StringPool()
    keys = pool.add(pack([words[cell] for cell in order.tolist()])).astype(np.uint32)
    ends = np.cumsum(np.bincount(owners, minlength=len(sizes)))
    return TokenCounts(pool.packed(), ends, keys, weights[order].astype(np.float32))


def count_tokens(classes: UInt8Array, text: UInt8Array, posts: int) -> TokenCounts:
    """Tokenize posts and count their tokens. The arguments are those of `tokenize`."""
    words, weights, ends = tokenize(text, posts, classes)
    surface_forms = StringPool()
    rows = count_terms(surface_forms.add(words), weights, ends)
    return TokenCounts(surface_forms.packed(), *rows)


class Analyser(Serialisable):
    """The vocabulary. Each surface form is stemmed once, and after that costs one hash table look-up.

    Attributes:
        surface_forms: Every token that has been indexed.
        term_of: The term of each surface form, or `ABSENT` for a stop word.
        terms: The stems.
        is_tag: Whether each term is a whole tag.
    """

    def __init__(self, language: str = "english") -> None:
        self.language = language
        self.stop_words = sorted(set(fold(stop_words_of(language))))
        self.classes = character_classes()
        self.surface_forms = StringPool()
        self.term_of = GrowableArray(np.int32)
        self.terms = StringPool()
        self.is_tag = GrowableArray(np.bool_)
        self.after_load()

    def after_load(self) -> None:
        self._stop_words = frozenset(self.stop_words)

    def learn(self, tokens: TokenCounts) -> tuple[Array, Array, Array]:
        """Add the posts' new words to the vocabulary, and return CSR arrays (row ends, terms, counts)."""
        surface_forms = self.surface_forms.add(tokens.surface_forms)
        self.term_of.extend(self.terms.add(self._stems(self.surface_forms.since(len(self.term_of)))))
        first_letters = self.terms.letters.array[self.terms.starts[len(self.is_tag) : len(self.terms)]]
        self.is_tag.extend(first_letters == ord(TAG_MARK))
        return count_terms(self.term_of.array[surface_forms].take(tokens.keys), tokens.counts, tokens.ends)

    def analyse(self, title: str, body: str = "", tags: Sequence[str] = ()) -> Vector:
        """Return the counts of those of a question's terms that are in the vocabulary."""
        return self.analyse_many(pack([title, body, "\n".join(tags)]), 1)[0][0]

    def analyse_many(self, text: UInt8Array, posts: int) -> list[tuple[Vector, int]]:
        """Analyse posts that are packed as for `tokenize`, without changing the vocabulary.

        Returns:
            For each post, the counts of its known terms, and its number of distinct terms, known or not.
        """
        forms = self.surface_forms
        terms, weights, ends, unseen = _find_terms(
            text, posts, self.classes, forms.table, forms.letters.array, forms.starts, self.term_of.array
        )
        if len(unseen):
            terms[terms == _UNSEEN] = self._number_unseen(self._stems(unpack(unseen)))
        ends, keys, counts = count_terms(terms, weights, ends)
        ends = ends.tolist()
        lengths = list(map(sub, ends, [0, *ends]))
        if len(unseen) and not (is_known := keys < len(self.terms)).all():
            ends = np.concatenate(([0], is_known.cumsum())).take(ends).tolist()
            keys, counts = keys[is_known], counts[is_known]
        return [
            (Vector(keys[start:end], counts[start:end]), length)
            for start, end, length in zip([0, *ends], ends, lengths, strict=False)
        ]

    def _number_unseen(self, stems: UInt8Array) -> list[int]:
        """Return the term of each packed stem. Unknown stems get numbers beyond the vocabulary."""
        first, new = len(self.terms), dict[str, int]()
        return [
            new.setdefault(stem, first + len(new)) if stem and term == ABSENT else term
            for stem, term in zip(unpack(stems), self.terms.find(stems).tolist(), strict=True)
        ]

    def shown(self, term: int) -> str:
        """Return a term as a whole word, which is the first of its surface forms that was indexed.

        That is likely to be a common form, whereas the shortest is often a slip or a cut-off word.
        """
        return self.surface_forms[int(np.argmax(self.term_of.array == term))].removeprefix(TAG_MARK)

    def shown_many(self, terms: Array) -> list[str]:
        """Return `shown` for each term, with one pass over the vocabulary for all of them."""
        forms = np.flatnonzero(np.isin(self.term_of.array, terms))
        found, first = np.unique(self.term_of.array[forms], return_index=True)
        chosen = forms[first[found.searchsorted(terms)]]
        return [self.surface_forms[form].removeprefix(TAG_MARK) for form in chosen.tolist()]

    def _stems(self, surface_forms: Sequence[str]) -> Array:
        stop_words = self._stop_words
        # A stemmer is cheap to make and must not be shared between threads.
        stem = str if self.language == NO_LANGUAGE else Stemmer.Stemmer(self.language, 0).stemWord
        # The tokenizer has folded ASCII already.
        words = [word if word.isascii() else _fold_unicode(word) for word in surface_forms]
        return pack(["" if word in stop_words else stem(word) if word.isalpha() else word for word in words])
