"""Community health: weak answers, struggling people, rising stars, hard questions, experts, moderation."""

from askwho.community.findings import Finding, Findings
from askwho.community.model import Model
from askwho.community.protocols import evaluate, evaluate_grid
from askwho.community.report import report

__all__ = ["Finding", "Findings", "Model", "evaluate", "evaluate_grid", "report"]
