"""Computes every task's list from an index's facts. Run as a script, it prints each as a line of JSON."""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import polars as pl

from askwho.community.data.dataset import Dataset
from askwho.community.findings import post_digest
from askwho.community.model import Model
from askwho.community.tasks import TASKS
from askwho.community.tasks.base import Task
from askwho.errors import InputError
from askwho.sources import Posts
from askwho.store.directory import Directory
from askwho.store.facts import Facts
from askwho.store.frames import posts_in_passing
from askwho.store.merges_table import with_merges_table
from askwho.store.migrations import open_facts

# More than a page shows, so that entries that are closed or deleted later can be replaced.
LISTED = 20


def _list_of(task: Task, dataset: Dataset | None) -> dict[str, Any]:
    if dataset is None:
        return {"unavailable": "the index has no posts yet"}
    try:
        findings = Model.on(task, dataset).findings(k=LISTED)
    except InputError as error:
        return {"unavailable": str(error)}
    entries = []
    for finding in findings:
        post = None if task.about_people else dataset.table.row(dataset.row_of[finding.id], named=True)
        entries.append(asdict(finding) | {"digest": post and post_digest(post["title"], post["body"])})
    return {"label": findings.label, "notes": findings.notes, "findings": entries}


def lists_of(facts: Facts) -> Iterator[dict[str, Any]]:
    """Yield each `task` in turn, with its `label`, `notes`, `findings`, and why it is `unavailable`."""
    posts = with_merges_table(posts_in_passing(facts), facts)
    # An index keeps no text of a deleted post, so a model would learn only that empty posts get deleted.
    kept = posts.filter(pl.col("deleted_at").is_null())
    dataset = None if kept.is_empty() else Dataset(Posts.wrap(kept, posts.side, posts.summary))
    blank: dict[str, Any] = {"label": None, "notes": [], "unavailable": None, "findings": []}
    for name, task in TASKS.items():
        yield blank | {"task": name, "about_people": task.about_people} | _list_of(task(), dataset)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    for made in lists_of(open_facts(Directory(sys.argv[1]))):
        print(json.dumps(made), flush=True)
