"""Arrays that are kept in temporary files, with the size limit lowered so that a small index has them."""

import pickle
import sys
import weakref

import numpy as np
import pytest

import askwho
from askwho._util import memory
from askwho.eval import experiment
from askwho.index.corpus import batch, history
from askwho.index.structures.growable import GrowableArray
from askwho.index.views import base, profiles

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps arrays in files")


def test_a_large_array_leaves_resident_memory_and_keeps_its_values():
    values, array = np.arange(2 * memory.LARGE_BYTES // 8), GrowableArray(np.int64)
    for part in np.array_split(values, 20):
        array.extend(part)
        array.move_to_file()
    assert array.array.sum() == values.sum()
    before = memory._resident_bytes()[1]
    memory.release_memory()
    assert before - memory._resident_bytes()[1] > 0.9 * values.nbytes
    assert np.array_equal(array.array, values)
    assert np.array_equal(pickle.loads(pickle.dumps(array)).array, values)


def test_a_replay_releases_the_largest_files_and_no_more_than_it_must(monkeypatch):
    monkeypatch.setattr(memory, "_mappings", weakref.WeakSet())
    monkeypatch.setattr(memory, "_REPLAY_STEP_BYTES", 0)
    monkeypatch.setattr(memory, "REPLAY_SHARE", 0)
    arrays, unit = [GrowableArray(np.uint8) for _ in range(2)], memory.LARGE_BYTES
    for size, array in enumerate(arrays, 1):
        array.extend(np.ones(size * unit, np.uint8))
        array.move_to_file()
    assert [array.array.sum() for array in arrays] == [unit, 2 * unit]
    whole, mapped = memory._resident_bytes()
    released = []
    for most in (whole + unit, whole - unit / 2, 0):
        memory.limit_replay_memory(most)
        released.append(round((mapped - memory._resident_bytes()[1]) / unit))
    assert released == [0, 2, 3]


def test_an_evaluation_in_files_with_no_memory_to_spare_gives_the_same_lists(posts, monkeypatch):
    def lists(**options):
        return askwho.evaluate(posts.head(900), "router", sample=20, **options).runs["router"].lists.tolist()

    expected = lists()
    monkeypatch.setattr(memory, "LARGE_BYTES", 4096)
    monkeypatch.setattr(history, "LARGE_ROWS", 300)
    monkeypatch.setattr(experiment, "_EVENTS_A_STEP", 5)
    assert lists(memory=0.001) == expected
    with pytest.raises(askwho.InputError, match="memory is 0: give a number of gigabytes"):
        lists(memory=0)


def test_an_array_moves_to_memory_when_the_disk_fills(monkeypatch):
    monkeypatch.setattr(memory, "LARGE_BYTES", 64)
    array = GrowableArray(np.int32, fill=-1)
    array.extend(np.arange(100))
    array.move_to_file()
    assert array._file is not None
    monkeypatch.setattr(memory, "KEPT_FREE_BYTES", 2**62)
    array.grow_to(1000)
    assert array._file is None and array.array.tolist() == [*range(100), *[-1] * 900]


def test_an_index_in_files_that_is_built_in_small_batches_gives_the_same_lists(posts, monkeypatch, tmp_path):
    def lists(router):
        return [
            (found.ids, found.scores.tolist())
            for title in posts["title"].drop_nulls().tail(5)
            for found in (router.ask(title, at=posts["created_at"].max()), router.experts(title))
        ]

    expected = lists(askwho.Router.fit(posts.head(900)))
    monkeypatch.setattr(memory, "LARGE_BYTES", 4096)
    monkeypatch.setattr(history, "LARGE_ROWS", 300)
    monkeypatch.setattr(batch, "POSTS_A_BATCH", 200)
    for module in (base, profiles):
        monkeypatch.setattr(module, "EVENTS_AT_ONCE", 100)
    router = askwho.Router.fit(posts.head(900))
    assert router.index.history.posts._file and router.index.question_profiles.postings.keys._file
    router.save(tmp_path / "index")
    assert lists(router) == expected == lists(askwho.Router.load(tmp_path / "index"))
