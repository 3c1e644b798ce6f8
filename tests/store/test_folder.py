import json
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest
from threads import FIVE_THREADS

import askwho
from askwho import InputError, Router
from askwho.retrieval.methods.registry import NAMES

TITLE = "Why will my bread not rise?"


def test_a_saved_index_answers_as_before_and_holds_no_pickle(router, tmp_path):
    router.save(tmp_path / "index")
    loaded = Router.load(tmp_path / "index")
    for method in NAMES:
        assert loaded.ask(TITLE, asker="3", method=method) == router.ask(TITLE, asker="3", method=method)
    assert {path.suffix for path in (tmp_path / "index").glob("*/*")} == {".bin", ".json", ".lock"}
    assert (tmp_path / "index").stat().st_mode & 0o777 == 0o700


def test_a_folder_that_is_not_an_index_is_left_alone(router, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for place in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(InputError, match="not an askwho index"):
            router.save(place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_missing_or_newer_index_says_so(router, tmp_path):
    with pytest.raises(InputError, match="askwho index SOURCE"):
        Router.load(tmp_path)
    router.save(tmp_path)
    (tmp_path / "askwho.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="upgrade"):
        Router.load(tmp_path)


@pytest.fixture
def old_and_new(router, tmp_path):
    Router.fit(FIVE_THREADS).save(tmp_path / "old")
    router.save(tmp_path / "new")
    return tmp_path / "old", tmp_path / "new"


@pytest.mark.parametrize(
    ("step", "is_replaced"),
    [("askwho.store.facts.Facts.publish", False), ("askwho.index.cache.snapshot._write_manifest", True)],
)
def test_a_killed_build_leaves_the_old_index_or_the_new_one(old_and_new, step, is_replaced):
    old, new = old_and_new
    expected = Router.load(new if is_replaced else old).ask(TITLE)
    dying = f"""
import os, askwho, unittest.mock
with unittest.mock.patch({step!r}, lambda *_: os.kill(os.getpid(), 9)):
    askwho.Router.load({str(new)!r}).save({str(old)!r})
"""
    assert subprocess.run([sys.executable, "-c", dying]).returncode == -9
    assert Router.load(old).ask(TITLE) == expected
    assert len(list(old.glob("cache/*.bin"))) == 1


def test_a_full_disk_leaves_the_old_index_whole(old_and_new, posts, tmp_path, askwho_command):
    old, _ = old_and_new
    before = Router.load(old).ask(TITLE)
    askwho.write(posts, tmp_path / "posts.parquet")

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    failed = askwho_command("index", tmp_path / "posts.parquet", "--out", old, status=2, preexec_fn=fill_disk)
    assert "free space" in failed.stderr
    assert Router.load(old).ask(TITLE) == before
    assert len(list(old.glob("cache/*.bin"))) == 1


def flip_a_bit(path, place):
    content = bytearray(path.read_bytes())
    content[place] ^= 4
    path.write_bytes(content)


DAMAGE = {
    "flipped": lambda path: flip_a_bit(path, path.stat().st_size // 3),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "emptied": lambda path: path.write_bytes(b""),
    "removed": lambda path: path.unlink(),
}


@pytest.fixture(scope="module")
def updated(posts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("updated") / "index"
    Router.fit(posts.head(400)).save(folder)
    router = Router.load(folder)
    router.update(posts.head(420))
    router.save(folder)
    return folder


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.bin", "manifest.json"])
def test_a_damaged_cache_is_rebuilt_with_a_note_and_gives_the_same_list(
    updated, tmp_path, caplog, pattern, damage
):
    folder = shutil.copytree(updated, tmp_path / "index")
    DAMAGE[damage](next((folder / "cache").glob(pattern)))
    with caplog.at_level("INFO", "askwho"):
        assert Router.load(folder).ask(TITLE) == Router.load(updated).ask(TITLE)
        Router.load(folder)
    assert caplog.text.count("rebuilt from the facts") == 1


@pytest.mark.parametrize("change", ["code_stamp", "ROW"])
def test_a_cache_from_other_code_is_rebuilt(updated, tmp_path, caplog, monkeypatch, change):
    folder = shutil.copytree(updated, tmp_path / "index")
    other = {"code_stamp": lambda *_: "other", "ROW": np.dtype([("renamed", "f4")])}[change]
    monkeypatch.setattr(f"askwho.persistence.cached_index.{change}", other)
    with caplog.at_level("INFO", "askwho"):
        assert Router.load(folder).ask(TITLE)
    assert "another version" in caplog.text


@pytest.mark.parametrize("damage", ["zeroed", "emptied", "removed"])
def test_damaged_facts_are_refused_in_one_line(updated, tmp_path, askwho_command, damage):
    folder = shutil.copytree(updated, tmp_path / "index")
    DAMAGE[damage](folder / "facts.sqlite")
    (line,) = askwho_command("ask", folder, TITLE, status=2).stderr.splitlines()
    assert "facts are damaged" in line


def test_no_flipped_bit_in_the_facts_changes_the_posts_unnoticed(tmp_path):
    Router.fit(FIVE_THREADS).save(tmp_path)
    path, expected, refused = tmp_path / "facts.sqlite", askwho.read(tmp_path), 0
    content = np.frombuffer(path.read_bytes(), np.uint8)
    for place in np.random.default_rng(0).choice(np.flatnonzero(content), 400).tolist():
        flip_a_bit(path, place)
        try:
            assert askwho.read(tmp_path).equals(expected)
        except InputError:
            refused += 1
        path.write_bytes(content)
    assert refused > 20


def test_a_users_class_cannot_be_taken_for_one_of_ours(router, tmp_path):
    program = f"""
import askwho
class Network(askwho.Method): pass
class Index(askwho.Method): pass
print(*askwho.Router.load({str(tmp_path)!r}).ask({TITLE!r}).ids)
"""
    router.save(tmp_path)
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert printed.stdout.split() == router.ask(TITLE).ids


def test_convert_gives_a_real_dump_back_with_its_side_tables(shared_data, tmp_path, askwho_command):
    dump = shared_data / "formats/stackexchange/economics-2012"
    askwho_command("index", dump, "--out", tmp_path / "index")
    askwho_command("convert", tmp_path / "index", "--out", tmp_path / "back.parquet")
    given, back = askwho.read(dump), askwho.read(tmp_path / "back.parquet")
    assert back.equals(given) and len(given.side.filled()) >= 3
    assert all(back.side.filled()[name].equals(table) for name, table in given.side.filled().items())
