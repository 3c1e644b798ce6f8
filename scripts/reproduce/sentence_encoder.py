"""Evaluates a method of one's own: voting by the answers to the questions with the most similar titles."""

import sys

import numpy as np

import askwho


class SentenceEncoder(askwho.Method):
    name = "sentence-encoder"

    def __init__(self, model, neighbours=100):
        self.model, self.neighbours, self.vectors = model, neighbours, {}

    def encode(self, texts):
        """Return the texts' unit vectors. Each text goes through the model once."""
        if new := sorted(set(texts) - self.vectors.keys()):
            self.vectors.update(zip(new, self.model.encode(new, normalize_embeddings=True), strict=True))
        return np.array([self.vectors[text] for text in texts])

    def scores(self, query):
        posts = query.index.posts()  # only what was known when the question was asked
        answers = posts.drop_nulls("slot").select("parent_id", "slot")
        answers = answers.join(posts.select("title", parent_id="id"), "parent_id", maintain_order="left")
        vectors = self.encode([query.title or "", *answers["title"].fill_null("")])
        cosines = vectors[1:] @ vectors[0]
        nearest = np.argsort(-cosines, kind="stable")[: self.neighbours]
        return np.bincount(answers["slot"].to_numpy()[nearest], cosines[nearest], query.index.slots)


if __name__ == "__main__":
    from sentence_transformers import SentenceTransformer

    encoder = SentenceEncoder(SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2"))
    print(askwho.evaluate(sys.argv[1], ["router", encoder, "voting", "bm25"]))
