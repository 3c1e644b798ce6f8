"""Two ways to measure a task: forward in time, and as its paper did."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.progress import logger, track
from askwho.community.data.dataset import Record
from askwho.community.evaluation import metrics as measures
from askwho.community.evaluation.config import Design, task_and_design
from askwho.community.evaluation.fit_predict import Trial
from askwho.community.evaluation.results import Assessment
from askwho.community.evaluation.splits import Split
from askwho.community.features import embeddings as vectors
from askwho.community.features.matrix import Table
from askwho.community.models.paper import Inputs
from askwho.community.tasks.base import MIN_OF_A_CLASS, Cases, Task, can_learn, ids_of, rule_of_thumb
from askwho.errors import InputError
from askwho.sources import read

if TYPE_CHECKING:
    from askwho.sources import Source


def evaluate(task: str, posts: "Source", protocol: str = "forward", **options: Any) -> Assessment:
    """Measure a task. The options are the fields of `Design` and of the task."""
    return Study(posts).run(*task_and_design(task, {"protocol": protocol, **options}))


def evaluate_grid(
    task: str, posts: "Source", protocol: str = "paper", **options: Any
) -> list[tuple[dict[str, Any], Assessment]]:
    """Each setting of the paper's tables that the source allows, with its figures. Options stay fixed."""
    options, study = {"protocol": protocol, **options}, Study(posts)
    cells = []
    for cell in task_and_design(task, options)[0].grid(study.posts):
        free = {name: value for name, value in cell.items() if name not in options and value is not None}
        if free not in cells and (protocol == "paper" or "train_share" not in free):
            cells.append(free)
    results, errors = [], []
    for cell in track(cells, "measuring each setting"):
        try:
            results.append((cell, study.run(*task_and_design(task, cell | options), detailed=False)))
        except InputError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    for reason in dict.fromkeys(map(str, errors)):
        logger.info("Some settings are left out: %s", reason)
    return results


class Study:
    """Experiments on one community. What one has worked out, the next uses again."""

    def __init__(self, posts: "Source") -> None:
        self.posts = read(posts)
        self._records: dict[tuple[str | None, bool], Record] = {}
        self._table = lru_cache(1)(self._table_of)
        self._trained_vectors = lru_cache(1)(vectors.trained_vectors)
        self._loaded_vectors = lru_cache(1)(vectors.loaded_vectors)

    def record(self, task: Task, hindsight: bool = False) -> Record:
        if (key := (getattr(task, "tag", None), hindsight)) not in self._records:
            self._records[key] = Record(task.scope(self.posts), hindsight)
        return self._records[key]

    @staticmethod
    def _table_of(task: Task, record: Record, keys: bytes, times: bytes) -> Table:
        return Table.of(
            task.features(record, np.frombuffer(keys, np.int64).copy(), np.frombuffer(times).copy())
        )

    def run(self, task: Task, design: Design, detailed: bool = True) -> Assessment:
        is_paper, kind = design.protocol == "paper", design.inputs_for(task)
        record = self.record(task, is_paper)
        cases, truth, folds, cut = Split.of(task, record, design)
        tested = np.concatenate([np.zeros(0, int), *(fold[1] for fold in folds)])
        labels, scores = truth[tested].astype(int), np.full(len(truth), np.nan)
        figures = _unmeasured(task, record, design, cut, labels)
        if len(tested):
            table = self._table(task, record, cases.keys.astype(np.int64).tobytes(), cases.times.tobytes())
            figures["absent"], scores = table.absent(), rule_of_thumb(task, table)
            if all(can_learn(cases.labels[learnt], 2 if is_paper else MIN_OF_A_CLASS) for learnt, _ in folds):
                inputs = self._inputs(record, cases, table, kind, design, cut)
                trial = Trial(task, record, cases, table, design, inputs, [])
                for learnt, fold in track(folds, "training on each fold"):
                    scores[fold] = trial.scores(learnt, fold)
                if measures.is_measurable(labels):
                    figures |= trial.figures(folds, tested, labels, scores[tested], detailed)
        if figures["auc"] is None:
            figures["notes"].append(
                f"Too few positive cases for a figure: it takes {measures.MIN_POSITIVES} in the test, "
                "and some of each class in both training and test."
            )
        order = np.sort(tested)
        predictions = {
            "id": pl.Series(ids_of(task, record, cases.keys[order]), dtype=pl.String),
            "label": truth[order].astype(int),
            "score": np.nan_to_num(scores[order]),
        }
        return Assessment(figures, pl.DataFrame(predictions))

    def _inputs(
        self, record: Record, cases: Cases, table: Table, kind: str, design: Design, cut: float
    ) -> Inputs:
        features = table.values[:, :0] if kind == "vectors" else table.varying().values
        if kind == "language":
            return Inputs(features, np.zeros((len(features), 0), np.int64), np.zeros((1, 0)))
        model = (
            self._loaded_vectors(design.vectors)
            if design.vectors
            else self._trained_vectors(record, cut, design.seed)
        )
        return Inputs(features, *vectors.sequences_of(record, cases.keys, model))


def _unmeasured(task: Task, record: Record, design: Design, cut: float, labels: Array) -> dict[str, Any]:
    """What an experiment is, with None for each figure."""
    ranking = measures.ranking(labels[:0], np.zeros(0))
    decisions = ("accuracy", "precision", "recall", "f1", "confusion") if design.protocol == "paper" else ()
    return {
        "task": task.name,
        "protocol": design.protocol,
        "classifier": design.classifier_for(task),
        "label": task.label(record) + (" in training, and the gold label in the test" if design.gold else ""),
        "cut": None if cut == np.inf else datetime.fromtimestamp(cut, UTC).isoformat(),
        "test_cases": len(labels),
        "test_positives": int(labels.sum()),
        **ranking,
        "baseline": {"feature": None, **ranking},
        "rivals": {},
        "absent": [],
        "notes": [],
        **dict.fromkeys(decisions),
    }
