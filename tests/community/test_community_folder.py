"""A saved model's folder: damage, migration, forgetting and kills."""

import hashlib
import json
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import askwho
from askwho import InputError
from askwho.cli import main
from askwho.community import Model
from askwho.community.forgetting import forget_in_model
from askwho.community.storage import store as storage
from askwho.community.storage.deletions import erase_deleted
from askwho.community.storage.directory import MANIFEST, ModelDirectory, is_saved
from askwho.community.tasks import TASKS
from askwho.community.tasks.base import trainable_positions
from askwho.sources import Posts, SideTables, Summary
from askwho.sources.schema import SIDE_SCHEMAS

STORED = Path(__file__).parents[1] / "stored" / "format-1.zip"
IS_QUESTION = pl.col("parent_id").is_null()
# The person's id, name and every text of theirs contain the secret.
SECRET = "zanzibar"
PERSON = f"{SECRET}-id"
IS_THEIRS = pl.col("author").eq_missing(PERSON)


@pytest.fixture(scope="module")
def posts(judged):
    theirs = pl.int_range(pl.len()) % 9 == 0
    frame = judged.head(700).with_columns(
        pl.when(theirs).then(pl.lit(text)).otherwise(name).alias(name)
        for name, text in {
            "author": PERSON,
            "author_name": SECRET,
            "body": SECRET,
            "title": SECRET,
            "url": SECRET,
        }.items()
    )
    first, when = frame.row(0, named=True)["id"], frame["created_at"][0]
    rows = {
        "people": [{"id": PERSON, "name": SECRET, "about": SECRET}, {"id": "1", "name": "One"}],
        "votes": [{"post_id": id, "kind": "up", "created_at": when} for id in frame["id"][:20]],
        "comments": [
            {"id": "a", "post_id": first, "author": PERSON, "created_at": when, "body": SECRET},
            {"id": "b", "post_id": first, "author": None, "created_at": when, "body": "kept"},
        ],
        "friendships": [
            {"person": one, "friend": other} for one, other in [(PERSON, "1"), ("2", PERSON), ("1", "2")]
        ],
    }
    side = SideTables(**{name: pl.DataFrame(rows[name], schema=SIDE_SCHEMAS[name]) for name in rows})
    return askwho.read(Posts.wrap(frame, side, Summary()))


@pytest.fixture(scope="module")
def model(posts):
    model = Model.fit("answers", posts)
    assert model.ensemble is not None
    return model


@pytest.fixture
def folder(model, tmp_path):
    model.save(tmp_path / "saved")
    return tmp_path / "saved"


@pytest.fixture
def old_folder(tmp_path):
    shutil.unpack_archive(STORED, tmp_path / "release")
    return tmp_path / "release" / "model"


@pytest.fixture
def read_only(monkeypatch):
    """Makes folders count as read-only from then on. A mode would not bind root."""
    return lambda: monkeypatch.setattr(ModelDirectory, "is_writable", False)


def contents(folder):
    return {path: path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}


def holds_secret(folder):
    """Parquet is compressed, so its decoded rows are searched as well as its bytes."""
    files = contents(folder)
    tables = [pl.read_parquet(path).write_json().encode() for path in files if path.suffix == ".parquet"]
    return any(SECRET.encode() in content for content in [*files.values(), *tables])


def names_in(folder):
    return sorted(path.name.split("-")[0] for path in folder.iterdir() if path.suffix != ".lock")


