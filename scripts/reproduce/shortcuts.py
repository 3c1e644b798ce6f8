"""Measures what each shortcut for large sites costs in MRR, by forcing it on a real community."""

from contextlib import ExitStack
from unittest.mock import patch

from communities import cut_and_posts, markdown, parser

import askwho

LTR = "askwho.retrieval.ltr"
# The index keeps 200,000 questions, which is this share of the simulated Stack Overflow's 1.3M.
SHARE_KEPT = 0.15


def variants(questions: int) -> dict[str, dict[str, int]]:
    """Return, for each variant, the module constants to patch and their values."""
    return {
        "as shipped": {},
        "every posting of a term is read": {"askwho.retrieval.query.POSTINGS_READ": questions},
        "candidates come from a pool": {f"{LTR}.first_stage.MAX_POOL": 0},
        "only the latest questions are compared": {
            "askwho.index.views.question_index.QUESTIONS_KEPT": int(SHARE_KEPT * questions)
        },
    }


if __name__ == "__main__":
    options = parser(__doc__).parse_args()
    results: dict[str, dict[str, float]] = {}
    for name in options.only:
        cut, posts = cut_and_posts(options.folder, name)
        found = results[name] = {}
        for variant, constants in variants(posts["parent_id"].null_count()).items():
            with ExitStack() as stack:
                for constant, value in constants.items():
                    stack.enter_context(patch(constant, value))
                found[f"router, {variant}"] = askwho.evaluate(posts, "router", cut=cut)["router"]["mrr"]
        for variant, shortlist in (("as shipped", 0), ("--shortlist 200", 200)):
            evaluation = askwho.evaluate(posts, "qrec", cut=cut, shortlist=shortlist)
            found[f"qrec, {variant}"] = evaluation["qrec"]["mrr"]
    print(markdown("mrr", results))
