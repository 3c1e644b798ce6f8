"""Assembles the features that the modules declare into the columns of one matrix."""

import numpy as np

from askwho._util.arrays import Array
from askwho.retrieval.ltr.features import (
    activity,
    expertise,
    graph,
    habits,
    neighbour_votes,
    question,
    text_match,
    timeline,
    waiting,
)
from askwho.retrieval.ltr.features.base import GROUPS, Extractor

MODULES = (neighbour_votes, text_match, activity, habits, timeline, graph, question, expertise, waiting)
EXTRACTORS = [value for module in MODULES for value in vars(module).values() if isinstance(value, Extractor)]

# Features are ordered by group, and within a group as they are declared.
FEATURES = sorted(
    (feature for extractor in EXTRACTORS for feature in extractor.features),
    key=lambda feature: GROUPS.index(feature.group),
)
# One row of the matrix, with a field for each feature.
ROW = np.dtype([(feature.name, "f4", () if feature.width == 1 else (feature.width,)) for feature in FEATURES])
_FEATURE_OF_COLUMN = [feature for feature in FEATURES for _ in range(feature.width)]
WIDTH = len(_FEATURE_OF_COLUMN)
COLUMN_NAMES = [
    feature.name if feature.width == 1 else f"{feature.name}_{variant}"
    for feature in FEATURES
    for variant in range(feature.width)
]


def feature_columns(*names: str) -> Array:
    """Return the matrix columns of the features with these names, in ascending order."""
    return np.flatnonzero([feature.name in names for feature in _FEATURE_OF_COLUMN])


def group_columns(*groups: str) -> Array:
    """Return the matrix columns of the features in these groups, in ascending order."""
    return np.flatnonzero([feature.group in groups for feature in _FEATURE_OF_COLUMN])
