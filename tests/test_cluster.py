"""A real Dask scheduler with two worker processes, on loopback."""

import os
import sys
from functools import partial

import numpy as np
import pytest
from distributed import LocalCluster, WorkerPlugin

import askwho
from askwho._util import parallel
from askwho.cli import main
from askwho.index.corpus import batch
from askwho.sources.files import xml_file
from askwho.store import facts


class DieOnce(WorkerPlugin):
    """Kills the first worker that starts a shard of an evaluation."""

    def __init__(self, marker):
        self.marker = marker

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **_):
        if finish == "executing" and "_rank_shard" in repr(self.worker.state.tasks[key].run_spec.args):
            try:
                self.marker.touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), 9)


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as started:
        yield started


def tasks_done(scheduler):
    return sum(prefix.state_counts["memory"] for prefix in scheduler.scheduler.task_prefixes.values())


def test_a_dump_is_read_without_the_workers_and_gives_the_same_posts(scheduler, tmp_path, monkeypatch):
    row = (
        '  <row Id="{0}" PostTypeId="1" CreationDate="2020-01-01T00:00:00" Title="t {0}" OwnerUserId="1" />\n'
    )
    (tmp_path / "Posts.xml").write_text(f"<posts>\n{''.join(map(row.format, range(1, 500)))}</posts>")
    monkeypatch.setattr(xml_file, "CHUNK_SIZE", 8000)
    before = tasks_done(scheduler)
    with askwho.cluster(scheduler.scheduler_address):
        posts = askwho.read(tmp_path)
    assert tasks_done(scheduler) == before
    assert len(posts) == 499 and posts.equals(askwho.read(tmp_path))


def test_batch_routing_writes_the_same_file(scheduler, router, posts, tmp_path):
    router.save(tmp_path / "index")
    askwho.write(posts.filter(posts["parent_id"].is_null()).tail(250), tmp_path / "questions.parquet")
    command = ["run", str(tmp_path / "index"), str(tmp_path / "questions.parquet"), "-k", "3", "--out"]
    before = tasks_done(scheduler)
    assert main([*command, str(tmp_path / "there.csv"), "--cluster", scheduler.scheduler_address]) == 0
    assert tasks_done(scheduler) >= before + 3
    assert main([*command, str(tmp_path / "here.csv")]) == 0
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()


@pytest.mark.parametrize("shares_disk", [True, False])
def test_workers_read_their_own_periods_of_the_store_if_they_can(
    scheduler, posts, tmp_path, monkeypatch, shares_disk
):
    askwho.write(posts.head(900), tmp_path / "posts.parquet")
    command = ["index", str(tmp_path / "posts.parquet"), "--out"]
    assert main([*command, str(tmp_path / "here")]) == 0
    monkeypatch.setattr(facts, "ROWS_PER_QUERY", 100)
    if not shares_disk:
        monkeypatch.setattr(parallel, "_identity", lambda path: os.getpid())
    read_here, scan = [], facts.Facts.scan_by_time
    monkeypatch.setattr(facts.Facts, "scan_by_time", lambda *given: read_here.append(1) or scan(*given))
    before = tasks_done(scheduler)
    assert main([*command, str(tmp_path / "there"), "--cluster", scheduler.scheduler_address]) == 0
    assert tasks_done(scheduler) >= before + 9 and bool(read_here) != shares_disk
    here, there = (askwho.Router.load(tmp_path / name).index.history for name in ("here", "there"))
    assert here.ids.take(here.posts.array["id"]) == there.ids.take(there.posts.array["id"])
    np.testing.assert_array_equal(here.texts.keys.array, there.texts.keys.array)
    np.testing.assert_array_equal(here.event_log.array, there.event_log.array)


def test_analysis_and_evaluation_give_the_same_lists_though_a_worker_is_killed(
    scheduler, posts, tmp_path, monkeypatch
):
    evaluate = partial(askwho.evaluate, posts.head(900), ["router", "qrec", "bm25"])
    local = evaluate()
    monkeypatch.setattr(batch, "POSTS_A_BATCH", 200)
    with scheduler.get_client() as client:
        client.register_plugin(DieOnce(tmp_path / "killed"))
    with askwho.cluster(scheduler.scheduler_address):
        sharded = evaluate()
    assert (tmp_path / "killed").exists()
    for name, run in local.runs.items():
        np.testing.assert_array_equal(sharded.runs[name].lists, run.lists)


def test_without_dask_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(askwho.InputError, match="pip install"), askwho.cluster("tcp://127.0.0.1:1"):
        pass
