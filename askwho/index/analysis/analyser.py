"""Text to term counts. One analyser serves indexing and asking, and is saved with the index."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from operator import sub
from typing import NamedTuple

import numpy as np
import Stemmer

from askwho._util.arrays import Array
from askwho._util.jit import i64, kernel
from askwho.index.analysis.languages import NO_LANGUAGE, stop_words_of
from askwho.index.analysis.tokenizer import TAG_MARK, character_classes, count_terms, tokenize
from askwho.index.cache.serialisable import Serialisable
from askwho.index.structures.growable import GrowableArray
from askwho.index.structures.sparse import Vector
from askwho.index.structures.string_pool import ABSENT, StringPool, look_up, pack, select, unpack

# Accents on Latin and Greek letters, Hebrew and Arabic vowel marks, and the Arabic stretch.
_OPTIONAL_MARKS = re.compile("(?<=[a-zα-ω])[\u0300-\u036f]+|[\u0591-\u05bd\u05c1\u05c2\u064b-\u0652\u0640]")
_UNSEEN = -2


def fold(words: Sequence[str]) -> list[str]:
    """Without letter case and accents."""
    return [word.lower() if word.isascii() else _fold_wide(word) for word in words]


def _fold_wide(word: str) -> str:
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", word).casefold())
    return unicodedata.normalize("NFC", bare).lower()


@kernel
def _find_terms(
    text: Array, posts: int, classes: Array, table: Array, letters: Array, starts: Array, term_of: Array
) -> tuple[Array, Array, Array, Array]:
    """Each word's term and weight, where each post ends, and the packed spellings that are `_UNSEEN`."""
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
    """Posts as compressed rows over their own packed spellings, which needs no vocabulary."""

    spellings: Array
    ends: Array
    keys: Array
    counts: Array

    def only(self, chosen: Array) -> "TokenCounts":
        """The posts at the true places of `chosen`, without the spellings that only the others use."""
        if chosen.all():
            return self
        sizes = np.diff(self.ends, prepend=0)
        cells = np.repeat(chosen, sizes)
        is_used = np.zeros(np.count_nonzero(self.spellings == 0), bool)
        is_used[self.keys[cells]] = True
        keys = (np.cumsum(is_used) - 1)[self.keys[cells]].astype(np.uint32)
        return TokenCounts(
            select(self.spellings, is_used), np.cumsum(sizes[chosen]), keys, self.counts[cells]
        )


def with_given_counts(counted: TokenCounts, given: Mapping[int, Mapping[str, float]]) -> TokenCounts:
    """Add words that are counted already to the posts at some places. Spellings are numbered by first use."""
    spellings, sizes = unpack(counted.spellings), np.diff(counted.ends, prepend=0)
    words = [spellings[key] for key in counted.keys.tolist()] + [
        word for counts in given.values() for word in counts
    ]
    weights = np.r_[counted.counts, [count for counts in given.values() for count in counts.values()]]
    owners = np.r_[
        np.repeat(np.arange(len(sizes)), sizes), np.repeat(list(given), list(map(len, given.values())))
    ]
    order, pool = np.argsort(owners, kind="stable"), StringPool()
    keys = pool.add(pack([words[cell] for cell in order.tolist()])).astype(np.uint32)
    ends = np.cumsum(np.bincount(owners, minlength=len(sizes)))
    return TokenCounts(pool.packed(), ends, keys, weights[order].astype(np.float32))


def count_tokens(classes: Array, text: Array, posts: int) -> TokenCounts:
    words, weights, ends = tokenize(text, posts, classes)
    spellings = StringPool()
    rows = count_terms(spellings.add(words), weights, ends)
    return TokenCounts(spellings.packed(), *rows)


class Analyser(Serialisable):
    """Folds and stems each distinct spelling once; after that a word costs one table look-up."""

    def __init__(self, language: str = "english") -> None:
        self.language = language
        self.stop_words = sorted(set(fold(stop_words_of(language))))
        self.classes = character_classes()
        self.spellings = StringPool()
        self.term_of = GrowableArray(np.int32)
        self.terms = StringPool()
        self.is_tag = GrowableArray(np.bool_)
        self.after_load()

    def after_load(self) -> None:
        self._stop_words = frozenset(self.stop_words)

    def learn(self, counted: TokenCounts) -> tuple[Array, Array, Array]:
        """The compressed rows of posts, by term. Their new words join the vocabulary."""
        spellings = self.spellings.add(counted.spellings)
        self.term_of.extend(self.terms.add(self._stems(self.spellings.since(len(self.term_of)))))
        first_letters = self.terms.letters.array[self.terms.starts[len(self.is_tag) : len(self.terms)]]
        self.is_tag.extend(first_letters == ord(TAG_MARK))
        return count_terms(self.term_of.array[spellings].take(counted.keys), counted.counts, counted.ends)

    def analyse(self, title: str, body: str = "", tags: Sequence[str] = ()) -> Vector:
        """The counts of a question's known terms."""
        return self.analyse_many(pack([title, body, "\n".join(tags)]), 1)[0][0]

    def analyse_many(self, text: Array, posts: int) -> list[tuple[Vector, int]]:
        """For each post: its known terms, and how many terms it has, known or not."""
        known = self.spellings
        terms, weights, ends, unseen = _find_terms(
            text, posts, self.classes, known.table, known.letters.array, known.starts, self.term_of.array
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

    def _number_unseen(self, stems: Array) -> list[int]:
        """Stems that are not in the vocabulary get numbers beyond it."""
        first, new = len(self.terms), dict[str, int]()
        return [
            new.setdefault(stem, first + len(new)) if stem and term == ABSENT else term
            for stem, term in zip(unpack(stems), self.terms.find(stems).tolist(), strict=True)
        ]

    def shown(self, term: int) -> str:
        """A term as people write it: the shortest spelling that was seen."""
        spellings = (self.spellings[int(number)] for number in np.flatnonzero(self.term_of.array == term))
        return min(spellings, key=len).removeprefix(TAG_MARK)

    def _stems(self, spellings: Sequence[str]) -> Array:
        stop_words = self._stop_words
        # A stemmer is cheap to make and must not be shared between threads.
        stem = str if self.language == NO_LANGUAGE else Stemmer.Stemmer(self.language, 0).stemWord
        # The tokenizer has folded ASCII already.
        words = [word if word.isascii() else _fold_wide(word) for word in spellings]
        return pack(["" if word in stop_words else stem(word) if word.isalpha() else word for word in words])
