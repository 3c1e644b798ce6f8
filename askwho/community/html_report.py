"""Every task's list and charts, on one page that needs no other file."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from askwho._util.progress import track
from askwho.community.evaluation.config import ExperimentConfig
from askwho.community.evaluation.protocols import ExperimentRunner
from askwho.community.evaluation.results import EvaluationResult
from askwho.community.findings import Finding
from askwho.community.model import Model
from askwho.community.tasks import TASKS
from askwho.errors import InputError
from askwho.eval.report import charts
from askwho.eval.report.page import link, page, paragraph, table
from askwho.eval.trec.io import open_output

if TYPE_CHECKING:
    from askwho.sources import Source

HEADINGS = {
    "answers": "Weak answers",
    "struggling": "People who are struggling",
    "stars": "Rising stars",
    "difficult": "Difficult questions",
    "experts": "Experts",
    "moderation": "Questions likely to be closed",
}
_FEATURES_DRAWN = 8


def report(posts: "Source", path: str | os.PathLike[str], k: int = 10) -> None:
    """A task that the source lacks the labels for says so in its place."""
    runner = ExperimentRunner(posts)
    end = datetime.fromtimestamp(runner.dataset(TASKS["answers"]()).end, UTC)
    parts = [
        paragraph(
            f"{len(runner.posts):,} posts, to {end:%Y-%m-%d}. The lists are guesses, for a person to review."
        ),
        "<p>" + " · ".join(f'<a href="#{name}">{heading}</a>' for name, heading in HEADINGS.items()) + "</p>",
    ]
    for name, heading in track(HEADINGS.items(), "tasks"):
        parts.append(f'<h2 id="{name}">{heading}</h2>')
        try:
            parts += _section(runner, name, k)
        except InputError as error:
            parts.append(paragraph(f"Not available: {error}."))
    with open_output(Path(path)) as file:
        file.write(page("askwho community report", parts).encode())


def _section(runner: ExperimentRunner, name: str, k: int) -> Iterator[str]:
    task = TASKS[name]()
    findings = Model.on(task, runner.dataset(task)).findings(k=k)
    yield paragraph(" ".join([f"Likely to be {findings.label}.", *findings.notes]))
    if findings:
        yield table(["who" if task.about_people else "post", "chance", "why"], map(_row, findings), "list")
    else:
        yield paragraph("There is nobody to list at present.")
    yield from _measured(runner.run(task, ExperimentConfig()))


def _row(finding: Finding) -> list[str]:
    chance = "" if finding.chance is None else f"{finding.chance:.0%}"
    name = f"{link(finding.name, finding.url)}<small>id {escape(finding.id)}</small>"
    return [name, chance, "<br>".join(map(escape, finding.reasons))]


def _measured(result: EvaluationResult) -> Iterator[str]:
    yield "<h3>How far to trust it</h3>"
    yield paragraph(" ".join([f"{result.heading()}.", *result["notes"]]))
    if result["auc"] is not None:
        header, *rows = result.rows()
        yield table(header, ([escape(cell) for cell in row] for row in rows))
        curves = {"model": result["roc"], "best single feature": result["baseline"]["roc"]}
        weights = dict(list(result["importance"].items())[:_FEATURES_DRAWN])
        drawn = charts.roc(curves) + charts.bars(weights, "share of the model's say")
        yield f'<div class="pair">{drawn}</div>'
    if absent := "; ".join(result["absent"]):
        yield f"<details><summary>Features absent from this source</summary>{paragraph(absent)}</details>"
