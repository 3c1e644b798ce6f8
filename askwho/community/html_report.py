"""Every task's list and charts, on one page that needs no other file."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from askwho._util.html import render
from askwho._util.progress import track
from askwho.community.evaluation.config import ExperimentConfig
from askwho.community.evaluation.protocols import ExperimentRunner
from askwho.community.evaluation.results import EvaluationResult
from askwho.community.findings import HEADINGS, Findings
from askwho.community.model import Model
from askwho.community.phrases import plain_name
from askwho.community.tasks import TASKS
from askwho.community.tasks.base import Task
from askwho.errors import InputError
from askwho.eval.report import charts
from askwho.eval.trec.io import open_output
from askwho.sources.community_name import community_name

if TYPE_CHECKING:
    from askwho.sources import Source

_FEATURES_DRAWN = 8


@dataclass
class _Section:
    """One task's part of the page. `error` says why the findings or the result are missing."""

    task: Task
    heading: str
    findings: Findings | None = None
    result: EvaluationResult | None = None
    charts: Sequence[str] = ()
    error: str | None = None


def report(posts: "Source", path: str | os.PathLike[str], k: int = 10) -> None:
    """Write every task's findings and evaluation to one self-contained HTML page.

    If the source lacks the labels for a task, that task's section says so.

    Args:
        posts: Anything that `askwho.read` takes.
        path: The file to write.
        k: The greatest length of each task's list.
    """
    runner = ExperimentRunner(posts)
    end = datetime.fromtimestamp(runner.dataset(TASKS["answers"]()).end, UTC)
    page = render(
        "askwho.community",
        "report.html",
        title=f"Community health: {community_name(runner.posts)}",
        post_count=len(runner.posts),
        end=end.date(),
        plain_name=plain_name,
        sections=[_section(runner, name, k) for name in track(HEADINGS, "tasks")],
    )
    with open_output(Path(path)) as file:
        file.write(page.encode())


def _section(runner: ExperimentRunner, name: str, k: int) -> _Section:
    task = TASKS[name]()
    section = _Section(task, HEADINGS[name])
    try:
        section.findings = Model.on(task, runner.dataset(task)).findings(k=k)
        section.result = result = runner.run(task, ExperimentConfig())
    except InputError as error:
        section.error = str(error)
        return section
    if result["auc"] is not None:
        curves = {"model": result["roc"], "best single feature": result["baseline"]["roc"]}
        importance = {
            plain_name(name): share for name, share in list(result["importance"].items())[:_FEATURES_DRAWN]
        }
        section.charts = charts.roc(curves), charts.bars(importance, "weight in the model")
    return section
