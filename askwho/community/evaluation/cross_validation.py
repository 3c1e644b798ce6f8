"""Training and testing one classifier on the folds of a task, with baselines and feature importance."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Dataset
from askwho.community.evaluation import metrics
from askwho.community.evaluation.config import DEFAULT, ExperimentConfig
from askwho.community.evaluation.splits import Folds
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.models import paper
from askwho.community.models.ensemble import TEXT_FEATURE, Ensemble
from askwho.community.models.inputs import ClassifierInputs, Scorer
from askwho.community.tasks.base import Instances, Task

_EXPLAINED = 1000
_FOLDS_EXPLAINED = 3


def _shares(weights: dict[str, float]) -> dict[str, float]:
    """Normalise weights to sum to 1, largest first. A negative weight counts as 0."""
    total = sum(max(weight, 0) for weight in weights.values()) or 1
    return {name: max(weights[name], 0) / total for name in sorted(weights, key=lambda name: -weights[name])}


class CrossValidation(NamedTuple):
    """The data of one experiment. Call `scores` for each fold, and then `figures`."""

    task: Task
    dataset: Dataset
    instances: Instances
    matrix: FeatureMatrix
    config: ExperimentConfig
    inputs: ClassifierInputs
    # The models of the first folds, which feature importance is computed from.
    trained: list[Any]

    @property
    def _classifier(self) -> str:
        return self.config.classifier_for(self.task)

    def _train(self, inputs: ClassifierInputs, train_rows: Array) -> Scorer:
        labels = self.instances.labels[train_rows].astype(int)
        return paper.train(
            self._classifier, inputs.rows(train_rows), labels, self.config.optimiser, self.config.seed
        )

    def _ensemble_inputs(self, ensemble: Ensemble, positions: Array) -> Array:
        return ensemble.inputs(
            self.matrix.rows(positions), self.task.words(self.dataset, self.instances.keys[positions])
        )

    def scores(self, train_rows: Array, test_rows: Array) -> Array:
        """Train on the instances at `train_rows`, and return the scores of those at `test_rows`."""
        if self._classifier != DEFAULT:
            model: Any = self._train(self.inputs, train_rows)
            scores = model(self.inputs.rows(test_rows))
        else:
            words = self.task.words(self.dataset, self.instances.keys[train_rows])
            model = Ensemble(self.matrix.rows(train_rows), words, self.instances.labels[train_rows])
            scores = model.probabilities(self._ensemble_inputs(model, test_rows))
        if len(self.trained) < _FOLDS_EXPLAINED:
            self.trained.append(model)
        return np.asarray(scores)

    def figures(
        self, folds: Folds, test_rows: Array, labels: Array, scores: Array, detailed: bool
    ) -> dict[str, Any]:
        """Return the metrics of the pooled test scores and of the baselines. `detailed` adds importance."""
        figures: dict[str, Any] = metrics.ranking(labels, scores) | {"roc": metrics.roc(labels, scores)}
        name, single = self._best_feature(folds[0][0])
        figures["baseline"] = {
            "feature": name,
            **metrics.ranking(labels, single[test_rows]),
            "roc": metrics.roc(labels, single[test_rows]),
        }
        baselines = self.task.baselines(self.dataset, self.instances.select(test_rows))
        if baselines:
            baselines["random"] = np.random.default_rng(self.config.seed).random(len(test_rows))
        figures["rivals"] = {name: metrics.ranking(labels, baseline) for name, baseline in baselines.items()}
        if self.config.protocol == "paper":
            figures |= metrics.classification(labels, scores)
            for name, baseline in baselines.items():
                # A baseline has no threshold, so its top instances, as many as there are positives, count.
                called = np.argsort(np.argsort(-baseline, kind="stable")) < labels.sum()
                figures["rivals"][name]["accuracy"] = float((called == labels).mean())
        if detailed and self._classifier == DEFAULT:
            ensemble, positions = self.trained[0], folds[0][1][-_EXPLAINED:]
            parts = ensemble.contributions(self._ensemble_inputs(ensemble, positions)).std(axis=0).tolist()
            figures["importance"] = _shares(dict(zip([*ensemble.names, TEXT_FEATURE], parts, strict=True)))
        elif detailed and self.config.protocol == "paper":
            truth = np.zeros(len(self.instances.keys), int)
            truth[test_rows] = labels
            figures |= self._importance(folds[:_FOLDS_EXPLAINED], truth)
        return figures

    def _best_feature(self, train_rows: Array) -> tuple[str, Array]:
        """Return the name and scores of the single feature with the best AUC on the training instances.

        Each feature is tried with both signs, and with its missing values ranked first and last.
        """
        labels, matrix = self.instances.labels[train_rows], self.matrix.varying()
        baselines = (
            (name, np.nan_to_num(sign * values, nan=missing))
            for name, values in zip(matrix.names, matrix.values.T.astype(float), strict=True)
            for sign in (1, -1)
            for missing in ((-1e30, 1e30) if np.isnan(values).any() else (0,))
        )
        return max(baselines, key=lambda baseline: metrics.auc(labels, baseline[1][train_rows]))

    def _importance(self, folds: Folds, truth: Array) -> dict[str, Any]:
        """Return each feature's permutation importance, and the accuracy of each feature group on its own."""
        inputs, random = self.inputs, np.random.default_rng(self.config.seed)
        matrix = self.matrix.varying() if inputs.features.shape[1] else self.matrix.columns([])

        def accuracy(scorers: list[Any], given: Callable[[Array], ClassifierInputs]) -> float:
            right = [
                (scorer(given(positions)) >= 0.5) == truth[positions]
                for scorer, positions in zip(scorers, (fold[1][-_EXPLAINED:] for fold in folds), strict=True)
            ]
            return float(np.concatenate(right).mean())

        def shuffled(column: int) -> Callable[[Array], ClassifierInputs]:
            def given(positions: Array) -> ClassifierInputs:
                rows = inputs.rows(positions)
                rows.features[:, column] = random.permutation(rows.features[:, column])
                return rows

            return given

        whole = accuracy(self.trained, inputs.rows)
        losses = {
            name: whole - accuracy(self.trained, shuffled(column)) for column, name in enumerate(matrix.names)
        }
        alone = {
            group: ClassifierInputs(
                inputs.features[:, np.equal(matrix.groups, group)], inputs.sequences[:, :0], np.zeros((1, 0))
            )
            for group in dict.fromkeys(matrix.groups)
        }
        if inputs.sequences.shape[1]:
            alone["word vectors"] = inputs._replace(features=inputs.features[:, :0])
        groups = {
            group: accuracy([self._train(part, train_rows) for train_rows, _ in folds], part.rows)
            for group, part in alone.items()
        }
        return {"importance": _shares(losses), "groups": groups}
