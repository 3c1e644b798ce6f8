"""The classifiers that the papers compare, with one function to train any of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.features.matrix import Scaler

NAMES = ("logistic", "svm", "tree", "forest", "adaboost", "mlp", "lstm")
NETWORKS = ("mlp", "lstm")
# A kernel machine's cost grows with the square of its examples.
_MAX_SVM_INSTANCES = 5000


class ClassifierInputs(NamedTuple):
    """What a classifier reads. Either `features` or `sequences` may have no columns.

    Attributes:
        features: Floats, (instances, features).
        sequences: int64, (instances, words). Rows of `vectors`, padded with 0.
        vectors: Floats, (vocabulary + 1, dimensions). The word embeddings, of which the first is zero.
    """

    features: Array
    sequences: Array
    vectors: Array

    def rows(self, chosen: Array) -> "ClassifierInputs":
        return ClassifierInputs(self.features[chosen], self.sequences[chosen], self.vectors)

    def mean_vectors(self) -> Array:
        total = np.zeros((len(self.sequences), self.vectors.shape[1]))
        for position in self.sequences.T:
            total += self.vectors[position]
        return total / np.maximum((self.sequences > 0).sum(axis=1, keepdims=True), 1)


Scorer = Callable[[ClassifierInputs], Array]


def _estimator(name: str, seed: int) -> Any:
    from sklearn import ensemble, linear_model, svm, tree

    return {
        "logistic": linear_model.LogisticRegression(max_iter=500),
        "svm": svm.SVC(),
        "tree": tree.DecisionTreeClassifier(min_samples_leaf=10, random_state=seed),
        "forest": ensemble.RandomForestClassifier(100, n_jobs=-1, random_state=seed),
        "adaboost": ensemble.AdaBoostClassifier(random_state=seed),
    }[name]


def train(name: str, inputs: ClassifierInputs, labels: Array, optimiser: str, seed: int) -> Scorer:
    """Train the named classifier, and return a function that scores positive instances 0.5 or more."""
    scaler = Scaler.fit(inputs.features)

    def scaled(given: ClassifierInputs) -> ClassifierInputs:
        return given._replace(features=scaler(given.features))

    def flat(given: ClassifierInputs) -> Array:
        return np.column_stack([scaler(given.features), given.mean_vectors()])

    if name in NETWORKS:
        from askwho.community.models.neural import train_network

        network = train_network(name, scaled(inputs), labels, optimiser, seed)
        return lambda given: network(scaled(given))
    if name == "svm":
        # The rarer class comes first, so that the sample keeps both.
        probabilities = np.random.default_rng(seed).random(len(labels)) * np.bincount(labels)[labels]
        chosen = np.argsort(probabilities)[:_MAX_SVM_INSTANCES]
        machine = _estimator(name, seed).fit(flat(inputs.rows(chosen)), labels[chosen])
        return lambda given: 1 / (1 + np.exp(-machine.decision_function(flat(given))))
    estimator = _estimator(name, seed).fit(flat(inputs), labels)
    return lambda given: estimator.predict_proba(flat(given))[:, 1]
