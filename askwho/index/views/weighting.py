"""The formulas of BM25 and of the TF-IDF cosine, for every kernel that matches a text with profiles."""

import numpy as np

from askwho._util.jit import f32, inlined

K1, B = 1.5, 0.75


@inlined
def bm25_idf(people: int, doc_freq: int) -> float:
    """Return Lucene's IDF, which unlike Robertson's is never negative."""
    return np.log(1 + (people - doc_freq + 0.5) / (doc_freq + 0.5))


@inlined
def bm25_length_factor(profiles: int, tokens: float, k1: float = K1, b: float = B) -> float:
    """Return k1 b divided by the mean length of a profile."""
    return f32(k1 * b * profiles / max(tokens, 1.0))


@inlined
def bm25_saturation(count: float, length: float, length_factor: float, k1: float = K1, b: float = B) -> float:
    """Return BM25's saturated term frequency, from 0 to 1, in a profile of this length."""
    return count / (count + f32(k1 * (1 - b)) + length_factor * length)


@inlined
def classic_idf(people: int, doc_freq: int) -> float:
    """Return log(N / df). A term that is new since the last refresh counts as being in one profile."""
    return np.log(people / max(doc_freq, 1))


@inlined
def cosine_weights(count: float, idf: float) -> tuple[float, float]:
    """Return what a query term adds to the dot product per occurrence, and to the query's squared norm."""
    return f32(count * idf * idf), (count * idf) ** 2


@inlined
def squared_norm_product(profile_square: float, query_square: float) -> float:
    """Return the square of the cosine's denominator, which is kept above zero."""
    return max(profile_square * query_square, 1e-12)
