"""askwho tells a Q&A community who should be asked a new question, and why."""

from typing import TYPE_CHECKING

from askwho._util.lazy import lazy_names

if TYPE_CHECKING:
    from askwho.assignment.limits import Limits, Preferences
    from askwho.dask_cluster import cluster
    from askwho.errors import InputError
    from askwho.eval.collection.experiment import evaluate_collection
    from askwho.eval.comparison import compare
    from askwho.eval.experiment import evaluate
    from askwho.eval.features import features, write_features
    from askwho.forgetting import forget
    from askwho.impact.measure import measure_impact
    from askwho.merging import merge, suggest_merges, unmerge
    from askwho.reading import read
    from askwho.retrieval.base import Method
    from askwho.retrieval.results import Answerer
    from askwho.router import Router
    from askwho.sources import write

__all__ = [
    "Answerer",
    "InputError",
    "Limits",
    "Method",
    "Preferences",
    "Router",
    "cluster",
    "compare",
    "evaluate",
    "evaluate_collection",
    "features",
    "forget",
    "measure_impact",
    "merge",
    "read",
    "suggest_merges",
    "unmerge",
    "write",
    "write_features",
]

# The module that defines each public name. It is imported on first use, which keeps `import askwho` fast.
_MODULES = {
    "Answerer": "retrieval.results",
    "InputError": "errors",
    "Limits": "assignment.limits",
    "Method": "retrieval.base",
    "Preferences": "assignment.limits",
    "Router": "router",
    "cluster": "dask_cluster",
    "compare": "eval.comparison",
    "evaluate": "eval.experiment",
    "evaluate_collection": "eval.collection.experiment",
    "features": "eval.features",
    "forget": "forgetting",
    "measure_impact": "impact.measure",
    "merge": "merging",
    "read": "reading",
    "suggest_merges": "merging",
    "unmerge": "merging",
    "write": "sources",
    "write_features": "eval.features",
}
__getattr__ = lazy_names(__name__, _MODULES)
