"""Converts two public labelled sets to posts tables: labelled.py {semeval,stackoverflow} SOURCE OUT.parquet

semeval: a folder with the CQA-QL files of SemEval-2015 Task 3 (Màrquez et al.). Its annotators' labels
become scores: Good is 1; Bad and Dialogue are -1; the rest, such as Potential, are 0 and so unlabelled.
Replies have no time, so each is dated a second after the one before it.

stackoverflow: a CSV of questions labelled by very high or very low score. Only the title, the body and the
closing date are kept, as the other columns restate the label. The labels go to OUT.gold.csv, 1 for poor.
"""

import sys
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
from defusedxml import ElementTree

import askwho

SCORES = {"Good": 1, "Bad": -1, "Dialogue": -1}


def semeval(folder: Path) -> list[dict]:
    posts = []
    for path in sorted(folder.rglob("CQA-QL-*.xml")):
        for question in ElementTree.parse(path).getroot():
            id, asked_at = question.get("QID"), datetime.fromisoformat(question.get("QDATE"))
            text = {"title": question.findtext("QSubject"), "body": question.findtext("QBody")}
            asked = {"id": id, "parent_id": None, "author": question.get("QUSERID"), "created_at": asked_at}
            posts.append(asked | text | {"tags": [question.get("QCATEGORY")]})
            posts += (
                {
                    "id": reply.get("CID"),
                    "parent_id": id,
                    "author": reply.get("CUSERID"),
                    "created_at": asked_at + timedelta(seconds=place),
                    "body": reply.findtext("CBody"),
                    "score": SCORES.get(reply.get("CGOLD"), 0),
                }
                for place, reply in enumerate(question.iter("Comment"), 1)
            )
    return posts


def stackoverflow(path: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """All are given one date, since the real ones alone tell the classes apart."""
    table = pl.read_csv(path, infer_schema=False)
    posts = table.select(
        id="Id", parent_id=None, author=None, created_at=pl.lit("2008-01-01"), title="Title",
        body=pl.col("Body").str.replace(r"^\s*possible duplicates?:( +has_links)*", ""),
        closed_at="ClosedDate",
    )  # fmt: skip
    return posts, table.select(id="Id", label=(pl.col("label") == "-1").cast(int))


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[1] not in ("semeval", "stackoverflow"):
        sys.exit(__doc__)
    source, out = map(Path, sys.argv[2:])
    if sys.argv[1] == "semeval":
        askwho.write(askwho.read(semeval(source)), out)
    else:
        posts, gold = stackoverflow(source)
        askwho.write(posts, out)
        gold.write_csv(out.with_suffix(".gold.csv"))
