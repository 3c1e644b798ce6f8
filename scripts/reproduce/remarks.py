"""Trains the classifier of remarks, and rewrites its weights: remarks.py COMMUNITIES SEMEVAL

COMMUNITIES holds NAME.parquet for each community, of which only the posts before the test cut are read.
An asker's follow-up in their own thread stands for a remark, and a regular's first reply to somebody else
for an answer. SEMEVAL holds the CQA-QL files of SemEval-2015 Task 3, whose Good replies are answers and
whose Bad and Dialogue replies are remarks. Only the replies that the rules leave undecided are examples.
Few short answers have a stock phrase, so each answer is used twice more: after a stock remark, and
with a stock phrase in its first clause.
"""

import sys
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import polars as pl
from labelled import semeval
from sklearn.linear_model import LogisticRegression

from askwho.index.analysis import remark_weights
from askwho.index.analysis.remarks import Features, screen
from askwho.sources import parse_moment
from askwho.sources.answers import counted_answers

CUTS = {"r-help": "2005-09-01", "slicer": "2024-03-01", "titanium": "2013-10-01", "lean": "2022-01-01"}
ANSWERS_OF_A_REGULAR = 20


def weakly_labelled(path: Path, cut: str) -> Iterator[tuple[str | None, bool]]:
    """Yield the bodies of a community's replies before the cut, with whether each stands for a remark."""
    posts = pl.read_parquet(path, columns=["id", "parent_id", "author", "created_at", "body"])
    posts = posts.filter(pl.col("created_at").dt.epoch("s") < parse_moment(cut).timestamp())
    follow_ups = posts.join(posts, left_on=["parent_id", "author"], right_on=["id", "author"], how="semi")
    by_regulars = counted_answers(posts).filter(pl.len().over("person") >= ANSWERS_OF_A_REGULAR)
    yield from ((body, True) for body in follow_ups["body"])
    yield from ((body, False) for body in posts.join(by_regulars, on="id", how="semi")["body"])


def main(communities: Path, semeval_folder: Path) -> None:
    replies = [(post["body"], post["score"] < 0) for post in semeval(semeval_folder) if post.get("score")]
    for name, cut in CUTS.items():
        replies += weakly_labelled(communities / f"{name}.parquet", cut)
    stock = cycle(sorted(body for body, label in replies if label and screen(body) is True))
    answers = [body for body, label in replies if body and not label]
    replies += [(f"{next(stock)}\n{body}", False) for body in answers]
    replies += [(f"thanks {body}", False) for body in answers]
    examples = [(found, label) for body, label in replies if isinstance(found := screen(body), Features)]
    features, labels = zip(*examples, strict=True)
    model = LogisticRegression(class_weight="balanced").fit(features, labels)
    weights = "".join(
        f"    {weight:.2f},  # {name}\n"
        for name, weight in zip(Features._fields, model.coef_[0], strict=True)
    )
    Path(remark_weights.__file__).write_text(
        '"""The weights of the classifier of remarks, written by `scripts/reproduce/remarks.py`."""\n\n'
        f"INTERCEPT = {model.intercept_[0]:.2f}\nWEIGHTS = (\n{weights})\n"
    )
    print(f"{len(labels):,} examples, of which {sum(labels):,} are remarks")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
