"""Measures expert search on the DBLP collection of Brochier, Gourru, Guille and Velcin (2020).

The folder holds documents.parquet, topics.tsv and qrels.txt. As in the authors' own evaluation, each query is
a paper that stays in the collection, and only the judged people are ranked.
"""

import argparse
from pathlib import Path

import numpy as np
from communities import markdown
from sklearn.metrics import average_precision_score, roc_auc_score

import askwho
from askwho.retrieval.results import Answerers


def judgements(path: Path) -> dict[str, dict[str, bool]]:
    """Return, for each query, whether each judged person is an expert."""
    judged: dict[str, dict[str, bool]] = {}
    for line in path.read_text().splitlines():
        query, _, person, grade = line.split()
        judged.setdefault(query, {})[person] = int(grade) > 0
    return judged


def measures(found: Answerers, judged: dict[str, bool]) -> dict[str, float]:
    """Measure one list. The judged people that it leaves out tie in the last place."""
    listed = dict(zip(found.ids, found.scores.tolist(), strict=True))
    scores = np.array([listed.get(person, 0.0) for person in judged])
    relevant = np.array(list(judged.values()))
    ranked = np.array([judged[person] for person in listed if person in judged], bool)
    precisions = ranked.cumsum() / np.arange(1, len(ranked) + 1)
    return {
        "AUC": 100 * roc_auc_score(relevant, scores),
        "P@10": 10 * ranked[:10].sum(),
        "AP": 100 * average_precision_score(relevant, scores),
        "AP, no credit for the unlisted": 100 * precisions[ranked].sum() / relevant.sum(),
        "people listed": len(listed),
    }


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    folder = arguments.parse_args().folder
    router = askwho.Router.fit(askwho.read(documents=folder / "documents.parquet"))
    judged = judgements(folder / "qrels.txt")
    topics = [line.split("\t", 1) for line in (folder / "topics.tsv").read_text().splitlines()]
    rows = [measures(router.experts(text, router.index.slots), judged[query]) for query, text in topics]
    parts = {"tuning half": rows[::2], "held-out half": rows[1::2], "all": rows}
    means = {
        part: {name: float(np.mean([row[name] for row in chosen])) for name in rows[0]}
        for part, chosen in parts.items()
    }
    print(markdown("", means))
