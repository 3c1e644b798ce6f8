"""Two ways to measure a task: forward in time, and as its paper did."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from askwho.community import measures, vectors
from askwho.community.assessment import Assessment
from askwho.community.classifiers import Inputs
from askwho.community.design import Design, task_and_design
from askwho.community.record import Record
from askwho.community.table import Table
from askwho.community.task import (
    MIN_OF_A_CLASS,
    MOST_CASES,
    Cases,
    Task,
    can_learn,
    ids_of,
    rule_of_thumb,
    teachable,
)
from askwho.community.trial import Folds, Trial
from askwho.errors import InputError
from askwho.index.arrays import Array
from askwho.progress import logger, track
from askwho.sources import read

if TYPE_CHECKING:
    from askwho.sources import Source

MOST_OF_A_CLASS = 5000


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


def _balanced(places: Array, labels: Array, random: np.random.Generator) -> Array:
    sides = [random.permutation(places[labels[places] == label]) for label in (0, 1)]
    size = min(*map(len, sides), MOST_OF_A_CLASS)
    return np.concatenate([side[:size] for side in sides])


def _forward_folds(usable: Array, cases: Cases, truth: Array, cut: float) -> Folds:
    past = usable[cases.times[usable] < cut][-MOST_CASES:]
    return [(past, np.flatnonzero((cases.times >= cut) & ~np.isnan(truth)))]


def _paper_folds(cases: Cases, truth: Array, design: Design) -> Folds:
    random, labelled = np.random.default_rng(design.seed), np.flatnonzero(~np.isnan(cases.labels))
    tested = np.flatnonzero(~np.isnan(truth))
    if design.train_share:
        learnt = random.permutation(labelled)[: min(int(design.train_share * len(labelled)), MOST_CASES)]
        return [(learnt, np.setdiff1d(tested, learnt))]
    tested = _balanced(tested, truth, random)
    learnt = _balanced(labelled, cases.labels, random) if design.gold else tested
    folds = (tested[fold :: design.folds] for fold in range(design.folds))
    return [(np.setdiff1d(learnt, fold), fold) for fold in folds if len(fold)]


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
        is_paper, classifier, kind = (
            design.protocol == "paper",
            design.classifier_for(task),
            design.inputs_for(task),
        )
        record = self.record(task, is_paper)
        cases = task.cases(record)
        truth = _gold(design.gold, ids_of(task, record, cases.keys)) if design.gold else cases.labels
        judged = cases.only(~np.isnan(cases.labels) | ~np.isnan(truth))
        cut = np.inf if is_paper or not len(judged.keys) else task.cut(judged)
        cases = cases._replace(labels=task.labels_at(record, cases, cut))
        folds = (
            _paper_folds(cases, truth, design)
            if is_paper
            else _forward_folds(teachable(task, record, cases), cases, truth, cut)
        )
        used = np.unique(np.concatenate([np.zeros(0, int), *(part for fold in folds for part in fold)]))
        cases, truth = cases.only(used), truth[used]
        folds = [(used.searchsorted(learnt), used.searchsorted(tested)) for learnt, tested in folds]
        tested = np.concatenate([used[:0], *(fold[1] for fold in folds)])
        figures: dict[str, Any] = {
            "task": task.name,
            "protocol": design.protocol,
            "classifier": classifier,
            "label": task.label(record)
            + (" in training, and the gold label in the test" if design.gold else ""),
            "cut": None if cut == np.inf else datetime.fromtimestamp(cut, UTC).isoformat(),
            "test_cases": len(tested),
            "test_positives": int(truth[tested].sum()),
        }
        scores = np.full(len(used), np.nan)
        labels = truth[tested].astype(int)
        unmeasured = measures.ranking(labels[:0], scores[:0])
        figures |= unmeasured | {
            "baseline": {"feature": None, **unmeasured},
            "rivals": {},
            "absent": [],
            "notes": [],
        }
        if is_paper:
            figures |= dict.fromkeys(("accuracy", "precision", "recall", "f1", "confusion"))
        if len(tested):
            table = self._table(task, record, cases.keys.astype(np.int64).tobytes(), cases.times.tobytes())
            figures["absent"], scores = table.absent(), rule_of_thumb(task, table)
            if all(can_learn(cases.labels[learnt], 2 if is_paper else MIN_OF_A_CLASS) for learnt, _ in folds):
                trial = Trial(
                    task,
                    record,
                    cases,
                    table,
                    design,
                    self._inputs(record, cases, table, kind, design, cut),
                    [],
                )
                for learnt, fold in track(folds, "training on each fold"):
                    scores[fold] = trial.scores(learnt, fold)
                if measures.is_measurable(labels):
                    figures |= trial.figures(folds, tested, labels, scores[tested], detailed)
        if figures["auc"] is None:
            figures["notes"].append(
                f"Too few positive cases for a figure: it takes {measures.MIN_POSITIVES} in the test, "
                "and some of each class in training."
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


def _gold(path: str, ids: list[str]) -> Array:
    from askwho.sources.gold import read_gold

    label_of = dict(read_gold(path).iter_rows())
    truth = np.array([label_of.get(id, np.nan) for id in ids], float)
    if np.isnan(truth).all():
        raise InputError(f"{path}: none of its ids is a case of this task; use the ids of the source")
    return truth
