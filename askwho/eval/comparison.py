"""Compare runs on the same questions, whether they come from askwho's methods, run files or frames."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from askwho._util.progress import logger
from askwho.errors import InputError
from askwho.eval import significance
from askwho.eval.comparison_inputs import named_runs, qrels_frame, run_frame
from askwho.eval.report import comparison_tables
from askwho.eval.results import Results
from askwho.eval.trec.io import decode_id
from askwho.eval.trec_eval import score_questions

DEFAULT_METRICS = ("mrr", "hit@1", "hit@10", "map", "p@10", "ndcg@10")


class Comparison(Mapping[str, dict[str, float]]):
    """A mapping from each run's name to its means, as `compare` returns it. The baseline comes first.

    Attributes:
        per_question: A row for each run and judged question, with the columns method, question and one
            for each metric.
        missing: How many judged questions each run lacks. They count as 0.
    """

    def __init__(self, scores: Mapping[str, pl.DataFrame], missing: dict[str, int]) -> None:
        self._values = {
            name: {column.name: column.to_numpy() for column in frame.drop("question")}
            for name, frame in scores.items()
        }
        self.per_question = pl.concat(
            frame.select(pl.lit(name).alias("method"), pl.all()) for name, frame in scores.items()
        )
        self.missing = missing

    def __getitem__(self, name: str) -> dict[str, float]:
        return {metric: float(values.mean()) for metric, values in self._values[name].items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return self.table()

    @cached_property
    def summary(self) -> pl.DataFrame:
        """A row for each run and metric: the mean, its 95% interval, and p against the baseline."""
        return significance.summarise(self._values)

    def table(self) -> str:
        """Return the means as a plain-text table, with significant differences marked."""
        return comparison_tables.plain(self.summary, self.missing)

    def markdown(self) -> str:
        """Return the table in GitHub's Markdown, with each metric's best mean in bold."""
        return comparison_tables.markdown(self.summary, self.missing)

    def latex(self) -> str:
        """Return the table as a LaTeX `table` with a caption. It needs the package booktabs."""
        return comparison_tables.latex(self.summary, self.missing)


def compare(
    qrels: Any, *runs: Any, metrics: str | Sequence[str] | None = None, baseline: str | None = None
) -> Comparison:
    """Score runs by trec_eval's rules on every judged question, and test each against a baseline.

    A judged question that a run lacks counts as 0, so that no run gains by leaving out hard questions.

    Args:
        qrels: A qrels file; a Polars or pandas frame with the columns question, person and relevance (or
            qid, docno and label); or an `Evaluation`, whose methods are then the first runs.
        *runs: Run files, frames with the columns question, person and score (or qid, docno and score),
            evaluations, lists of these, or dicts that name them.
        metrics: Names of the measures of `askwho score`, in a list or joined by commas, or `all`.
        baseline: The name of the run to test the others against. The default is the first.

    Returns:
        The means by run, which also give the values for each question, the tests and the tables.

    Raises:
        InputError: An input is malformed, a name is unknown, or a run has no question in the qrels.
    """
    named = named_runs([qrels, *runs] if isinstance(qrels, Results) else runs)
    if baseline is not None:
        if baseline not in named:
            raise InputError(f"the baseline {baseline!r} is not a run: use one of {', '.join(named)}")
        named = {baseline: named[baseline]} | named
    judgements = qrels_frame(qrels)
    questions = judgements.select("question").unique(maintain_order=True)
    ids = pl.Series("question", [decode_id(question) for question in questions["question"]])
    scores, missing = {}, {}
    for name, source in named.items():
        run = run_frame(name, source)
        scored = score_questions(judgements, run)
        chosen = _chosen(metrics, scored.drop("question").columns)
        if scored.is_empty() and not run.is_empty():
            raise InputError(f"{name}: none of its questions is in the qrels: give the qrels made for it")
        _warn(name, run, judgements)
        missing[name] = questions.height - scored.height
        complete = questions.join(scored, on="question", how="left", maintain_order="left")
        scores[name] = complete.select(ids, pl.col(chosen).fill_null(0))
    return Comparison(scores, missing)


def _chosen(metrics: str | Sequence[str] | None, known: list[str]) -> list[str]:
    if metrics == "all":
        return known
    asked = metrics.split(",") if isinstance(metrics, str) else metrics or DEFAULT_METRICS
    names = list(dict.fromkeys(name.strip().lower() for name in asked))
    for name in names:
        if name not in known:
            raise InputError(f"no metric is named {name!r}: use all, or any of {', '.join(known)}")
    return names


def _warn(name: str, run: pl.DataFrame, qrels: pl.DataFrame) -> None:
    """Warn of what lowers a run's figures without being a fault of its ranking."""
    if not run["person"].is_in(qrels["person"].implode()).any():
        logger.warning("%s lists nobody who is in the qrels: check that both use the same ids", name)
    score = pl.col("score")
    merged = run.group_by("question").agg(score.cast(pl.Float32).n_unique() < score.n_unique())["score"].sum()
    if merged:
        logger.warning(
            "%s has scores that become ties as 32-bit floats, as in trec_eval, in %d of its questions: "
            "use logarithms or negated ranks to keep its order",
            name,
            merged,
        )
