"""The figures of an evaluation: metrics, confidence intervals, p-values and the ablation."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from askwho.errors import InputError
from askwho.eval import significance
from askwho.eval.capped_assignment import CappedSimulation
from askwho.eval.dataset_stats import CommunityStatistics
from askwho.eval.metrics import Metrics, measure
from askwho.eval.testset import TestSet
from askwho.eval.trec.run import Run
from askwho.retrieval.methods.qrec import SIGNALS


class Results(Mapping[str, Metrics]):
    """A mapping from each method's name to its metrics. An undefined metric is None.

    Args:
        community: Statistics of the whole community.
        tests: The test questions and their true answerers.
        runs: Each method's ranked lists. The first method is the reference in significance tests.
        protocol: `replay` or `frozen`.
        simulations: Each method's assignments under workload limits, if any were simulated.

    Raises:
        InputError: There is no run, or one is malformed.
    """

    def __init__(
        self,
        community: CommunityStatistics,
        tests: TestSet,
        runs: dict[str, Run],
        protocol: str,
        simulations: Mapping[str, CappedSimulation] | None = None,
    ) -> None:
        _check_runs(runs, len(tests))
        self.community, self.tests, self.runs, self.protocol = community, tests, runs, protocol
        known_until = tests.cut if protocol == "frozen" else tests.questions["created_at"][-1]
        candidates = set(community.first_answers.filter(pl.col("created_at") < known_until)["person"])
        self.measurements = {method: measure(run, tests, candidates) for method, run in runs.items()}
        self.metrics = {method: measured.metrics for method, measured in self.measurements.items()}
        self.simulations = simulations or {}
        self.capped_hits = {
            method: simulation.hit_rates(tests) for method, simulation in self.simulations.items()
        }
        for method, simulation in self.simulations.items():
            self.metrics[method]["capped_hit"] = self.capped_hits[method][simulation.limits.daily_cap]

    def __getitem__(self, method: str) -> Metrics:
        return self.metrics[method]

    def __iter__(self) -> Iterator[str]:
        return iter(self.metrics)

    def __len__(self) -> int:
        return len(self.metrics)

    @cached_property
    def intervals(self) -> dict[str, dict[str, tuple[float, float] | None]]:
        """The 95% confidence intervals by method and metric, for the means over questions."""
        return {
            method: {
                name: significance.interval(name, values) for name, values in measured.per_question.items()
            }
            for method, measured in self.measurements.items()
        }

    @cached_property
    def p_values(self) -> dict[str, Metrics]:
        """The Holm-corrected p-values of the differences from the first method, by method and metric."""
        return significance.p_values(
            {method: measured.per_question for method, measured in self.measurements.items()}
        )

    @property
    def accuracy_metrics(self) -> list[str]:
        """The names of MRR and the hit rates."""
        return [name for name in next(iter(self.values())) if name == "mrr" or name.startswith("hit@")]

    @cached_property
    def per_question(self) -> pl.DataFrame:
        """A row for each method and test question, with the question's groups and its metrics."""
        questions = self.tests.questions.select(question="id")
        if self.tests.groups is not None:
            questions = questions.hstack(self.tests.groups)
        return pl.concat(
            questions.select(pl.lit(method).alias("method"), pl.all()).hstack(
                pl.DataFrame(measured.per_question, nan_to_null=True)
            )
            for method, measured in self.measurements.items()
        )

    @cached_property
    def breakdown(self) -> pl.DataFrame:
        """MRR and the hit rates within each group of test questions, and within its complement.

        There is a row for each group, method and metric, with the number of questions, the mean, its 95%
        interval and the corrected p-value against the first method. An empty group has no rows.
        """
        parts = [pl.DataFrame(schema={"group": pl.String, **significance.SUMMARY_SCHEMA})]
        for column in () if self.tests.groups is None else self.tests.groups:
            for group, members in ((column.name, column), (f"not_{column.name}", ~column)):
                places = members.arg_true().to_numpy()
                if len(places):
                    within = {
                        method: {name: measured.per_question[name][places] for name in self.accuracy_metrics}
                        for method, measured in self.measurements.items()
                    }
                    parts.append(
                        significance.summarise(within).select(pl.lit(group).alias("group"), pl.all())
                    )
        return pl.concat(parts)

    @cached_property
    def ablation(self) -> dict[str, Metrics]:
        """The share of QRec's MRR or hit rate that is lost without a signal, by signal and metric."""
        drops: dict[str, Metrics] = {}
        for signal in SIGNALS:
            without = self.get(f"qrec-no-{signal}")
            if "qrec" in self and without:
                drops[signal] = {
                    metric: 1 - (without[metric] or 0) / whole if whole else None
                    for metric, whole in self["qrec"].items()
                    if metric == "mrr" or metric.startswith("hit@")
                }
        return drops

    @property
    def depth(self) -> int:
        """The length of the ranked lists."""
        return next(iter(self.runs.values())).depth

    def details(self) -> dict[str, Any]:
        """Return the settings and every figure other than the metrics, as written to details.json."""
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
            "breakdown": self.breakdown.to_dicts(),
            "ablation": self.ablation,
            "capped_hit_by_daily_cap": self.capped_hits,
            "community": self.community.summary,
        }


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
