"""Adding a feature is one decorated function in a feature module."""

import subprocess
import sys

EXAMPLE = """
@extractor(Feature("answers_per_day", "activity", "Their answers per day since their first post."))
def answers_per_day(out: Array, query: Query, candidates: Candidates) -> None:
    view = query.index.activity
    answers = view.answers.array[candidates.slots, EVER]
    first_posts = view.times.array[candidates.persons, FIRST_POST]
    days = (candidates.now - first_posts) / DAY
    out["answers_per_day"] = answers / (days + 1)
"""

# The example runs as if it were the end of features/activity.py, in a process that has not built the schema.
PROGRAM = f"""
from askwho._util.time import DAY
from askwho.index.views.activity import FIRST_POST
from askwho.retrieval.ltr.features import activity
vars(activity).update(DAY=DAY, FIRST_POST=FIRST_POST)
exec({EXAMPLE!r}, vars(activity))

from askwho import Router
from askwho.retrieval.ltr.features.schema import feature_columns, group_columns
from askwho.retrieval.query import Query
posts = []
for day in (1, 2, 3):
    post = dict(created_at=f"2024-01-0{{day}}T12:00:00Z", title="Flat beer")
    posts.append(dict(post, id=f"q{{day}}", parent_id=None, author="asker"))
    posts.append(dict(post, id=f"a{{day}}", parent_id=f"q{{day}}", author="brewer"))
router = Router.fit(posts)
reranked = router.method().rerank(Query.from_text(router.index, "Flat beer"))
(column,) = feature_columns("answers_per_day")
days = (reranked.candidates.now - router.index.clock) / DAY + 2
print(round(reranked.features.item(0, column) * (days + 1), 3), column in group_columns("activity"))
"""


def test_a_feature_in_plain_numpy_reaches_the_reranker():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.split() == ["3.0", "True"], done.stderr
