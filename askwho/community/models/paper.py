"""The classifiers that the papers compare, with one function to train any of them."""

from typing import Any

import numpy as np

from askwho._util.arrays import Array
from askwho.community.features.matrix import Scaler
from askwho.community.models.inputs import ClassifierInputs, Scorer

NAMES = ("logistic", "svm", "tree", "forest", "adaboost", "mlp", "lstm")
NETWORKS = ("mlp", "lstm")
# A kernel machine's cost grows with the square of its examples.
_MAX_SVM_INSTANCES = 5000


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
