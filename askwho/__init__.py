"""askwho tells a Q&A community who should be asked a new question, and why."""

from typing import TYPE_CHECKING

from askwho.sources.lazy import lazy_names

if TYPE_CHECKING:
    from askwho.errors import InputError
    from askwho.eval.protocol import evaluate
    from askwho.forgetting import forget
    from askwho.reading import read
    from askwho.retrieval.answerers import Answerer
    from askwho.retrieval.method import Method
    from askwho.retrieval.workload.limits import Limits, Preferences
    from askwho.router import Router
    from askwho.shards import cluster
    from askwho.sources import write

__all__ = [
    "Answerer",
    "InputError",
    "Limits",
    "Method",
    "Preferences",
    "Router",
    "cluster",
    "evaluate",
    "forget",
    "read",
    "write",
]

_HOMES = {
    "Answerer": "retrieval.answerers",
    "InputError": "errors",
    "Limits": "retrieval.workload.limits",
    "Method": "retrieval.method",
    "Preferences": "retrieval.workload.limits",
    "Router": "router",
    "cluster": "shards",
    "evaluate": "eval.protocol",
    "forget": "forgetting",
    "read": "reading",
    "write": "sources",
}
__getattr__ = lazy_names(__name__, _HOMES)
