"""Computes the feature matrix of one question's candidates."""

import numpy as np

from askwho._util.arrays import Array
from askwho.retrieval.ltr.features.schema import EXTRACTORS, ROW, WIDTH
from askwho.retrieval.ltr.first_stage import Candidates
from askwho.retrieval.query import Query


def extract_features(query: Query, candidates: Candidates) -> Array:
    """Run every extractor, and return a float32 matrix of shape (candidates, `WIDTH`)."""
    matrix = np.zeros((len(candidates.slots), WIDTH), np.float32)
    rows = np.frombuffer(matrix, ROW)
    for extractor in EXTRACTORS:
        extractor.fill(rows, query, candidates)
    return matrix
