"""The views' values, and the branches that only a large site reaches, with their thresholds lowered."""

import numpy as np
import pytest

import askwho
from askwho._util.time import DAY
from askwho.index.build import build_index
from askwho.index.corpus import batch, history
from askwho.index.corpus.event_log import ANSWERED, live_events
from askwho.index.index import Index
from askwho.index.structures import sparse
from askwho.index.views import base, question_index
from askwho.index.views.activity import FIRST_POST, LAST_MONTH, LAST_POST
from askwho.sources.simulated import simulate


@pytest.fixture(scope="module")
def small():
    return askwho.read(simulate(questions=120))


def contents(index):
    postings = (index.graph, index.answerers, index.question_index.postings, index.answer_profiles.postings)
    arrays = [*index.activity.arrays, index.asked_at.array, *index.answer_profiles.arrays.sums]
    return [array.tolist() for array in (*arrays, *(part for each in postings for part in each.cells()))]


def test_chunk_sizes_do_not_change_the_views(small, monkeypatch):
    expected = contents(build_index(small))
    monkeypatch.setattr(batch, "POSTS_A_BATCH", 37)
    monkeypatch.setattr(history, "CHANGES_AT_ONCE", 23)
    monkeypatch.setattr(base, "EVENTS_AT_ONCE", 19)
    monkeypatch.setattr(sparse, "ROWS_AT_ONCE", 7)
    monkeypatch.setattr(question_index, "ROWS_AT_ONCE", 7)
    assert contents(build_index(small)) == expected


def test_a_view_is_the_same_whenever_it_is_built(small):
    source = build_index(small).history
    early, late = Index(source, 100), Index(source, 100)
    before = contents(early)
    for index in (early, late):
        index.advance(len(source.event_log), refresh=False)
    assert contents(early) == contents(late) != before


def test_only_the_latest_questions_are_indexed(small, monkeypatch):
    whole = build_index(small)
    words = whole.history.texts[whole.history.question_rows.array[-1]]
    expected = whole.question_index.similarities(words, whole.asked, 1000)
    assert expected[-1] == pytest.approx(1)
    monkeypatch.setattr(question_index, "QUESTIONS_KEPT", 40)
    latest = build_index(small).question_index
    assert latest.first == latest.postings.cells()[1].min() == whole.asked - 40
    np.testing.assert_allclose(latest.similarities(words, whole.asked, 1000), expected[-40:], rtol=1e-5)


def test_ids_are_the_same_when_decoded_on_demand(small, monkeypatch):
    slots = np.array([3, 0, 3, 1])
    expected = build_index(small).history.ids_of(slots)
    monkeypatch.setattr(history, "_IDS_DECODED_AT_ONCE", 0)
    assert build_index(small).history.ids_of(slots) == expected and all(expected)


def test_answer_counts_halve_with_each_half_life(small):
    index = build_index(small)
    answers = live_events(index.events, ANSWERED)
    expected = np.bincount(answers["slot"], 0.5 ** ((index.clock - answers["time"]) / (30 * DAY)))
    np.testing.assert_allclose(index.activity.answer_counts(LAST_MONTH, index.clock), expected)


def test_retracting_all_of_a_persons_posts_leaves_a_tombstone(small):
    index = build_index(small)
    person, log = index.person_of[2], index.history.event_log
    assert index.tombstones.tolist() == [] and index.activity.times.array[person].all()
    retractions = index.events[index.events["author"] == person]
    retractions["sign"] = -1
    log.extend(retractions[::-1])
    index.advance(len(log) - 1, refresh=False)
    times = index.activity.times.array[person]
    assert times[FIRST_POST] == times[LAST_POST] == retractions["time"][0]
    index.advance(len(log), refresh=False)
    assert index.tombstones.tolist() == Index(index.history, len(log)).tombstones.tolist() == [2]
    assert not index.activity.times.array[person].any()
