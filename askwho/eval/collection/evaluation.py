"""What `evaluate_collection` returns."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from askwho.eval.report.text import align
from askwho.eval.trec.io import file_name, open_output, write_run
from askwho.eval.trec.run import Run
from askwho.sources import write_table


@dataclass(frozen=True, eq=False, repr=False)
class CollectionEvaluation:
    """The runs and measures of several methods. `evaluation["experts"]["map"]` is one mean of one method.

    Attributes:
        topics: The id of the topic for each of a run's lists.
        runs: Each method's ranked lists, by its name.
        per_topic: A row for each method and judged topic, with a column for each measure.
        notes: The mismatches between the collection and the index that affect the figures.
    """

    topics: list[str]
    runs: dict[str, Run]
    per_topic: pl.DataFrame
    notes: list[str]

    @property
    def metrics(self) -> dict[str, dict[str, float | None]]:
        """Each method's number of judged topics, and its means. A mean is None if no topic has a value."""
        means = self.per_topic.group_by("method", maintain_order=True).agg(
            pl.len().alias("topics"), pl.exclude("topic").mean()
        )
        return {row.pop("method"): row for row in means.to_dicts()}

    def __getitem__(self, method: str) -> dict[str, float | None]:
        return self.metrics[method]

    def __repr__(self) -> str:
        return self.table()

    def table(self) -> str:
        """Return the means as plain text, with a row for each measure and a column for each method."""
        metrics = self.metrics
        rows = [["", *metrics]]
        for name in next(iter(metrics.values())):
            digits = {"topics": 0, "listed": 1}.get(name, 4)
            values = (means[name] for means in metrics.values())
            rows.append([name, *("-" if value is None else f"{value:.{digits}f}" for value in values)])
        return "\n".join(align(rows))

    def write(self, folder: str | Path) -> None:
        """Write METHOD.run, metrics.json and per-topic.csv. The folder is created if it is missing."""
        for method, run in self.runs.items():
            write_run(Path(folder, f"{file_name(method)}.run"), self.topics, run, method)
        with open_output(Path(folder, "metrics.json")) as file:
            file.write(f"{json.dumps(self.metrics, indent=2)}\n".encode())
        write_table(self.per_topic, Path(folder, "per-topic.csv"))
