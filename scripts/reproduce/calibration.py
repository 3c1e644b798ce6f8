"""Compares the router's chances with how often people answered, with and without topical evidence.

It replays every question after the cut, answered or not, and looks at the ten people listed for each. A ratio
of 1 means that they answered as often as their chances promised.
"""

import numpy as np
import polars as pl
from communities import CUTS, SMALL, cut_and_posts, markdown, parser

from askwho.index.build import build_index
from askwho.index.corpus.event_log import NEWEST
from askwho.retrieval.base import rank
from askwho.retrieval.fitted import FittedIndex
from askwho.retrieval.query import Query
from askwho.retrieval.settings import Settings
from askwho.sources import parse_moment
from askwho.sources.answers import IS_QUESTION, counted_answers


def calibration(posts, cut: str, most: int) -> dict[str, float]:
    """Return the answers and their ratio to the summed chances, for the first `most` questions."""
    index = build_index(posts, parse_moment(cut))
    history, fitted = index.history, FittedIndex(index, Settings())
    answered = set(counted_answers(posts).select("question", "person").iter_rows())
    promised, given = np.zeros(2), np.zeros(2)
    for question in posts.filter(IS_QUESTION, pl.col("created_at") >= parse_moment(cut))["id"].head(most):
        row = history.links.array[history.ids.number(question), NEWEST]
        index.advance(history.position_before(history.posts.array["time"][row]))
        method, query = fitted.method("router"), Query.from_row(index, row)
        slots, chances = rank(method, query, 10)
        evidence = query.expertise.has_evidence[slots].astype(int)
        np.add.at(promised, evidence, chances)
        np.add.at(given, evidence, [(question, person) in answered for person in history.ids_of(slots)])
    return {
        f"{group} evidence: {name}": values[has_evidence]
        for has_evidence, group in ((1, "with"), (0, "without"))
        for name, values in (("answers", given), ("over chances", given / promised))
    }


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument(
        "--small", action="store_true", help="the small communities, in a folder of exports"
    )
    arguments.add_argument("--questions", type=int, default=2000, help="how many after each cut")
    options = arguments.parse_args()
    results = {}
    for name in SMALL if options.small and options.only == tuple(CUTS) else options.only:
        cut, posts = cut_and_posts(options.folder, name)
        results[name] = calibration(posts, cut, options.questions)
    print(markdown("router", results))
