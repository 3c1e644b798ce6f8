"""Logistic regression on a post's hashed unigrams, bigrams, tags and author, stacked into the ensemble."""

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.hashed_text import AUTHOR_PREFIX, HASH_BUCKETS, HashedTexts, TermCounts
from askwho.index.structures.serialisable import Serialisable

_PENALTY_C = 2.0
_BLOCKS = 5


def _values(term_counts: TermCounts, idf: Array) -> Array:
    """Return the TF-IDF weight of each entry, with each text normalised to unit length."""
    values, owners = (1 + np.log(term_counts.counts)) * idf[term_counts.codes], term_counts.owners
    return values / np.sqrt(np.bincount(owners, values**2, len(term_counts.ends)) + 1e-9)[owners]


def _named(token: str) -> str:
    if AUTHOR_PREFIX in token:
        return "its author"
    return f'the tag "{token[1:]}"' if token.startswith("#") else f'"{token}"'


class BagOfWordsModel(Serialisable):
    """A linear model with an IDF and a weight for each hash bucket."""

    @classmethod
    def fit(cls, words: HashedTexts, labels: Array) -> tuple["BagOfWordsModel", Array]:
        """Return the model, and each text's out-of-fold score. The folds are consecutive blocks of time."""
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression

        model, term_counts = cls(), words.term_counts(pairs=True)
        uses = np.bincount(term_counts.codes, minlength=HASH_BUCKETS)
        model.idf = (np.log((len(labels) + 1) / (uses + 1)) * (uses > 1)).astype(np.float32)
        used = np.flatnonzero(model.idf)
        matrix = sparse.csr_matrix(
            (_values(term_counts, model.idf), term_counts.codes, np.r_[0, term_counts.ends]),
            (len(labels), HASH_BUCKETS),
        )[:, used]
        # Otherwise scikit-learn sorts each fold's copy.
        matrix.sort_indices()

        def weights(chosen: Array) -> Array:
            if not len(used) or len(set(labels[chosen].tolist())) < 2:
                return np.zeros(len(used))
            regression = LogisticRegression(
                C=_PENALTY_C, solver="liblinear", dual=True, tol=0.1, random_state=0
            )
            return np.asarray(regression.fit(matrix[chosen], labels[chosen]).coef_[0])

        scores, blocks = np.zeros(len(labels)), np.arange(len(labels)) * _BLOCKS // len(labels)
        model.weights = np.zeros(HASH_BUCKETS, np.float32)
        for block in range(_BLOCKS):
            found = weights(blocks != block)
            scores[blocks == block] = matrix[blocks == block] @ found
            model.weights[used] += found / _BLOCKS
        return model, scores

    idf: Array
    weights: Array

    def scores(self, words: HashedTexts) -> Array:
        term_counts = words.term_counts(pairs=True)
        return np.bincount(
            term_counts.owners,
            _values(term_counts, self.idf) * self.weights[term_counts.codes],
            len(term_counts.ends),
        )

    def top_terms(self, words: HashedTexts, most: int = 3) -> list[list[str]]:
        """Return the words and tags that raise each text's score most, apart from stop words."""
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        codes = words.codes()
        gains = iter((self.weights[codes] * self.idf[codes]).tolist())
        ranked = (sorted({(-next(gains), word) for word in text}) for text in words.tokens())
        named = (
            (_named(word) for loss, word in text if loss < 0 and word not in ENGLISH_STOP_WORDS)
            for text in ranked
        )
        return [list(dict.fromkeys(text))[:most] for text in named]
