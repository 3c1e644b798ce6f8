"""The result of measuring a task."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from askwho.eval.report.text import align, show, show_interval
from askwho.sources import write_table

_FEATURES_SHOWN = 8


class EvaluationResult(Mapping[str, Any]):
    """A mapping from the names of metrics to their values, which are None with too few positives.

    Attributes:
        figures: The same mapping as a plain dictionary.
        predictions: A frame with the `id`, `label` and `score` of each test instance.
    """

    def __init__(self, figures: dict[str, Any], predictions: pl.DataFrame) -> None:
        self.figures = figures
        self.predictions = predictions

    def __getitem__(self, name: str) -> Any:
        return self.figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.figures)

    def __len__(self) -> int:
        return len(self.figures)

    def heading(self) -> str:
        since = f", from {self['cut'][:10]}" if self.get("cut") else ""
        return (
            f"{self['task']}, {self['protocol']} protocol: {self['test_cases']:,} test cases{since}, "
            f"{self['test_positives']:,} of them positive"
        )

    def rows(self) -> list[list[str]]:
        """Return a table of text that compares the model with the baselines, its header first."""
        baselines = {
            self["classifier"]: self.figures,
            f"{self['baseline']['feature']} alone": self["baseline"],
        }
        rows = [["", "AUC", "95% interval", "average precision", "95% interval"]]
        for name, found in (baselines | self["rivals"]).items():
            cells = (
                (show(found[measure]), show_interval(found[f"{measure}_interval"]))
                for measure in ("auc", "average_precision")
            )
            rows.append([name, *(cell for pair in cells for cell in pair)])
        return rows

    def __repr__(self) -> str:
        lines = [self.heading(), f"Positive: {self['label']}."]
        if self["auc"] is not None:
            lines += ["", *align(self.rows())]
        if self.get("accuracy") is not None:
            (rejected, false_alarms), (missed, found) = self["confusion"]
            confusion = [
                ["", "called negative", "called positive"],
                ["negative", f"{rejected:,}", f"{false_alarms:,}"],
            ]
            lines += ["", f"Accuracy {self['accuracy']:.3f}, F1 {self['f1']:.3f}"]
            lines += align([*confusion, ["positive", f"{missed:,}", f"{found:,}"]])
        for key, header in (
            ("groups", ["group alone", "accuracy"]),
            ("importance", ["feature", "importance"]),
        ):
            if shown := list(self.get(key, {}).items())[:_FEATURES_SHOWN]:
                lines += ["", *align([header, *([name, show(value)] for name, value in shown)])]
        absent = [f"Absent from this source: {', '.join(self['absent'])}."] if self["absent"] else []
        notes = [*self["notes"], *absent]
        if notes:
            lines += ["", *notes]
        return "\n".join(lines)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write `predictions.csv` and `metrics.json` into the folder."""
        write_table(self.predictions, Path(folder, "predictions.csv"))
        Path(folder, "metrics.json").write_text(json.dumps(self.figures, indent=2) + "\n")
