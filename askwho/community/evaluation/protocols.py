"""Evaluation of a task under the forward protocol, which is a temporal split, or under its paper's."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from askwho._util.arrays import Array
from askwho._util.progress import logger, track
from askwho.community.data.dataset import Dataset
from askwho.community.evaluation import metrics
from askwho.community.evaluation.config import ExperimentConfig, task_and_config
from askwho.community.evaluation.cross_validation import CrossValidation
from askwho.community.evaluation.results import EvaluationResult
from askwho.community.evaluation.splits import Split
from askwho.community.features import embeddings
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.models.inputs import ClassifierInputs
from askwho.community.tasks.base import MIN_PER_CLASS, Instances, Task, can_learn, fallback_scores, ids_of
from askwho.errors import InputError
from askwho.sources import read

if TYPE_CHECKING:
    from askwho.sources import Source


def evaluate(task: str, posts: "Source", protocol: str = "forward", **options: Any) -> EvaluationResult:
    """Measure how well a task is predicted in a community.

    Args:
        task: The task's name, such as "moderation".
        posts: Anything that `askwho.read` takes.
        protocol: "forward" or "paper".
        **options: The task's settings and the fields of `ExperimentConfig`.

    Returns:
        The metrics by name, with the predictions for the test instances.

    Raises:
        InputError: An option is wrong, or the source lacks the task's labels.
    """
    return ExperimentRunner(posts).run(*task_and_config(task, {"protocol": protocol, **options}))


def evaluate_grid(
    task: str, posts: "Source", protocol: str = "paper", **options: Any
) -> list[tuple[dict[str, Any], EvaluationResult]]:
    """Evaluate every setting in the tables of the task's paper that the source has labels for.

    The arguments are those of `evaluate`. An option that is given is fixed in every setting.

    Returns:
        Pairs of the settings that vary and their result.

    Raises:
        InputError: No setting can be evaluated.
    """
    options, runner = {"protocol": protocol, **options}, ExperimentRunner(posts)
    cells = []
    for cell in task_and_config(task, options)[0].grid(runner.posts):
        free = {name: value for name, value in cell.items() if name not in options and value is not None}
        if free not in cells and (protocol == "paper" or "train_share" not in free):
            cells.append(free)
    results, errors = [], []
    for cell in track(cells, "measuring each setting"):
        try:
            results.append((cell, runner.run(*task_and_config(task, cell | options), detailed=False)))
        except InputError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    for reason in dict.fromkeys(map(str, errors)):
        logger.info("Some settings are left out: %s", reason)
    return results


class ExperimentRunner:
    """Runs experiments on one community, and caches datasets, features and embeddings between them."""

    def __init__(self, posts: "Source") -> None:
        self.posts = read(posts)
        self._datasets: dict[tuple[str | None, bool], Dataset] = {}
        self._matrix = lru_cache(1)(self._matrix_of)
        self._trained_vectors = lru_cache(1)(embeddings.trained_vectors)
        self._loaded_vectors = lru_cache(1)(embeddings.loaded_vectors)

    def dataset(self, task: Task, leaky: bool = False) -> Dataset:
        key = getattr(task, "tag", None), leaky
        if key not in self._datasets:
            self._datasets[key] = Dataset(task.scope(self.posts), leaky)
        return self._datasets[key]

    @staticmethod
    def _matrix_of(task: Task, dataset: Dataset, keys: bytes, times: bytes) -> FeatureMatrix:
        """Compute the features. The arrays are passed as bytes so that `lru_cache` can hash them."""
        return FeatureMatrix.of(
            task.features(dataset, np.frombuffer(keys, np.int64).copy(), np.frombuffer(times).copy())
        )

    def run(self, task: Task, config: ExperimentConfig, detailed: bool = True) -> EvaluationResult:
        """Run one experiment. `detailed` adds feature importance, which takes longer."""
        is_paper, kind = config.protocol == "paper", config.inputs_for(task)
        dataset = self.dataset(task, is_paper)
        instances, truth, folds, cut = Split.of(task, dataset, config)
        test_rows = np.concatenate([np.zeros(0, int), *(fold[1] for fold in folds)])
        labels, scores = truth[test_rows].astype(int), np.full(len(truth), np.nan)
        figures = _empty_figures(task, dataset, config, cut, labels)
        if len(test_rows):
            matrix = self._matrix(
                task, dataset, instances.keys.astype(np.int64).tobytes(), instances.times.tobytes()
            )
            figures["absent"], scores = matrix.absent(), fallback_scores(task, matrix)
            if all(
                can_learn(instances.labels[train_rows], 2 if is_paper else MIN_PER_CLASS)
                for train_rows, _ in folds
            ):
                inputs = self._inputs(dataset, instances, matrix, kind, config, cut)
                validation = CrossValidation(task, dataset, instances, matrix, config, inputs, [])
                for train_rows, fold in track(folds, "training on each fold"):
                    scores[fold] = validation.scores(train_rows, fold)
                if metrics.is_measurable(labels):
                    figures |= validation.figures(folds, test_rows, labels, scores[test_rows], detailed)
        if figures["auc"] is None:
            figures["notes"].append(
                f"Too few positive cases for a figure: it takes {metrics.MIN_POSITIVES} in the test, "
                "and some of each class in both training and test."
            )
        order = np.sort(test_rows)
        predictions = {
            "id": pl.Series(ids_of(task, dataset, instances.keys[order]), dtype=pl.String),
            "label": truth[order].astype(int),
            "score": np.nan_to_num(scores[order]),
        }
        return EvaluationResult(figures, pl.DataFrame(predictions))

    def _inputs(
        self,
        dataset: Dataset,
        instances: Instances,
        matrix: FeatureMatrix,
        kind: str,
        config: ExperimentConfig,
        cut: float,
    ) -> ClassifierInputs:
        features = matrix.values[:, :0] if kind == "vectors" else matrix.varying().values
        if kind == "language":
            return ClassifierInputs(features, np.zeros((len(features), 0), np.int64), np.zeros((1, 0)))
        model = (
            self._loaded_vectors(config.vectors)
            if config.vectors
            else self._trained_vectors(dataset, cut, config.seed)
        )
        return ClassifierInputs(features, *embeddings.sequences_of(dataset, instances.keys, model))


def _empty_figures(
    task: Task, dataset: Dataset, config: ExperimentConfig, cut: float, labels: Array
) -> dict[str, Any]:
    """Return the description of an experiment, with None for each metric."""
    ranking = metrics.ranking(labels[:0], np.zeros(0))
    classification = (
        ("accuracy", "precision", "recall", "f1", "confusion") if config.protocol == "paper" else ()
    )
    return {
        "task": task.name,
        "protocol": config.protocol,
        "classifier": config.classifier_for(task),
        "label": task.label(dataset)
        + (" in training, and the gold label in the test" if config.gold else ""),
        "cut": None if cut == np.inf else datetime.fromtimestamp(cut, UTC).isoformat(),
        "test_cases": len(labels),
        "test_positives": int(labels.sum()),
        **ranking,
        "baseline": {"feature": None, **ranking},
        "rivals": {},
        "absent": [],
        "notes": [],
        **dict.fromkeys(classification),
    }
