"""Texts as hashed words, cut by the index's tokenizer."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho._util.jit import kernel
from askwho.index.analysis.tokenizer import character_classes, count_terms, tokenize
from askwho.index.structures.string_pool import digests, pack, unpack

CODES = 2**20
# A word that fewer earlier questions have used stands in for a misspelt one.
FAMILIAR_AFTER = 2
_USES_READ = 300
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Bags(NamedTuple):
    """Compressed rows: the distinct codes of each text, and their counts."""

    ends: Array
    codes: Array
    counts: Array

    @property
    def owners(self) -> Array:
        return np.arange(len(self.ends)).repeat(self.ends - np.concatenate(([0], self.ends[:-1])))


class Words(NamedTuple):
    """The words of several texts, in order."""

    packed: Array
    hashes: Array
    ends: Array

    @classmethod
    def of(
        cls, titles: Sequence[str | None], bodies: Sequence[str | None], tags: Sequence[Sequence[str]] = ()
    ) -> "Words":
        fields = zip(titles, bodies, map("\n".join, tags) if tags else repeat(""), strict=False)
        text = pack(field or "" for field in chain.from_iterable(fields))
        packed, weights, ends = tokenize(text, len(titles), character_classes())
        return cls(packed, digests(packed, len(weights)), ends)

    def spelled(self) -> list[list[str]]:
        words, ends = unpack(self.packed), self.ends.tolist()
        return [words[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def codes(self, pairs: bool = False) -> Array:
        """A column for each word and, with `pairs`, one for it and the word before it in its text."""
        hashes = self.hashes
        if pairs:
            earlier = np.concatenate([np.zeros(1, np.uint64), hashes])
            earlier[self.ends] = 0
            hashes = np.column_stack([hashes, earlier[:-1] * _MIX + hashes + np.uint64(1)])
        return (hashes * _MIX >> np.uint64(32)).astype(np.int32) & (CODES - 1)

    def bags(self, pairs: bool = False) -> Bags:
        codes = self.codes(pairs).ravel()
        return Bags(*count_terms(codes, np.ones(len(codes), np.float32), self.ends * (1 + pairs)))


def cosines(one: Bags, other: Bags) -> Array:
    """Of each text with its counterpart, by word counts."""
    owners, other_owners, texts = one.owners, other.owners, len(one.ends)
    _, shared, other_shared = np.intersect1d(
        owners * CODES + one.codes, other_owners * CODES + other.codes, True, True
    )
    products = np.bincount(owners[shared], one.counts[shared] * other.counts[other_shared], texts)
    squares = np.bincount(owners, one.counts**2, texts) * np.bincount(other_owners, other.counts**2, texts)
    return products / np.sqrt(np.maximum(squares, 1))


@kernel
def _look_back(starts: Array, users: Array, sizes: Array, bags: tuple, earlier: Array, depth: int) -> Array:
    """For each text: its unfamiliar words, its words' mean rarity, its best likeness, and to which."""
    ends, codes, _ = bags
    out, shared = np.zeros((len(ends), 4)), np.zeros(len(sizes), np.float32)
    touched = np.empty(len(sizes), np.int64)
    start = 0
    for text, end in enumerate(ends):
        count, total = 0, 1e-9
        for code in codes[start:end]:
            using = users[starts[code] : starts[code + 1]]
            uses = np.searchsorted(using, earlier[text])
            rarity = np.log((earlier[text] + 2) / (uses + 1))
            out[text, 0] += uses < FAMILIAR_AFTER
            total += rarity
            for question in using[max(uses - depth, 0) : uses]:
                if not shared[question]:
                    touched[count] = question
                    count += 1
                shared[question] += rarity
        out[text, 1], out[text, 3] = total / max(end - start, 1), -1
        for question in touched[:count]:
            likeness = shared[question] / total * min(np.sqrt((end - start) / sizes[question]), 1)
            if likeness > out[text, 2]:
                out[text, 2], out[text, 3] = likeness, question
            shared[question] = 0
        start = end
    return out


class Lexicon:
    """For each word, the questions that used it, oldest first."""

    def __init__(self, words: Words, times: Array, rows: Array) -> None:
        bags = words.bags()
        self._users = bags.owners[np.argsort(bags.codes, kind="stable")]
        self._starts = np.r_[0, np.cumsum(np.bincount(bags.codes, minlength=CODES))]
        self._sizes, self._times, self._rows = np.diff(bags.ends, prepend=0), times, np.r_[rows, -1]

    def look_back(self, words: Words, times: Array, compare: bool = True) -> dict[str, Array]:
        """Each text beside the questions before its time. `row` is that of the likest one, or -1."""
        earlier = self._times.searchsorted(times)
        unfamiliar, rarity, likeness, likest = _look_back(
            self._starts, self._users, self._sizes, (*words.bags(),), earlier, _USES_READ * compare
        ).T
        row = self._rows[likest.astype(int)]
        return {"unfamiliar": unfamiliar, "rarity": rarity, "likeness": likeness, "row": row}
