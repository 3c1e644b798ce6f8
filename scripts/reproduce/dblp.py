"""Measures expert search on the DBLP collection of Brochier, Gourru, Guille and Velcin (2020).

The folder holds documents.parquet, topics.tsv and qrels.txt. As in the authors' own evaluation, each query is
a paper that stays in the collection, and only the judged people are ranked.
"""

import argparse
from pathlib import Path

import numpy as np
from communities import markdown

import askwho
from askwho._util.arrays import Array
from askwho.eval.collection.experiment import evaluate_collection
from askwho.retrieval.methods.experts import Experts
from askwho.retrieval.query import Query

PERCENTAGES = {
    "AUC": "auc",
    "P@10": "judged_only_p@10",
    "AP": "tied_map",
    "AP, no credit for the unlisted": "judged_only_map",
}


class ListedExperts(Experts):
    """Lists only the people who have written on the subject, as `askwho experts` does."""

    def scores(self, query: Query) -> Array:
        scores = super().scores(query)
        return np.where(scores > 0, scores, -np.inf)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("folder", type=Path)
    folder = arguments.parse_args().folder
    router = askwho.Router.fit(documents=folder / "documents.parquet")
    rows = evaluate_collection(
        router, folder / "topics.tsv", folder / "qrels.txt", methods=ListedExperts(), as_body=True
    ).per_topic
    parts = {"tuning half": rows[::2], "held-out half": rows[1::2], "all": rows}
    means = {
        part: {name: 100 * chosen[column].to_numpy().mean() for name, column in PERCENTAGES.items()}
        | {"people listed": chosen["listed"].to_numpy().mean()}
        for part, chosen in parts.items()
    }
    print(markdown("", means))
