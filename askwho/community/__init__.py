"""Six prediction tasks about the health of a community, such as weak answers and rising stars.

`Model` trains a task and lists its findings, `evaluate` measures it, and `report` writes all six to one
page. Posts pass through `data`, `features` and `tasks` to `models`, which `evaluation` measures.
"""

from typing import TYPE_CHECKING

from askwho._util.lazy import lazy_names

if TYPE_CHECKING:
    from askwho.community.evaluation.protocols import evaluate, evaluate_grid
    from askwho.community.findings import Finding, Findings
    from askwho.community.html_report import report
    from askwho.community.model import Model

__all__ = ["Finding", "Findings", "Model", "evaluate", "evaluate_grid", "report"]

# Names load on first use, so that recognising a model's folder imports no heavy library.
_HOMES = {
    "Finding": "findings",
    "Findings": "findings",
    "Model": "model",
    "evaluate": "evaluation.protocols",
    "evaluate_grid": "evaluation.protocols",
    "report": "html_report",
}
__getattr__ = lazy_names(__name__, _HOMES)