def test_a_saved_model_is_private_and_loads_without_training(model, folder, monkeypatch):
    monkeypatch.delattr(Model, "on")
    assert Model.load(folder).findings() == model.findings()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_recognising_a_folder_imports_no_heavy_library(folder, old_folder, tmp_path):
    code = (
        "import sys; from askwho.community.storage.directory import is_saved;"
        "print(*map(is_saved, sys.argv[1:]), {'numpy', 'polars', 'numba'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, folder, old_folder, tmp_path], text=True)
    assert printed.strip() == "True True False set()"


@pytest.mark.parametrize("task", TASKS)
def test_missing_weights_are_trained_again_once(task, posts, tmp_path, caplog):
    (model := Model.fit(task, posts)).save(tmp_path)
    shutil.rmtree(tmp_path / "cache")
    with caplog.at_level("INFO", "askwho"):
        assert Model.load(tmp_path).findings() == Model.load(tmp_path).findings() == model.findings()
    assert caplog.text.count("the cache is missing") == 1


def test_weights_from_other_code_are_trained_again_in_memory_if_read_only(
    model, folder, read_only, monkeypatch, caplog
):
    before = contents(folder)
    monkeypatch.setattr(storage, "code_stamp", lambda *packages: "other")
    read_only()
    with caplog.at_level("INFO", "askwho"):
        assert Model.load(folder).findings() == model.findings()
    assert "another version" in caplog.text and "in memory only" in caplog.text
    assert contents(folder) == before


def flipped(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


def test_damage_to_any_file_gives_the_same_findings_or_one_error(model, folder, tmp_path):
    expected, copy = model.findings(), tmp_path / "copy"
    for path, content in contents(folder).items():
        if not content:
            continue
        positions = 0, len(content) // 2, len(content) - 1
        for damaged in [
            *(flipped(content, position) for position in positions),
            bytes(len(content)),
            b"",
            None,
        ]:
            shutil.copytree(folder, copy)
            target = copy / path.relative_to(folder)
            target.unlink() if damaged is None else target.write_bytes(damaged)
            if path.parent.name == "cache" or path.suffix == ".lock":
                assert Model.load(copy).findings() == expected
            else:
                with pytest.raises(InputError, match=r"\A.*(is damaged|no model here).*\Z"):
                    Model.load(copy)
            shutil.rmtree(copy)


def test_every_flipped_byte_of_the_manifest_is_refused(folder):
    content = (folder / MANIFEST).read_bytes()
    for position in range(len(content)):
        (folder / MANIFEST).write_bytes(flipped(content, position))
        with pytest.raises(InputError, match=r"is damaged|newer askwho"):
            Model.load(folder)


def assert_as_released(folder):
    facts, scores = json.loads((folder.parent / "readings.json").read_text())
    findings = Model.load(folder).findings(k=3)
    assert [[found.id, found.name] for found in findings] == [each[:2] for each in facts[0][2][-3:]]
    assert [found.score for found in findings] == pytest.approx(scores[-3:], rel=1e-3)


def test_format_1_migrates_whole(old_folder):
    posts = askwho.read(old_folder / "posts.parquet")
    assert_as_released(old_folder)
    assert names_in(old_folder) == ["askwho", "cache", "tables"]
    assert old_folder.stat().st_mode & 0o777 == 0o700
    assert Model.load(old_folder).dataset.table.equals(posts)


def test_format_1_keeps_its_side_tables_and_can_forget(old_folder, posts):
    askwho.sources.write(posts, old_folder / "posts.parquet")
    assert forget_in_model(old_folder, PERSON) and not holds_secret(old_folder)
    assert Model.load(old_folder).dataset.table.side.people["name"].to_list() == ["One"]


def test_a_read_only_format_1_opens_unchanged(old_folder, read_only):
    before = contents(old_folder)
    read_only()
    assert_as_released(old_folder)
    assert contents(old_folder) == before


@pytest.mark.parametrize("name", ["posts.parquet", "model/state.json"])
def test_a_damaged_format_1_is_refused_and_kept(old_folder, name):
    (old_folder / name).write_bytes(bytes(100))
    before = contents(old_folder)
    with pytest.raises(InputError, match=r"\A.*is damaged.*\Z"):
        Model.load(old_folder)
    assert before.items() <= contents(old_folder).items() and not (old_folder / MANIFEST).exists()


def test_forgetting_leaves_only_tombstones_and_a_fingerprint(posts, model, folder):
    assert holds_secret(folder)
    assert forget_in_model(folder, PERSON) and not holds_secret(folder)
    manifest = json.loads((folder / MANIFEST).read_text())
    assert manifest["forgotten_people"] == [hashlib.sha256(PERSON.encode()).hexdigest()]
    loaded = Model.load(folder)
    table, asked = loaded.dataset.table, posts.filter(IS_THEIRS & IS_QUESTION)
    assert table.filter(~loaded.dataset.is_tombstone).equals(posts.filter(~IS_THEIRS))
    assert table.filter(loaded.dataset.is_tombstone)["id", "created_at"].equals(asked["id", "created_at"])
    assert [len(rows) for rows in table.side.filled().values()] == [1, 17, 1, 1]
    assert loaded.findings() == Model.fit("answers", table).findings() != model.findings()
    assert forget_in_model(folder, PERSON)


def test_forgetting_a_stranger_changes_nothing(folder):
    before = contents(folder)
    assert not forget_in_model(folder, "nobody\udcff")
    assert contents(folder) == before


def test_a_read_only_folder_refuses_to_forget(folder, read_only):
    read_only()
    with pytest.raises(InputError, match="read-only"):
        forget_in_model(folder, PERSON)


@pytest.mark.parametrize("task", TASKS)
def test_later_sources_do_not_bring_a_forgotten_person_back(task, posts, tmp_path):
    Model.fit(task, posts).save(tmp_path / "first")
    forget_in_model(tmp_path / "first", PERSON)
    loaded = Model.load(tmp_path / "first")
    anonymised = posts.with_columns(author=pl.when(~IS_THEIRS).then("author"))
    new = posts.filter(IS_THEIRS & ~IS_QUESTION).tail(1).with_columns(id=pl.lit("new"))
    for later in (posts, anonymised, new):
        assert loaded.findings(later) == loaded.findings()
    loaded.knowing(posts).save(tmp_path / "second")
    assert not holds_secret(tmp_path / "second")
    assert Model.load(tmp_path / "second").forgotten == loaded.forgotten


def test_tombstones_are_neither_trained_on_nor_listed(posts, tmp_path):
    # Where most questions have no author, those without one are trained on.
    Model.fit("moderation", posts.with_columns(author=pl.when(IS_THEIRS).then("author"))).save(tmp_path)
    forget_in_model(tmp_path, PERSON)
    loaded, asked = Model.load(tmp_path), set(posts.filter(IS_THEIRS & IS_QUESTION)["id"])
    instances = loaded.task.instances(loaded.dataset)
    taught = loaded.dataset.texts(
        "id", instances.keys[trainable_positions(loaded.task, loaded.dataset, instances)]
    )
    assert set(taught) == set(posts.filter(IS_QUESTION)["id"]) - asked
    assert asked.isdisjoint(found.id for found in loaded.findings(k=1000))


def test_answers_to_a_tombstone_stay_within_a_tag(posts, tmp_path):
    Model.fit("experts", posts, tag=posts["tags"][0][0]).save(tmp_path)
    forget_in_model(tmp_path, PERSON)
    loaded = Model.load(tmp_path)
    assert loaded.dataset.is_tombstone.any()
    assert loaded.knowing(posts.tail(1)).dataset.table.equals(loaded.dataset.table)


@pytest.mark.parametrize("kept", [pl.lit(True), ~IS_QUESTION], ids=["all", "answers"])
def test_the_only_author_can_be_forgotten(posts, kept, tmp_path):
    theirs = posts.filter(IS_THEIRS & kept)
    Model.fit("stars", theirs).save(tmp_path)
    assert forget_in_model(tmp_path, PERSON) and not holds_secret(tmp_path)


def test_a_list_does_not_quote_a_deleted_question(posts):
    deleted = posts.with_columns(deleted_at=pl.when(IS_QUESTION).then("created_at"))
    findings = Model.fit("answers", deleted).findings()
    parents = dict(posts["id", "parent_id"].rows())
    assert len(findings) and all(found.name == f"Re: question {parents[found.id]}" for found in findings)


def test_deleted_posts_still_teach_after_the_cache_is_lost(posts, tmp_path):
    deleted = posts.with_columns(deleted_at=pl.when(pl.col("score") < 0).then("created_at"), score=None)
    (model := Model.fit("answers", deleted)).save(tmp_path)
    shutil.rmtree(tmp_path / "cache")
    loaded = Model.load(tmp_path)
    assert np.array_equal(loaded.ensemble.text_model.weights, model.ensemble.text_model.weights)
    assert set(deleted.drop_nulls("deleted_at")["id"]).isdisjoint(found.id for found in loaded.findings())


# Runs an action in a folder and copies the folder before each rename, fsync or removal. Each copy is what a
# kill at that point would leave. With a number, the process really dies at that point.
KILLED = """
import os, shutil, sys
from askwho.cli import main
from askwho.community import Model
from askwho.community import forgetting as community_forgetting
from askwho.community.forgetting import forget_in_model

action, folder, argument, fatal = sys.argv[1:]
steps = 0

def watched(call):
    def step(*arguments, **keywords):
        global steps
        steps += 1
        if steps == int(fatal):
            os._exit(9)
        shutil.copytree(folder, f"{folder}-{steps}")
        return call(*arguments, **keywords)
    return step

source = Model.load(argument) if action == "save" else None
for name in ("replace", "rename", "fsync", "unlink", "rmdir"):
    setattr(os, name, watched(getattr(os, name)))
if action == "save":
    source.save(folder)
elif action == "load":
    Model.load(folder)
else:
    forget_in_model(folder, argument)
os._exit(0)
"""


def after_kills(action, folder, argument="", fatal=0):
    """The folder as a kill at each step of the action leaves it, and last as the process left it."""
    command = [sys.executable, "-c", KILLED, action, folder, argument, str(fatal)]
    assert subprocess.run(command).returncode == (9 if fatal else 0)
    for step in count(1):
        if not (copy := Path(f"{folder}-{step}")).exists():
            break
        yield copy
    assert step > 5
    yield folder


def test_a_kill_during_migration_loses_nothing(old_folder):
    for left in after_kills("load", old_folder):
        assert is_saved(left)
        assert_as_released(left)
        assert names_in(left) == ["askwho", "cache", "tables"]


def test_a_kill_during_saving_leaves_a_model_or_room_for_one(model, folder, tmp_path):
    for left in after_kills("save", tmp_path / "new", folder):
        if not is_saved(left):
            model.save(left)
        assert Model.load(left).findings() == model.findings()
        assert names_in(left) == ["askwho", "cache", "tables"]


def test_whoever_opens_the_folder_finishes_a_killed_forgetting(model, folder):
    states = list(after_kills("forget", folder, PERSON))
    expected = Model.load(folder).findings()
    recorded = [bool(ModelDirectory(left).read_manifest().forgotten_people) for left in states]
    assert recorded == sorted(recorded) and not recorded[0]
    # The request is recorded before any table is written.
    assert len(list(states[recorded.index(True)].glob("tables-*"))) == 1
    assert holds_secret(states[recorded.index(True)])
    for left, is_recorded in zip(states, recorded, strict=True):
        assert Model.load(left).findings() == (expected if is_recorded else model.findings())
        assert holds_secret(left) != is_recorded
        assert not is_recorded or len(list(left.glob("cache/*.bin"))) == 1


def test_a_dead_process_leaves_no_lock_and_a_read_only_folder_honours_its_request(
    folder, tmp_path, read_only
):
    list(after_kills("forget", folder, PERSON, fatal=12))
    copy = shutil.copytree(folder, tmp_path / "copy")
    expected = Model.load(folder).findings()
    assert holds_secret(copy) and not holds_secret(folder)
    read_only()
    loaded = Model.load(copy)
    assert loaded.findings() == expected and PERSON not in loaded.dataset.person_of


@pytest.fixture
def exports(judged, tmp_path):
    """An export with a secret in a question, an answer and a comment, and one in which they are deleted."""
    early = judged.head(300)
    ids = [early.filter(IS_QUESTION)["id"][3], early.filter(~IS_QUESTION)["id"][40]]
    is_secret = pl.col("id").is_in(ids)
    frame = early.with_columns(body=pl.when(is_secret).then(pl.lit(SECRET)).otherwise("body"))
    comments = pl.DataFrame([{"id": "c", "post_id": ids[0], "body": SECRET}], SIDE_SCHEMAS["comments"])
    askwho.write(Posts.wrap(frame, SideTables(comments=comments), Summary()), tmp_path / "first.parquet")
    deleted = pl.DataFrame(frame).filter(is_secret).with_columns(deleted_at=early["created_at"][-1])
    askwho.write(deleted, tmp_path / "deleted.parquet")
    return str(tmp_path / "first.parquet"), str(tmp_path / "deleted.parquet")


def test_a_post_that_a_later_source_deletes_leaves_the_folder(exports, tmp_path):
    folder = tmp_path / "model"
    assert main(["community", "answers", exports[0], "--model", str(folder)]) == 0
    assert holds_secret(folder)
    assert main(["community", "answers", exports[1], "--model", str(folder)]) == 0
    assert not holds_secret(folder)
    assert len(Model.load(folder).dataset.table) == 299
    before = contents(folder)
    assert main(["community", "answers", exports[1], "--model", str(folder)]) == 0
    assert contents(folder) == before


@pytest.mark.parametrize(("lacking", "is_erased"), [(1, True), (200, False)])
def test_a_post_that_a_whole_dump_lacks_leaves_the_folder(judged, tmp_path, lacking, is_erased):
    Model.fit("answers", held := judged.head(300)).save(tmp_path)
    dump = pl.DataFrame(held).slice(lacking)
    erase_deleted(tmp_path, Posts.wrap(dump, SideTables(), Summary(whole_sites=[""]), checked=True))
    assert Model.load(tmp_path).dataset.is_tombstone[0] == is_erased


def test_a_post_that_is_deleted_in_the_index_leaves_its_models(exports, tmp_path):
    index, folder = str(tmp_path / "index"), tmp_path / "model"
    assert main(["index", exports[0], "--out", index]) == 0
    assert main(["community", "answers", index, "--model", str(folder)]) == 0
    before, middle = contents(folder), str(askwho.read(index)["created_at"][150])
    assert main(["index", exports[0], "--out", index, "--until", middle]) == 0
    assert contents(folder) == before
    assert main(["update", index, exports[1]]) == 0
    assert not holds_secret(folder)
