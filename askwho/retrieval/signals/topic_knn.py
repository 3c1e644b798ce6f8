"""Nearest people in topic space, by faiss."""

import numpy as np

from askwho._util.arrays import Array
from askwho.index.index import Index
from askwho.index.structures.sparse import Vector
from askwho.index.views.topics import TOPICS


class TopicNeighbours:
    """People's unit-length TF-IDF topic vectors, as of the index's position when this was made."""

    def __init__(self, index: Index) -> None:
        import faiss

        subjects = index.topic_profiles
        self.rarities = np.log(subjects.people / np.maximum(subjects.doc_freq.array, 1)).astype(np.float32)
        topics, slots, shares = subjects.postings.cells()
        self.vectors = np.zeros((index.slots, TOPICS), np.float32)
        self.vectors[slots, topics] = shares * self.rarities[topics]
        faiss.normalize_L2(self.vectors)

    def of_topics(self, topics: Vector, k: int) -> Array:
        vector = np.zeros(TOPICS, np.float32)
        vector[topics.keys] = topics.values * self.rarities[topics.keys]
        return self.nearest(vector, k)

    def nearest(self, vector: Array, k: int) -> Array:
        import faiss

        k = min(k, len(self.vectors))
        cosines, slots = faiss.knn(vector[None], self.vectors, k, faiss.METRIC_INNER_PRODUCT)
        return slots[cosines > 0]
