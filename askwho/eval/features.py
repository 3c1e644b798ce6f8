"""The router's features for each test question and candidate, as a frame and in LETOR form."""

import os
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import polars as pl

from askwho._util.progress import track
from askwho.errors import InputError
from askwho.eval.experiment import Experiment
from askwho.index.index import Index
from askwho.retrieval.ltr.feature_frame import feature_frame
from askwho.retrieval.query import Query
from askwho.sources.files import TABLE_FILES
from askwho.sources.writer import write_table

if TYPE_CHECKING:
    from askwho.sources import Source

KEYS = ("question", "person", "label")
LETOR_SUFFIXES = (".letor", ".txt")


def features(
    posts: "Source",
    *,
    documents: "Source | None" = None,
    cut: date | str | None = None,
    sample: int | None = None,
    after: float | None = None,
    **settings: Any,
) -> pl.DataFrame:
    """Replay the test questions, and return the router's features from what was known when each was asked.

    The arguments are those of `evaluate`, which chooses the same test questions.

    Returns:
        A row for each question and each of the first stage's candidates, with questions in time order and
        candidates best first. The columns are the ids `question` and `person`, `label`, which is 1 for a true
        answerer and otherwise 0, and a Float32 column for each feature.

    Raises:
        InputError: An option is invalid, or the posts give nothing to train or test on.
    """
    experiment = Experiment(
        posts, "router", documents=documents, cut=cut, sample=sample, after=after, **settings
    )
    history, plan = experiment.history, experiment.plan
    index, frames = Index(history, plan.start), []
    answerers = dict(zip(experiment.tests.questions["id"], experiment.tests.answerers, strict=True))
    for asked in track([asked for asked in experiment.stream if asked.is_test], "computing features"):
        time = history.posts.array["time"].item(asked.row) + plan.wait
        if plan.replay:
            index.advance(history.position_before(time), plan.retraining)
        frame = feature_frame(Query.from_row(index, asked.row, time))
        people = history.ids_of(frame.drop_in_place("slot").to_numpy())
        keys = [(asked.id, person, int(person in answerers[asked.id])) for person in people]
        schema = dict(zip(KEYS, (pl.String, pl.String, pl.Int8), strict=True))
        frames.append(pl.DataFrame(keys, schema, orient="row").hstack(frame))
    return pl.concat(frames, rechunk=True)


def features_path(path: str | os.PathLike[str]) -> Path:
    """Return the path, or raise `InputError` if it does not name a kind of file that can hold features."""
    path, suffixes = Path(path).expanduser(), (*TABLE_FILES, *LETOR_SUFFIXES)
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise InputError(
            f"{path}: cannot write features there; name a file that ends in {', '.join(suffixes)}"
        )
    return path


def write_features(frame: pl.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save a frame from `features`. A .letor or .txt file is in LETOR form, and any other is a table.

    Raises:
        InputError: The extension is unknown, the frame lacks a column, or the file cannot be written.
    """
    path = features_path(path)
    if missing := [name for name in KEYS if name not in frame.columns]:
        raise InputError(f"the frame has no column {missing[0]!r}: keep {', '.join(KEYS)}")
    if path.suffix.lower() not in LETOR_SUFFIXES:
        write_table(frame, path)
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".askwho-", dir=path.parent) as staging:
            staged = Path(staging, path.name)
            _letor_fields(frame).write_csv(staged, include_header=False, separator=" ", quote_style="never")
            staged.replace(path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write it ({error.strerror or error}); choose another place"
        ) from None


def _letor_fields(frame: pl.DataFrame) -> pl.DataFrame:
    """Return the fields of each line. Questions are numbered from 1, and the ids go in the comment."""
    questions = frame["question"].unique(maintain_order=True)
    qid = pl.col("question").replace_strict(questions, range(1, len(questions) + 1), return_dtype=pl.Int64)
    names = [name for name in frame.columns if name not in KEYS]
    ids = (pl.col(name).replace({id: quote(id, "@:/+") for id in frame[name].unique()}) for name in KEYS[:2])
    return frame.sort(qid, maintain_order=True).select(
        "label",
        pl.format("qid:{}", qid).alias("question"),
        *(pl.format(f"{number}:{{}}", pl.col(name)).alias(name) for number, name in enumerate(names, 1)),
        pl.format("# {} {}", *ids).alias("person"),
    )
