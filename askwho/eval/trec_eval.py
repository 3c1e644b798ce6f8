"""Score any TREC run file against qrels, by trec_eval's rules."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.eval.metrics import HIT_DEPTHS, rank_metrics
from askwho.eval.trec.io import read_qrels, read_run


def score(
    qrels_path: str | Path, run_paths: Iterable[str | Path] | str | Path, complete: bool = False
) -> dict[str, dict[str, float]]:
    """Score TREC run files against a qrels file.

    Args:
        qrels_path: The qrels file.
        run_paths: One run file or several.
        complete: Whether a judged question that a run lacks counts as 0, as under `trec_eval -c`.
            Otherwise it is left out of the means.

    Returns:
        The mean of each measure, by run. A run is named by its file's stem, or by its path if stems
        repeat.

    Raises:
        InputError: A file is malformed, or a run has no question in the qrels.
    """
    paths = [Path(path) for path in ([run_paths] if isinstance(run_paths, str | Path) else run_paths)]
    stems = [path.stem for path in paths]
    qrels = read_qrels(qrels_path)
    judged = qrels["question"].n_unique()
    results = {}
    for path in paths:
        questions = score_questions(qrels, read_run(path))
        if questions.is_empty():
            raise InputError(f"{path}: none of its questions is in {qrels_path}: give the qrels made for it")
        if questions.height < judged:
            treatment = "they count as 0" if complete else "they are left out of the means"
            logger.info(
                "%s lacks %d of %d judged questions; %s", path, judged - questions.height, judged, treatment
            )
        count = judged if complete else questions.height
        means = questions.select(pl.exclude("question").sum() / count).row(0, named=True)
        results[path.stem if stems.count(path.stem) == 1 else str(path)] = {"questions": count, **means}
    return results


def score_questions(qrels: pl.DataFrame, run: pl.DataFrame) -> pl.DataFrame:
    """Return a row of measures for each question that is in both the qrels and the run."""
    rank, relevance = pl.col("rank"), pl.col("relevance")
    place = pl.int_range(1, pl.len() + 1)
    gain = relevance / (rank + 1).log(2)
    relevant = qrels.filter(relevance > 0)
    ideal = (
        relevant.sort("relevance", descending=True)
        .with_columns(rank=place.over("question"))
        .group_by("question")
        .agg(relevant=pl.len(), ideal=gain.sum(), ideal_10=gain.filter(rank <= 10).sum())
    )
    # trec_eval ignores ranks, holds scores as 32-bit floats, and puts the greater id first in a tie.
    found = (
        run.sort(pl.col("score").cast(pl.Float32), "person", descending=True)
        .with_columns(rank=place.over("question"))
        .join(relevant, on=["question", "person"])
        .join(ideal, on="question")
    )
    measures = {
        "first_rank": rank.min().cast(pl.Float64),
        "map": (rank.rank() / rank).sum() / pl.first("relevant"),
        **{f"p@{k}": (rank <= k).sum() / k for k in (5, 10, 20, 100)},
        **{f"recall@{k}": (rank <= k).sum() / pl.first("relevant") for k in (10, 100, 1000)},
        "ndcg": gain.sum() / pl.first("ideal"),
        "ndcg@10": gain.filter(rank <= 10).sum() / pl.first("ideal_10"),
    }
    shared = run.select("question").unique().join(qrels, on="question", how="semi")
    scored = shared.join(found.group_by("question").agg(**measures), on="question", how="left")
    scored = scored.sort("question")  # A fixed order makes the sums repeat to the last bit.
    first_ranks = scored["first_rank"].fill_null(np.inf).to_numpy()
    return pl.DataFrame(rank_metrics(first_ranks, HIT_DEPTHS)).hstack(scored.drop("first_rank").fill_null(0))
