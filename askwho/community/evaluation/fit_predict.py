"""One classifier on one task's cases: its scores, and what explains them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from askwho._util.arrays import Array
from askwho.community.data.dataset import Record
from askwho.community.evaluation import metrics as measures
from askwho.community.evaluation.config import DEFAULT, Design
from askwho.community.evaluation.splits import Folds
from askwho.community.features.matrix import Table
from askwho.community.models import paper as classifiers
from askwho.community.models.ensemble import WORDING, Blend
from askwho.community.models.paper import Inputs
from askwho.community.tasks.base import Cases, Task

_EXPLAINED = 1000
_FOLDS_EXPLAINED = 3


def _shares(weights: dict[str, float]) -> dict[str, float]:
    total = sum(max(weight, 0) for weight in weights.values()) or 1
    return {name: max(weights[name], 0) / total for name in sorted(weights, key=lambda name: -weights[name])}


class Trial(NamedTuple):
    task: Task
    record: Record
    cases: Cases
    table: Table
    design: Design
    inputs: Inputs
    # The first folds' models, kept to be explained.
    trained: list[Any]

    @property
    def _classifier(self) -> str:
        return self.design.classifier_for(self.task)

    def _train(self, inputs: Inputs, learnt: Array) -> classifiers.Scorer:
        labels = self.cases.labels[learnt].astype(int)
        return classifiers.train(
            self._classifier, inputs.rows(learnt), labels, self.design.optimiser, self.design.seed
        )

    def _blend_inputs(self, blend: Blend, places: Array) -> Array:
        return blend.inputs(self.table.rows(places), self.task.words(self.record, self.cases.keys[places]))

    def scores(self, learnt: Array, tested: Array) -> Array:
        if self._classifier != DEFAULT:
            model: Any = self._train(self.inputs, learnt)
            scores = model(self.inputs.rows(tested))
        else:
            words = self.task.words(self.record, self.cases.keys[learnt])
            model = Blend(self.table.rows(learnt), words, self.cases.labels[learnt])
            scores = model.chances(self._blend_inputs(model, tested))
        if len(self.trained) < _FOLDS_EXPLAINED:
            self.trained.append(model)
        return np.asarray(scores)

    def figures(
        self, folds: Folds, tested: Array, labels: Array, scores: Array, detailed: bool
    ) -> dict[str, Any]:
        figures: dict[str, Any] = measures.ranking(labels, scores) | {"roc": measures.roc(labels, scores)}
        name, single = self._best_feature(folds[0][0])
        figures["baseline"] = {
            "feature": name,
            **measures.ranking(labels, single[tested]),
            "roc": measures.roc(labels, single[tested]),
        }
        rivals = self.task.baselines(self.record, self.cases.only(tested))
        if rivals:
            rivals["random"] = np.random.default_rng(self.design.seed).random(len(tested))
        figures["rivals"] = {name: measures.ranking(labels, rival) for name, rival in rivals.items()}
        if self.design.protocol == "paper":
            figures |= measures.decisions(labels, scores)
            for name, rival in rivals.items():
                # A rival calls as many cases positive as there are.
                called = np.argsort(np.argsort(-rival, kind="stable")) < labels.sum()
                figures["rivals"][name]["accuracy"] = float((called == labels).mean())
        if detailed and self._classifier == DEFAULT:
            blend, places = self.trained[0], folds[0][1][-_EXPLAINED:]
            parts = blend.contributions(self._blend_inputs(blend, places)).std(axis=0).tolist()
            figures["importance"] = _shares(dict(zip([*blend.names, WORDING], parts, strict=True)))
        elif detailed and self.design.protocol == "paper":
            truth = np.zeros(len(self.cases.keys), int)
            truth[tested] = labels
            figures |= self._importance(folds[:_FOLDS_EXPLAINED], truth)
        return figures

    def _best_feature(self, learnt: Array) -> tuple[str, Array]:
        """Chosen on the training cases, with its sign, and with missing values first or last."""
        labels, table = self.cases.labels[learnt], self.table.varying()
        rivals = (
            (name, np.nan_to_num(sign * values, nan=missing))
            for name, values in zip(table.names, table.values.T.astype(float), strict=True)
            for sign in (1, -1)
            for missing in ((-1e30, 1e30) if np.isnan(values).any() else (0,))
        )
        return max(rivals, key=lambda rival: measures.auc(labels, rival[1][learnt]))

    def _importance(self, folds: Folds, truth: Array) -> dict[str, Any]:
        """A feature's is the accuracy lost when it is shuffled; a group's is the accuracy from it alone."""
        inputs, random = self.inputs, np.random.default_rng(self.design.seed)
        table = self.table.varying() if inputs.features.shape[1] else self.table.columns([])

        def accuracy(scorers: list[Any], given: Callable[[Array], Inputs]) -> float:
            right = [
                (scorer(given(places)) >= 0.5) == truth[places]
                for scorer, places in zip(scorers, (fold[1][-_EXPLAINED:] for fold in folds), strict=True)
            ]
            return float(np.concatenate(right).mean())

        def shuffled(column: int) -> Callable[[Array], Inputs]:
            def given(places: Array) -> Inputs:
                rows = inputs.rows(places)
                rows.features[:, column] = random.permutation(rows.features[:, column])
                return rows

            return given

        whole = accuracy(self.trained, inputs.rows)
        losses = {
            name: whole - accuracy(self.trained, shuffled(column)) for column, name in enumerate(table.names)
        }
        alone = {
            group: Inputs(
                inputs.features[:, np.equal(table.groups, group)], inputs.sequences[:, :0], np.zeros((1, 0))
            )
            for group in dict.fromkeys(table.groups)
        }
        if inputs.sequences.shape[1]:
            alone["word vectors"] = inputs._replace(features=inputs.features[:, :0])
        groups = {
            group: accuracy([self._train(part, learnt) for learnt, _ in folds], part.rows)
            for group, part in alone.items()
        }
        return {"importance": _shares(losses), "groups": groups}
