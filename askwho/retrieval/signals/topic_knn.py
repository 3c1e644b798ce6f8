"""Exact nearest neighbours among people in LDA topic space, by faiss."""

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.index.structures.sparse import Vector


class TopicNeighbours:
    """Holds each slot's unit-length TF-IDF topic vector, as of the time when it was made."""

    def __init__(self, index: Index) -> None:
        import faiss

        profiles = index.topic_profiles
        self.idf = np.log(profiles.people / np.maximum(profiles.doc_freq.array, 1)).astype(np.float32)
        topics, slots, shares = profiles.postings.cells()
        self.vectors = np.zeros((index.slots, index.history.topic_count), np.float32)
        self.vectors[slots, topics] = shares * self.idf[topics]
        faiss.normalize_L2(self.vectors)

    def of_topics(self, topics: Vector, k: int) -> Array:
        """Return the slots of up to k people who are nearest to a question's topics."""
        vector = np.zeros(self.vectors.shape[1], np.float32)
        vector[topics.keys] = topics.values * self.idf[topics.keys]
        return self.nearest(vector, k)

    def nearest(self, vector: Array, k: int) -> Array:
        """Return the slots of up to k people with the highest positive cosine with a dense vector."""
        import faiss

        k = min(k, len(self.vectors))
        cosines, slots = faiss.knn(vector[None], self.vectors, k, faiss.METRIC_INNER_PRODUCT)
        return slots[cosines > 0]
