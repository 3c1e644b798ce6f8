"""The router's candidates for one question and their features, as a data frame."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from askwho.index.index import Index
from askwho.retrieval.ltr.features.extract import extract_features
from askwho.retrieval.ltr.features.schema import COLUMN_NAMES
from askwho.retrieval.ltr.first_stage import select_candidates
from askwho.retrieval.ltr.situation import Staleness
from askwho.retrieval.ltr.training import staleness_of
from askwho.retrieval.query import Query

if TYPE_CHECKING:
    import polars as pl

# For each index, the position of a refresh and the rule for staleness that holds until the next one.
_STALENESS: WeakKeyDictionary[Index, tuple[int, Staleness]] = WeakKeyDictionary()


def _staleness(index: Index) -> Staleness:
    if index not in _STALENESS or _STALENESS[index][0] != index.refreshed:
        _STALENESS[index] = index.refreshed, staleness_of(index)
    return _STALENESS[index][1]


def feature_frame(query: Query) -> "pl.DataFrame":
    """Return the features that the router computes for a question. No reranker is trained for this.

    Returns:
        A row for each of the first stage's candidates, best first. The column `slot` is followed by a
        Float32 column for each feature.
    """
    import polars as pl

    candidates = select_candidates(query, _staleness(query.index).feature_time(query))
    features = pl.from_numpy(extract_features(query, candidates), COLUMN_NAMES, orient="row")
    return features.insert_column(0, pl.Series("slot", candidates.slots))
