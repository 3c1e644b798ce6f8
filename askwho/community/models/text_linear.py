"""What a post's words, tags and author say on their own: a linear model, whose score is one more feature."""

import numpy as np

from askwho._util.arrays import Array
from askwho.community.features.hashing import CODES, Bags, Words
from askwho.index.cache.serialisable import Serialisable

AUTHOR_MARK = "_author_"
_PENALTY_C = 2.0
_BLOCKS = 5


def _values(bags: Bags, rarities: Array) -> Array:
    """TF-IDF, of unit length."""
    values, owners = (1 + np.log(bags.counts)) * rarities[bags.codes], bags.owners
    return values / np.sqrt(np.bincount(owners, values**2, len(bags.ends)) + 1e-9)[owners]


class Wording(Serialisable):
    @classmethod
    def fit(cls, words: Words, labels: Array) -> tuple["Wording", Array]:
        """The model, and each text's score from one that has not seen its stretch of time."""
        from scipy import sparse
        from sklearn.linear_model import LogisticRegression

        model, bags = cls(), words.bags(pairs=True)
        uses = np.bincount(bags.codes, minlength=CODES)
        model.rarities = (np.log((len(labels) + 1) / (uses + 1)) * (uses > 1)).astype(np.float32)
        used = np.flatnonzero(model.rarities)
        matrix = sparse.csr_matrix(
            (_values(bags, model.rarities), bags.codes, np.r_[0, bags.ends]), (len(labels), CODES)
        )[:, used]

        def weights(chosen: Array) -> Array:
            if not len(used) or len(set(labels[chosen].tolist())) < 2:
                return np.zeros(len(used))
            regression = LogisticRegression(
                C=_PENALTY_C, solver="liblinear", dual=True, tol=0.1, random_state=0
            )
            return np.asarray(regression.fit(matrix[chosen], labels[chosen]).coef_[0])

        scores, blocks = np.zeros(len(labels)), np.arange(len(labels)) * _BLOCKS // len(labels)
        model.weights = np.zeros(CODES, np.float32)
        for block in range(_BLOCKS):
            found = weights(blocks != block)
            scores[blocks == block] = matrix[blocks == block] @ found
            model.weights[used] += found / _BLOCKS
        return model, scores

    rarities: Array
    weights: Array

    def scores(self, words: Words) -> Array:
        bags = words.bags(pairs=True)
        return np.bincount(
            bags.owners, _values(bags, self.rarities) * self.weights[bags.codes], len(bags.ends)
        )

    def telling(self, words: Words, most: int = 3) -> list[list[str]]:
        """For each text, the words and tags that raise its score most."""
        codes = words.codes()
        gains = iter((self.weights[codes] * self.rarities[codes]).tolist())
        ranked = (sorted({(-next(gains), word) for word in text}) for text in words.spelled())
        named = (
            ("its author" if AUTHOR_MARK in word else f'"{word}"' for loss, word in text if loss < 0)
            for text in ranked
        )
        return [list(dict.fromkeys(text))[:most] for text in named]
