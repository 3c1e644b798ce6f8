"""The snapshot is written while the router trains, so either may fail while the other runs."""

import time

import pytest

from askwho import Router
from askwho.persistence.importing import index_directory
from askwho.retrieval.ltr import training
from askwho.retrieval.methods.qrec import QRec
from askwho.retrieval.settings import Settings


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_interrupt_stops_the_training_thread(posts, tmp_path, monkeypatch):
    steps = []
    monkeypatch.setattr(training, "examples_of", lambda *_: steps.append(time.sleep(0.05)) or [])
    monkeypatch.setattr(QRec, "fit", interrupt)
    with pytest.raises(KeyboardInterrupt):
        index_directory(tmp_path / "index", posts, None, Settings())
    assert len(steps) < posts["title"].count() / 2


def test_failed_training_leaves_no_arrays_and_the_folder_recovers(posts, router, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(training, "examples_of", lambda *_: 1 / 0)
        index_directory(tmp_path / "index", posts, None, Settings())
    assert not list(tmp_path.glob("index/cache/*"))
    assert Router.load(tmp_path / "index").ask("sourdough").ids == router.ask("sourdough").ids
