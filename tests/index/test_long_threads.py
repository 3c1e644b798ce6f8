"""A change to a long thread logs only the entries that it affects, and leaves what a rebuild would."""

import numpy as np
import pytest
from threads import FIVE_THREADS, answer, hour, question

from askwho import Router
from askwho.index.corpus.event_log import ANSWERED, COMMENTED, FIRST_ANSWERER, live_events

REPLIES = 3000
WORDS = ["yeast", "malt", "hops", "barrel", "cork", "grape", "sugar"]
LONG = question("long", "host", 10, "Show your cellar", body="Bottles and barrels")
AUTHORS = pytest.mark.parametrize("authors", [10, REPLIES])


def long_thread(authors, replies=REPLIES):
    return [
        answer(f"n{n}", "long", f"p{n * 7 % authors}", 11 + n / 1000, body=f"{WORDS[n % 7]} {WORDS[n % 5]}")
        for n in range(replies)
    ]


def growth(router, posts):
    before = len(router.index.history.event_log)
    router.update(posts)
    return len(router.index.history.event_log) - before


def contents(router):
    """The live events and the sums over them, keyed by public ids."""
    index, history = router.index, router.index.history
    people, terms, ids = history.people.since(0), history.analyser.terms.since(0), history.ids.since(0)
    answerers, id_of = history.ids_of(np.arange(index.slots)), history.posts.array["id"]

    def cells(rows, row_names, key_names):
        return {(row_names[row], key_names[key]): n for row, key, n in zip(*rows.cells(), strict=True)}

    return {
        "entries": sorted(
            (ids[id_of[entry["row"]]], ids[id_of[entry["question_row"]]], role, entry["order"])
            for role in (ANSWERED, COMMENTED)
            for entry in live_events(index.events, role)
        ),
        "words": cells(index.question_profiles.postings, terms, answerers),
        "written": cells(index.answer_profiles.postings, terms, answerers),
        "graph": cells(index.graph, people, people),
        "answerers": cells(
            index.answerers, [ids[id_of[row]] for row in history.question_rows.array], answerers
        ),
        "times": {
            who: times.tolist()
            for who, times in zip(people, index.activity.times.array, strict=True)
            if times.any()
        },
    }


@AUTHORS
@pytest.mark.parametrize("gone", [slice(300), slice(5, None, 10)], ids=["oldest", "scattered"])
def test_deleting_replies_logs_those_and_the_answers_that_replace_them(authors, gone):
    replies = long_thread(authors)
    router = Router.fit([*FIVE_THREADS, LONG, *replies])
    deleted = [post | {"deleted_at": hour(20 + n)} for n, post in enumerate(replies[gone])]
    assert 300 <= growth(router, deleted) <= 300 + 2 * 10
    del replies[gone]
    assert contents(router) == contents(Router.fit([*FIVE_THREADS, LONG, *replies]))


@AUTHORS
def test_an_edited_or_late_reply_logs_no_bystander(authors):
    replies = long_thread(authors)
    router = Router.fit([*FIVE_THREADS, LONG, *replies])
    replies[0] |= {"body": "cider", "updated_at": hour(20)}
    assert growth(router, replies[0]) == 2
    late = answer("late", "long", "early bird", 10.5)
    assert growth(router, late) == 3
    assert router.index.events[-1]["order"] == FIRST_ANSWERER
    assert contents(router) == contents(Router.fit([*FIVE_THREADS, LONG, late, *replies]))


@AUTHORS
def test_editing_a_question_along_with_replies_logs_each_post_once_and_brings_no_refresh(authors):
    replies = long_thread(authors)
    router = Router.fit([*FIVE_THREADS, LONG, *replies])
    refreshed, edited = router.index.refreshed, LONG | {"title": "Show your cider", "updated_at": hour(20)}
    replies[:50] = [post | {"body": "perry", "updated_at": hour(20)} for post in replies[:50]]
    assert growth(router, [edited, *replies[:50]]) == 2 * (1 + REPLIES)
    assert router.index.refreshed == refreshed
    assert contents(router) == contents(Router.fit([*FIVE_THREADS, edited, *replies]))


@AUTHORS
def test_replies_deleted_while_the_thread_grew_cost_a_few_entries_each(authors):
    replies = long_thread(authors)
    deleted = [post | {"deleted_at": hour(12 + n / 1000)} for n, post in enumerate(replies[:300])]
    router = Router.fit([*FIVE_THREADS, LONG, *deleted, *replies[300:]])
    assert len(router.index.history.event_log) <= len(FIVE_THREADS) + 1 + REPLIES + 5 * 300
    assert contents(router) == contents(Router.fit([*FIVE_THREADS, LONG, *replies[300:]]))


@pytest.mark.parametrize("seed", range(5))
def test_batches_of_mixed_changes_leave_what_a_rebuild_would(seed):
    random = np.random.default_rng(seed)
    router, live = Router.fit(FIVE_THREADS), {}
    hours = 10 + 8 * random.random(24) - 5 * (np.arange(24) < 2)
    for version in range(30, 45):
        batch = []
        for n in random.choice(24, random.integers(1, 12), replace=False).tolist():
            parent = None if n < 2 else f"n{random.integers(2)}"
            post = answer(f"n{n}", parent, f"p{random.integers(6)}", hours[n])
            live[n] = post = post | {"body": WORDS[version % 7], "updated_at": hour(version)}
            batch.append(live.pop(n) | {"deleted_at": hour(version)} if random.random() < 0.3 else post)
        router.update(batch)
        assert contents(router) == contents(Router.fit([*FIVE_THREADS, *live.values()]))


def test_refreshes_follow_net_growth_however_the_entries_are_taken_in():
    replies = long_thread(10, 60)
    stepwise, at_once = (Router.fit([*FIVE_THREADS, LONG, *replies[:10]]) for _ in range(2))
    size = stepwise.index.position
    for post in [LONG | {"title": "Show your cider", "updated_at": hour(20)}, *replies[10:40]]:
        stepwise.update(post)
    at_once.update([LONG | {"title": "Show your cider", "updated_at": hour(20)}, *replies[10:40]])
    assert stepwise.index.refreshed == at_once.index.refreshed == 2 * size + 2 * (1 + 10)
