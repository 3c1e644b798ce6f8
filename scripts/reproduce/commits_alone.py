"""Routes lean's test questions with an index that holds nothing but mathlib's commits.

"Kept up to date" takes in each commit before the questions that follow it. "Built once" knows only the
commits before the cut.
"""

import numpy as np
import polars as pl
from communities import cut_and_posts, markdown, parser

import askwho
from askwho.eval.testset import TestSet

METHODS = ("router", "voting", "experts", "bm25")

if __name__ == "__main__":
    folder = parser(__doc__).parse_args().folder
    cut, posts = cut_and_posts(folder, "lean")
    tests, results = TestSet.build(posts, cut), {}
    commits = askwho.read(documents=folder / "lean.commits.parquet").side.documents
    for column in ("built once", "kept up to date"):
        known_until, ranks = tests.cut, {method: [] for method in METHODS}
        router = askwho.Router.fit(documents=commits.filter(pl.col("created_at") < known_until))
        for asked, answerers in zip(tests.questions.to_dicts(), tests.answerers, strict=True):
            new = commits.filter(pl.col("created_at").is_between(known_until, asked["created_at"], "left"))
            if column == "kept up to date" and len(new):
                router.update(documents=new)
                known_until = asked["created_at"]
            for method in METHODS:
                text = {name: asked[name] for name in ("title", "body")}
                ids = router.ask(
                    **text, asker=asked["author"], at=asked["created_at"], k=1000, method=method
                ).ids
                ranks[method].append(next((1 / rank for rank, id in enumerate(ids, 1) if id in answerers), 0))
        results[column] = {method: np.mean(values) for method, values in ranks.items()}
    print(markdown("mrr", results))
