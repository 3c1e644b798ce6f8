"""The result of an evaluation: its figures, its table and its files."""

import json
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import polars as pl

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.eval import significance
from askwho.eval.capped_assignment import Trial
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.metrics import Metrics, measure
from askwho.eval.report.text import text_table
from askwho.eval.testset import TestSet
from askwho.eval.trec.io import open_output, write_qrels, write_run
from askwho.eval.trec.run import Run
from askwho.eval.trec.topics import write_topics
from askwho.retrieval.methods.qrec import SIGNALS
from askwho.sources import write_table


class Evaluation(Mapping[str, Metrics]):
    """Method -> metric -> value, None where undefined. The other runs are tested against the first."""

    def __init__(
        self,
        community: CommunityStatistics,
        tests: TestSet,
        runs: dict[str, Run],
        protocol: str,
        trials: Mapping[str, Trial] | None = None,
    ) -> None:
        _check_runs(runs, len(tests))
        self.community, self.tests, self.runs, self.protocol = community, tests, runs, protocol
        known_until = tests.cut if protocol == "frozen" else tests.questions["created_at"][-1]
        candidates = set(community.first_answers.filter(pl.col("created_at") < known_until)["person"])
        self.measurements = {method: measure(run, tests, candidates) for method, run in runs.items()}
        self.metrics = {method: measured.metrics for method, measured in self.measurements.items()}
        self.simulations = trials or {}
        self.capped_hits = {method: trial.hit_rates(tests) for method, trial in self.simulations.items()}
        for method, trial in self.simulations.items():
            self.metrics[method]["capped_hit"] = self.capped_hits[method][trial.limits.daily_cap]

    def __getitem__(self, method: str) -> Metrics:
        return self.metrics[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    def __repr__(self) -> str:
        return self.table()

    @cached_property
    def intervals(self) -> dict[str, dict[str, tuple[float, float] | None]]:
        """Method -> metric -> 95% confidence interval, for the metrics that are means over questions."""
        return {
            method: {
                name: significance.interval(name, values) for name, values in measured.per_question.items()
            }
            for method, measured in self.measurements.items()
        }

    @cached_property
    def p_values(self) -> dict[str, Metrics]:
        """Method -> metric -> corrected p-value of its difference from the first method."""
        (_, first), *others = self.measurements.items()
        p_values: dict[str, Metrics] = {method: {} for method, _ in others}
        for metric, reference in first.per_question.items():
            raw = {
                method: significance.paired_p_value(metric, measured.per_question[metric], reference)
                for method, measured in others
            }
            for method, p in significance.holm(raw).items():
                p_values[method][metric] = p
        return p_values

    @cached_property
    def ablation(self) -> dict[str, Metrics]:
        """Signal -> metric -> the share of QRec's MRR or hit rate that is lost without the signal."""
        return {
            signal: {
                metric: 1 - (without[metric] or 0) / whole if whole else None
                for metric, whole in self["qrec"].items()
                if metric == "mrr" or metric.startswith("hit@")
            }
            for signal in SIGNALS
            if "qrec" in self and (without := self.get(f"qrec-no-{signal}"))
        }

    @property
    def depth(self) -> int:
        return next(iter(self.runs.values())).depth

    def details(self) -> dict[str, Any]:
        """Everything beside the metrics, as written to details.json."""
        tests = self.tests
        return {
            "protocol": self.protocol,
            "cut": tests.cut.isoformat(),
            "test_questions": len(tests),
            "truth": tests.truth,
            "candidates": tests.candidates or "all",
            "sample": tests.sample,
            "seed": tests.seed,
            "depth": self.depth,
            "confidence": significance.CONFIDENCE,
            "intervals": self.intervals,
            "significance": {"against": next(iter(self)), "tests": significance.TESTS, "p": self.p_values},
            "ablation": self.ablation,
            "capped_hit_by_daily_cap": self.capped_hits,
            "community": self.community.summary,
        }

    def table(self) -> str:
        """The main figures as plain text."""
        return text_table(self)

    def write(self, folder: str | Path) -> None:
        """Write qrels.txt, topics.txt, METHOD.run, metrics.json, details.json and report.html."""
        from askwho.eval.report.html import render_report

        folder, question_ids = Path(folder), self.tests.questions["id"].to_list()
        write_qrels(folder / "qrels.txt", question_ids, self.tests.answerers)
        write_topics(folder / "topics.txt", self.tests.questions)
        for method, run in track(self.runs.items(), "Writing runs"):
            write_run(folder / f"{_file_name(method)}.run", question_ids, run, method)
        for method, trial in self.simulations.items():
            sent = pl.DataFrame(
                trial.assignments, {"question_id": pl.String, "person": pl.String}, orient="row"
            )
            write_table(sent, folder / f"{_file_name(method)}.assignments.csv")
        for name, text in {
            "metrics.json": json.dumps(self.metrics, indent=2, allow_nan=False),
            "details.json": json.dumps(self.details(), indent=2, allow_nan=False),
            "report.html": render_report(self),
        }.items():
            with open_output(folder / name) as file:
                file.write(f"{text}\n".encode())


def _file_name(method: str) -> str:
    return quote(method, safe=" +,=()@")


def _check_runs(runs: dict[str, Run], questions: int) -> None:
    if not runs:
        raise InputError("no methods to evaluate: name at least one")
    shape = (questions, max(next(iter(runs.values())).lists.shape[-1], 1))
    for method, run in runs.items():
        if run.lists.shape != shape:
            raise InputError(
                f"the lists of {method!r} have shape {run.lists.shape}: pad them with -1 to {shape}"
            )
        ordered = np.sort(run.lists, axis=1)
        if ordered[:, 0].min() < -1 or ordered[:, -1].max() >= len(run.people):
            raise InputError(
                f"{method!r} lists a position outside its people: use 0 to {len(run.people) - 1}"
            )
        if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any():
            raise InputError(f"{method!r} lists a person twice for one question: list each once")
        if ((run.lists[:, :-1] < 0) & (run.lists[:, 1:] >= 0)).any():
            raise InputError(f"{method!r} has a gap in a list: put the -1 padding at the end")
