from datetime import UTC, datetime, timedelta

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import askwho
from askwho.index.build import build_index
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.sources.answers import counted_answers

# So few people and hours make self-answers, repeated replies, ties and replies before the question common.
authors, hours = st.sampled_from(["ann", "bob", "cy", None]), st.integers(0, 4)


@given(
    st.lists(st.tuples(authors, hours), min_size=3, max_size=3),
    st.lists(st.tuples(st.integers(0, 2), authors, hours), min_size=4, max_size=14),
)
def test_a_table_and_the_event_log_count_the_same_answers(questions, replies):
    rows = [("q", None, "ann", 0), ("a", "q", "bob", 1)]
    rows += [(f"q{number}", None, *question) for number, question in enumerate(questions)]
    rows += [(f"a{number}", f"q{parent}", *reply) for number, (parent, *reply) in enumerate(replies)]
    start = datetime(2020, 1, 1, tzinfo=UTC)
    dated = [(*row[:3], start + timedelta(hours=row[3]), "bread") for row in rows]
    posts = askwho.read(
        pl.DataFrame(dated, ["id", "parent_id", "author", "created_at", "body"], orient="row")
    )

    index = build_index(posts)
    logged = index.history.posts.array[live_events(index.events, ANSWERED)["row"]]
    assert sorted(index.history.ids.take(logged["id"])) == sorted(counted_answers(posts)["id"])
