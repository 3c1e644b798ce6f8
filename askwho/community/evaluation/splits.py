"""The training and test sets of each protocol."""

from typing import NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Dataset
from askwho.community.evaluation.config import ExperimentConfig
from askwho.community.tasks.base import MAX_TRAINING_INSTANCES, Instances, Task, ids_of, trainable_positions
from askwho.errors import InputError

MAX_PER_CLASS = 5000
# Each fold's places among the cases: to learn from, and to test.
Folds = list[tuple[Array, Array]]


class Split(NamedTuple):
    """The instances of an experiment, divided into folds.

    Attributes:
        instances: The instances that any fold uses, with their training labels.
        truth: Their test labels, which may be later or come from a gold file.
        folds: The positions of each fold's training and test instances.
        cut: When the test period starts, or infinity under the paper protocol.
    """

    instances: Instances
    truth: Array
    folds: Folds
    cut: float

    @classmethod
    def of(cls, task: Task, dataset: Dataset, config: ExperimentConfig) -> "Split":
        is_paper, instances = config.protocol == "paper", task.instances(dataset)
        truth = _gold(config.gold, ids_of(task, dataset, instances.keys)) if config.gold else instances.labels
        judged = instances.select(~np.isnan(instances.labels) | ~np.isnan(truth))
        cut = np.inf if is_paper or not len(judged.keys) else task.cut(judged)
        instances = instances._replace(labels=task.labels_at(dataset, instances, cut))
        folds = (
            _paper_folds(instances, truth, config)
            if is_paper
            else _forward_folds(trainable_positions(task, dataset, instances), instances, truth, cut)
        )
        used = np.unique(np.concatenate([np.zeros(0, int), *(part for fold in folds for part in fold)]))
        folds = [
            (used.searchsorted(train_rows), used.searchsorted(test_rows)) for train_rows, test_rows in folds
        ]
        return cls(instances.select(used), truth[used], folds, cut)


def _balanced(positions: Array, labels: Array, random: np.random.Generator) -> Array:
    """Undersample these positions to equal classes."""
    sides = [random.permutation(positions[labels[positions] == label]) for label in (0, 1)]
    size = min(*map(len, sides), MAX_PER_CLASS)
    return np.concatenate([side[:size] for side in sides])


def _forward_folds(usable: Array, instances: Instances, truth: Array, cut: float) -> Folds:
    past = usable[instances.times[usable] < cut][-MAX_TRAINING_INSTANCES:]
    return [(past, np.flatnonzero((instances.times >= cut) & ~np.isnan(truth)))]


def _paper_folds(instances: Instances, truth: Array, config: ExperimentConfig) -> Folds:
    random, labelled = np.random.default_rng(config.seed), np.flatnonzero(~np.isnan(instances.labels))
    test_rows = np.flatnonzero(~np.isnan(truth))
    if config.train_share:
        train_rows = random.permutation(labelled)[
            : min(int(config.train_share * len(labelled)), MAX_TRAINING_INSTANCES)
        ]
        return [(train_rows, np.setdiff1d(test_rows, train_rows))]
    test_rows = _balanced(test_rows, truth, random)
    train_rows = _balanced(labelled, instances.labels, random) if config.gold else test_rows
    folds = (test_rows[fold :: config.folds] for fold in range(config.folds))
    return [(np.setdiff1d(train_rows, fold), fold) for fold in folds if len(fold)]


def _gold(path: str, ids: list[str]) -> Array:
    from askwho.sources.small_tables import read_gold

    label_of = dict(read_gold(path).iter_rows())
    truth = np.array([label_of.get(id, np.nan) for id in ids], float)
    if np.isnan(truth).all():
        raise InputError(f"{path}: none of its ids is a case of this task; use the ids of the source")
    return truth
