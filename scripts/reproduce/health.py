"""Measures the community tasks on sources given as NAME=PATH, and prints a Markdown table."""

import argparse
import time
from datetime import UTC, datetime
from statistics import median

import numpy as np

import askwho
from askwho import community
from askwho.community.data.post_batch import Sheet
from askwho.community.evaluation.config import Design
from askwho.community.evaluation.protocols import Study
from askwho.community.features.matrix import Table
from askwho.community.tasks import TASKS
from askwho.community.tasks.base import teachable
from askwho.eval.report.text import show, show_interval
from askwho.index.build import posts_before

DRAFTS = 200


def cells(*values: object) -> None:
    print(f"| {' | '.join(map(str, values))} |", flush=True)


def measured(study: Study, task: str, protocol: str, validation: bool) -> list[str]:
    found = study.run(TASKS[task](), Design(protocol), detailed=False)
    if validation and found["cut"]:
        earlier = Study(posts_before(study.posts, datetime.fromisoformat(found["cut"]).astimezone(UTC)))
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


def timed(study: Study, task: str) -> list[str]:
    """One draft with its features and reasons, in turns with a forest's prediction from ready features."""
    from sklearn.ensemble import RandomForestClassifier

    model = community.Model.fit(task, study.posts)
    record, cases = model.record, model.task.cases(model.record)
    cases = cases.only(teachable(model.task, record, cases)[-5000:])
    table = Table.of(model.task.post_features(record, Sheet.of(record, cases.keys)))
    features = np.nan_to_num(table.varying().values)
    forest = RandomForestClassifier(100).fit(features, cases.labels)
    drafts = (
        record.table[cases.keys[-DRAFTS:]].select("title", "body", "tags", "author", "parent_id").to_dicts()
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
        study = Study(askwho.read(path))
        for task in options.tasks.split(","):
            try:
                found = (
                    timed(study, task)
                    if options.speed
                    else measured(study, task, options.protocol, options.validation)
                )
            except askwho.InputError as error:
                found = [str(error)]
            cells(task, name, *found)
