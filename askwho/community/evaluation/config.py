"""The options of an experiment that do not depend on its task."""

from dataclasses import dataclass, fields
from typing import Any

from askwho.community.models import paper
from askwho.community.tasks import make_task
from askwho.community.tasks.base import Task, require_within
from askwho.errors import InputError

DEFAULT = "default"
_CHOICES = {
    "protocol": ("forward", "paper"),
    "classifier": (None, DEFAULT, *paper.NAMES),
    "inputs": (None, "language", "vectors", "both"),
    "optimiser": ("adam", "rmsprop"),
}


@dataclass(frozen=True)
class ExperimentConfig:
    """How a task is evaluated.

    Attributes:
        protocol: "forward" for a temporal split, or "paper" for balanced cross-validation on leaky
            features.
        classifier: "default" or one of `paper.NAMES`. None chooses by the protocol.
        inputs: "language" for the features, "vectors" for word embeddings, or "both".
        optimiser: "adam" or "rmsprop", for the neural networks.
        vectors: A file of word embeddings. None trains them on the posts.
        gold: A file of labels to test against.
        folds: The number of folds in the paper protocol.
        train_share: The share of instances for one unbalanced training set, in place of those folds.
        seed: The seed for sampling and for the classifiers.
    """

    protocol: str = "forward"
    classifier: str | None = None
    inputs: str | None = None
    optimiser: str = "adam"
    vectors: str | None = None
    gold: str | None = None
    folds: int = 10
    train_share: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise InputError(f"{name} is {getattr(self, name)!r}: use {', '.join(filter(None, choices))}")
        require_within("folds", self.folds, 2, 20)
        require_within("seed", self.seed, 0, 2**31)
        if self.train_share is not None:
            require_within("the training share", self.train_share, 0.01, 0.99)
            if self.protocol != "paper":
                raise InputError("a training share is for the paper protocol: add that, or leave it out")

    def classifier_for(self, task: Task) -> str:
        follows_paper = self.protocol == "paper" or self.inputs or self.vectors
        return self.classifier or (task.classifiers[0] if follows_paper else DEFAULT)

    def inputs_for(self, task: Task) -> str:
        classifier = self.classifier_for(task)
        has_vectors = self.vectors or (task.name == "moderation" and classifier != DEFAULT)
        inputs = self.inputs or ("both" if has_vectors else "language")
        if inputs != "language" and (task.about_people or classifier == DEFAULT):
            raise InputError("word vectors are for posts, and for the papers' classifiers: leave them out")
        return inputs


def task_and_config(name: str, options: dict[str, Any]) -> tuple[Task, ExperimentConfig]:
    """Divide keyword options between the named task's settings and the experiment's configuration."""
    ours = {field.name for field in fields(ExperimentConfig)}
    task = make_task(name, {key: value for key, value in options.items() if key not in ours})
    return task, ExperimentConfig(**{key: value for key, value in options.items() if key in ours})
