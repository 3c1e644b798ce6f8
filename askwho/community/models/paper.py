"""The papers' classifiers, behind one call."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.features.matrix import Scaler

NAMES = ("logistic", "svm", "tree", "forest", "adaboost", "mlp", "lstm")
NETWORKS = ("mlp", "lstm")
# A kernel machine's cost grows with the square of its examples.
_MOST_FOR_SVM = 5000


class Inputs(NamedTuple):
    """`sequences` are numbers of rows in `vectors`, padded with zeros. Either part may have no columns."""

    features: Array
    sequences: Array
    vectors: Array

    def rows(self, chosen: Array) -> "Inputs":
        return Inputs(self.features[chosen], self.sequences[chosen], self.vectors)

    def mean_vectors(self) -> Array:
        total = np.zeros((len(self.sequences), self.vectors.shape[1]))
        for place in self.sequences.T:
            total += self.vectors[place]
        return total / np.maximum((self.sequences > 0).sum(axis=1, keepdims=True), 1)


Scorer = Callable[[Inputs], Array]


def _estimator(name: str, seed: int) -> Any:
    from sklearn import ensemble, linear_model, svm, tree

    return {
        "logistic": linear_model.LogisticRegression(max_iter=500),
        "svm": svm.SVC(),
        "tree": tree.DecisionTreeClassifier(min_samples_leaf=10, random_state=seed),
        "forest": ensemble.RandomForestClassifier(100, n_jobs=-1, random_state=seed),
        "adaboost": ensemble.AdaBoostClassifier(random_state=seed),
    }[name]


def train(name: str, inputs: Inputs, labels: Array, optimiser: str, seed: int) -> Scorer:
    """A scorer that gives a half or more to the cases that it takes for positive."""
    scaler = Scaler.fit(inputs.features)

    def scaled(given: Inputs) -> Inputs:
        return given._replace(features=scaler(given.features))

    def flat(given: Inputs) -> Array:
        return np.column_stack([scaler(given.features), given.mean_vectors()])

    if name in NETWORKS:
        from askwho.community.models.neural import train_network

        network = train_network(name, scaled(inputs), labels, optimiser, seed)
        return lambda given: network(scaled(given))
    if name == "svm":
        # The rarer class comes first, so that the sample keeps both.
        chances = np.random.default_rng(seed).random(len(labels)) * np.bincount(labels)[labels]
        chosen = np.argsort(chances)[:_MOST_FOR_SVM]
        machine = _estimator(name, seed).fit(flat(inputs.rows(chosen)), labels[chosen])
        return lambda given: 1 / (1 + np.exp(-machine.decision_function(flat(given))))
    estimator = _estimator(name, seed).fit(flat(inputs), labels)
    return lambda given: estimator.predict_proba(flat(given))[:, 1]
