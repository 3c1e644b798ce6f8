"""A model's folder in format 1: `posts.parquet` with its side tables, and the weights in `model/`.

Migration takes the task, its settings and the posts. The weights are trained again from those.
"""

import json
import shutil
from pathlib import Path
from typing import Any

POSTS = "posts.parquet"
_WEIGHTS = "model"
_SIDE_TABLES = ("people", "votes", "comments", "friendships", "sites")


def is_in(folder: Path) -> bool:
    """Whether the folder holds a model in format 1."""
    return (folder / _WEIGHTS).is_dir() and (folder / POSTS).is_file()


def read_task(folder: Path) -> tuple[str, dict[str, Any]]:
    """The task's name and settings. A damaged file raises `ValueError`, `KeyError` or `TypeError`."""
    state = json.loads((folder / _WEIGHTS / "state.json").read_bytes())["fields"]
    return str(state["task"]), dict(state["settings"]["fields"])


def remove(folder: Path) -> None:
    """Remove whichever files of format 1 are still there."""
    for name in (POSTS, *(f"posts.{table}.parquet" for table in _SIDE_TABLES)):
        (folder / name).unlink(missing_ok=True)
    if (folder / _WEIGHTS).is_dir():
        shutil.rmtree(folder / _WEIGHTS)
