"""Measures the community tasks on sources given as NAME=PATH, and prints a Markdown table."""

import argparse
import time
from datetime import UTC, datetime
from statistics import median

import numpy as np

import askwho
from askwho import community
from askwho.community.data.post_batch import PostBatch
from askwho.community.evaluation.config import ExperimentConfig
from askwho.community.evaluation.protocols import ExperimentRunner
from askwho.community.features.matrix import FeatureMatrix
from askwho.community.tasks import TASKS
from askwho.community.tasks.base import trainable_positions
from askwho.eval.report.text import show, show_interval
from askwho.index.build import posts_before

DRAFTS = 200


def cells(*values: object) -> None:
    print(f"| {' | '.join(map(str, values))} |", flush=True)


def measured(runner: ExperimentRunner, task: str, protocol: str, validation: bool) -> list[str]:
    found = runner.run(TASKS[task](), ExperimentConfig(protocol), detailed=False)
    if validation and found["cut"]:
        earlier = ExperimentRunner(
            posts_before(runner.posts, datetime.fromisoformat(found["cut"]).astimezone(UTC))
        )
        return measured(earlier, task, protocol, False)
    counts = f"{found['test_positives']:,} of {found['test_cases']:,}"
    if protocol == "paper":
        return [counts, *(show(found.get(name)) for name in ("accuracy", "f1", "auc"))]
    single = found["baseline"]
    return [
        counts,
        f"{show(found['auc'])} ({show_interval(found['auc_interval'])})",
        show(found["average_precision"]),
        f"{show(single['auc'])}, {show(single['average_precision'])}: {single['feature']}",
    ]


def timed(runner: ExperimentRunner, task: str) -> list[str]:
    """One draft with its features and reasons, in turns with a forest's prediction from ready features."""
    from sklearn.ensemble import RandomForestClassifier

    model = community.Model.fit(task, runner.posts)
    dataset, instances = model.dataset, model.task.instances(model.dataset)
    instances = instances.select(trainable_positions(model.task, dataset, instances)[-5000:])
    table = FeatureMatrix.of(model.task.post_features(dataset, PostBatch.of(dataset, instances.keys)))
    features = np.nan_to_num(table.varying().values)
    forest = RandomForestClassifier(100).fit(features, instances.labels)
    drafts = (
        dataset.table[instances.keys[-DRAFTS:]]
        .select("title", "body", "tags", "author", "parent_id")
        .to_dicts()
    )
    ours, theirs = [], []
    for draft, row in zip(drafts, features[-DRAFTS:], strict=True):
        start = time.perf_counter()
        model.check(**draft | {"body": draft["body"] or "No text was exported."})
        middle = time.perf_counter()
        forest.predict_proba(row[None])
        ours.append(middle - start)
        theirs.append(time.perf_counter() - middle)
    return [
        f"{median(ours) * 1e3:.2f} ms",
        f"forest {median(theirs) * 1e3:.2f} ms",
        f"{median(theirs) / median(ours):.1f}x",
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", metavar="NAME=PATH")
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--protocol", choices=("forward", "paper"), default="forward")
    parser.add_argument("--validation", action="store_true", help="use only the posts before the test's cut")
    parser.add_argument(
        "--speed", action="store_true", help="time one draft of answers or moderation instead"
    )
    options = parser.parse_args()
    for name, _, path in (source.partition("=") for source in options.sources):
        runner = ExperimentRunner(askwho.read(path))
        for task in options.tasks.split(","):
            try:
                found = (
                    timed(runner, task)
                    if options.speed
                    else measured(runner, task, options.protocol, options.validation)
                )
            except askwho.InputError as error:
                found = [str(error)]
            cells(task, name, *found)
