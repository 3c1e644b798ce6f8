"""Which cases each protocol learns from, and which it tests."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Record
from askwho.community.evaluation.config import Design
from askwho.community.tasks.base import MOST_CASES, Cases, Task, ids_of, teachable
from askwho.errors import InputError

MOST_OF_A_CLASS = 5000
# Each fold's places among the cases: to learn from, and to test.
Folds = list[tuple[Array, Array]]


class Split(NamedTuple):
    """The cases have the labels to learn from; `truth` has those to test against."""

    cases: Cases
    truth: Array
    folds: Folds
    cut: float

    @classmethod
    def of(cls, task: Task, record: Record, design: Design) -> "Split":
        is_paper, cases = design.protocol == "paper", task.cases(record)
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
        folds = [(used.searchsorted(learnt), used.searchsorted(tested)) for learnt, tested in folds]
        return cls(cases.only(used), truth[used], folds, cut)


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


def _gold(path: str, ids: list[str]) -> Array:
    from askwho.sources.small_tables import read_gold

    label_of = dict(read_gold(path).iter_rows())
    truth = np.array([label_of.get(id, np.nan) for id in ids], float)
    if np.isnan(truth).all():
        raise InputError(f"{path}: none of its ids is a case of this task; use the ids of the source")
    return truth
