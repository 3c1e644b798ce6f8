"""The index moves forward in time, and the future never shows in it."""

import threading
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from threads import FIVE_THREADS, answer, hour, question

import askwho
from askwho import InputError, Limits, Router
from askwho.retrieval.methods.registry import NAMES
from askwho.sources.simulated import EXAMPLE_QUESTIONS, simulate


def lists(router, methods=NAMES):
    askers = router.ask("", method="active", k=3).ids
    return [
        router.ask(title, tags=tags, asker=asker, k=30, method=method)
        for (title, tags), asker in zip(EXAMPLE_QUESTIONS, askers, strict=True)
        for method in methods
    ]


def test_updating_post_by_post_equals_advancing_at_once():
    posts = askwho.read(simulate(questions=220))
    known = len(posts) * 4 // 5
    stepwise, at_once = Router.fit(posts.head(known)), Router.fit(posts.head(known))
    first_refresh = stepwise.index.refreshed
    for post in posts.tail(-known).iter_rows(named=True):
        stepwise.update(post)
    at_once.update(posts)
    assert first_refresh < stepwise.index.refreshed < stepwise.index.position
    assert lists(stepwise) == lists(at_once)


def test_changing_the_future_and_every_undated_score_changes_no_earlier_list():
    posts = askwho.read(simulate(questions=400))
    cut, moment = posts["created_at"][len(posts) * 6 // 10], posts["created_at"][len(posts) * 9 // 10]
    later = pl.col("created_at") >= moment
    changed = posts.with_columns(
        author=pl.when(later).then(pl.col("author").reverse() + "x").otherwise("author"),
        title=pl.when(later).then(pl.col("title").str.reverse()).otherwise("title"),
        body=pl.when(later).then(pl.lit("quite other words")).otherwise("body"),
        deleted_at=pl.when(pl.int_range(pl.len()) % 7 == 0).then(
            pl.max_horizontal("created_at", pl.lit(moment))
        ),
        closed_at=pl.lit(moment),
        score=pl.col("score").reverse(),
        views=pl.int_range(pl.len()),
        accepted=~pl.col("accepted"),
    )

    def before_and_after(table):
        evaluation = askwho.evaluate(table, cut=cut, limits=Limits(2, 1))
        earlier = (evaluation.tests.questions["created_at"] < moment).to_list()
        ids = evaluation.tests.questions["id"]
        found = {}
        for name, run in evaluation.runs.items():
            sent = evaluation.simulations[name].assignments
            for asked, row, early in zip(ids, run.lists, earlier, strict=True):
                listed = [run.people[slot] for slot in row[row >= 0]]
                found[early, name, asked] = listed, [person for to, person in sent if to == asked]
        return found

    original, other = before_and_after(posts), before_and_after(changed)
    shared = original.keys() & other.keys()
    assert sum(early for early, _, _ in shared) > 500
    assert all(original[key] == other[key] for key in shared if key[0])
    assert any(original[key] != other[key] for key in shared if not key[0])


def test_replay_lists_are_what_an_updated_router_serves(posts):
    cut = posts["created_at"][-150].replace(hour=0, minute=0, second=0, microsecond=0)
    evaluation = askwho.evaluate(posts, ["router"], cut=cut, depth=20)
    router, run = Router.fit(posts, until=cut), evaluation.runs["router"]
    for asked, row in zip(evaluation.tests.questions.iter_rows(named=True), run.lists, strict=True):
        router.update(posts.filter(pl.col("created_at") < asked["created_at"]))
        found = router.ask(
            asked["title"], asked["body"], asked["tags"], asked["author"], asked["created_at"], k=20
        )
        assert found.ids == [run.people[slot] for slot in row]


def state(router):
    """What an index knows, by id, whatever order it learned it in."""
    index, history = router.index, router.index.history
    people = history.ids_of(np.arange(index.slots))
    terms, slots, counts = index.question_profiles.postings.cells()
    ones, others, exchanges = index.graph.cells()
    recent = index.activity.answer_counts(5, hour(100).timestamp())
    return (
        {
            (history.analyser.terms[term], people[slot]): n
            for term, slot, n in zip(terms, slots, counts, strict=True)
        },
        {(history.people[a], history.people[b]): n for a, b, n in zip(ones, others, exchanges, strict=True)},
        {who: round(count, 6) for who, count in zip(people, recent, strict=True) if count > 1e-6},
        sorted(router.ask("", method="active", k=99).ids),
        sorted(index.answerers.cells()[2].tolist()),
    )


PEOPLE = st.sampled_from(["a", "b", "brewer", "vintner", "new", None])
CHANGES = st.one_of(
    st.tuples(st.sampled_from(["q2", "q3", "q6"]), st.none(), PEOPLE, st.sampled_from(["mead", "flat ale"])),
    st.tuples(
        st.sampled_from(["r2", "r3", "r7", "r8"]), st.sampled_from(["q2", "q3", "q6"]), PEOPLE, st.none()
    ),
)


@settings(max_examples=40)
@given(st.lists(st.tuples(CHANGES, st.integers(0, 12), st.booleans()), min_size=1, max_size=8))
def test_edits_deletions_and_late_posts_leave_what_a_rebuild_would(changes):
    router, final = Router.fit(FIVE_THREADS), {post["id"]: post for post in FIVE_THREADS}
    for number, ((id, parent, author, title), hours, deleted) in enumerate(changes):
        post = answer(id, parent, author, hours + number / 100, title=title, updated_at=hour(20 + number))
        router.update(post | {"deleted_at": hour(20 + number) if deleted else None})
        final[id] = None if deleted else post
    assert state(router) == state(Router.fit([post for post in final.values() if post]))


def test_new_people_words_and_tags_count_at_once_and_repeats_do_not(posts, router, tmp_path):
    router.save(tmp_path / "index")
    live, last = Router.load(tmp_path / "index"), posts["created_at"][-1]
    thread = [
        question("nq", "asker", 0, "Tuning a theremin", tags=["aether"])
        | {"created_at": last + timedelta(hours=1)},
        answer("na", "nq", "newcomer", 0) | {"created_at": last + timedelta(hours=2)},
    ]
    assert str(live.update(thread[1:])) == "1 new, 0 edited, 0 deleted, 0 repeated"
    assert "newcomer" not in live.ask("theremin", k=999).ids
    assert str(live.update(thread)) == "1 new, 0 edited, 0 deleted, 1 repeated"
    assert live.ask("theremin", method="bm25")[0].id == live.ask("", tags=["aether"])[0].id == "newcomer"
    before = lists(live)
    assert live.update(posts).new == 0
    assert lists(live) == before

    live.update(thread[1] | {"deleted_at": last + timedelta(hours=3)})
    live.update(thread)
    assert "newcomer" not in live.ask("theremin", k=999).ids


def test_an_update_is_saved_without_a_new_snapshot_and_a_second_writer_is_told(posts, tmp_path):
    folder = tmp_path / "index"
    Router.fit(posts.head(-20)).save(folder)
    first, second = Router.load(folder), Router.load(folder)
    snapshot = {path: path.stat().st_mtime_ns for path in folder.glob("*/*")}
    first.update(posts.tail(20).head(10))
    first.update(posts.tail(10))
    first.save(folder)
    assert snapshot.items() == {path: path.stat().st_mtime_ns for path in folder.glob("*/*")}.items()
    assert lists(Router.load(folder)) == lists(first)
    second.update(posts.tail(1))
    with pytest.raises(InputError, match="another writer"):
        second.save(folder)


def test_two_update_commands_at_once_lose_nothing(router, posts, tmp_path, askwho_command):
    router.save(tmp_path / "index")
    writers = []
    for name in ("one", "two"):
        late = answer(name, posts["id"][0], name, 0) | {"created_at": posts["created_at"][-1]}
        askwho.write(askwho.read(late), tmp_path / f"{name}.jsonl")
        arguments = ("update", tmp_path / "index", tmp_path / f"{name}.jsonl")
        writers.append(threading.Thread(target=askwho_command, args=arguments))
        writers[-1].start()
    for writer in writers:
        writer.join()
    assert {"one", "two"} <= set(Router.load(tmp_path / "index").ask("", k=999).ids)
