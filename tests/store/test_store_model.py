"""A folder agrees with a plain model of the facts, whatever happens to it and through whichever interface.

Each history follows from its seed alone, and is printed on failure. Hypothesis is not used, since its
choices also depend on the constants in the source files.

For a longer search, set ASKWHO_MODEL_SEED to any number and ASKWHO_MODEL_RUNS to the number of histories.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from random import Random
from unittest.mock import patch
from urllib.parse import quote

import pytest
import store_interfaces
import store_model
from store_interfaces import KILLED, command, start_service, write
from store_model import FOUNDERS, MARKER, PEOPLE, Community, comparable

import askwho
from askwho.assignment.backlog import open_questions

CHANGES = ("ask", "reply", "edit", "redact", "close", "reopen", "delete", "anonymise", "rename")
ONE_POST = ("update", "Router.update", "earlier router", "api", "webhook")
WHOLE_EXPORT = ("update", "Router.update", "index", "Router.fit")
DATES = ("updated_at", "closed_at", "deleted_at")
DAMAGE = ("no cache", "no manifest", "flipped bit", "zeros")
STEPS = 20
FIRST_SEED = int(os.environ.get("ASKWHO_MODEL_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ASKWHO_MODEL_RUNS", 8)))


def markers_in(value):
    return {word.decode() for word in MARKER.findall(json.dumps(value).encode())}


class Folder:
    def __init__(self, killer):
        self.killer, self.community = killer, Community()
        self.clock = patch("time.time", lambda: self.community.now)
        self.clock.start()
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name, "index")
        # The ids of deleted posts that the folder was never sent as deleted: an export merely lacked them.
        self.left_out = set()
        self.old_exports = [self.community.export()]
        write("index", self.folder, self.community.export())
        self.service, self.earlier_router = start_service(self.folder), askwho.Router.load(self.folder)

    def close(self):
        self.clock.stop()
        self.temporary.cleanup()

    def change_community(self, random):
        """Make one random change on the platform. Returns the id of the post that shows it."""
        community, live = self.community, self.community.live()
        questions = [id for id in live if not live[id]["parent_id"]]
        posts = [id for id in live if id not in community.fixed]
        targets = {
            "ask": PEOPLE,
            "reply": questions,
            "close": [id for id in posts if id in questions and not live[id]["closed_at"]],
            "reopen": [id for id in posts if live[id]["closed_at"]],
            **dict.fromkeys(("edit", "redact", "delete"), posts),
            **{name: [id for id in posts if live[id]["author"]] for name in ("anonymise", "rename")},
        }
        change = random.choice([name for name in CHANGES if targets[name]])
        arguments = [random.choice(targets[change]), *[random.choice(PEOPLE)] * (change == "reply")]
        id = getattr(community, change)(*arguments)
        print(f"{change} {arguments}: {community.row(id)}")
        return id

    def deliver(self, random, interface, content, before):
        """Write to the folder, perhaps with a damaged cache, and perhaps in a process that is killed."""
        damage = random.choice(DAMAGE) if random.random() < 0.1 else None
        fatal_step = (
            random.randint(2, 11) if random.random() < 0.25 and interface != "earlier router" else None
        )
        print(f"through {interface}, damage: {damage}, killed at step: {fatal_step}")
        if damage:
            self.damage_cache(damage)
        if fatal_step:
            request = [self.community.now, fatal_step, interface, str(self.folder), content]
            print(json.dumps(request), file=self.killer.stdin, flush=True)
            status = int(self.killer.stdout.readline())
            assert status in (0, KILLED)
            router = askwho.Router.load(self.folder)
            if status == KILLED and self.is_as(before, router):
                print("nothing was written")
                before.now, self.community = self.community.now, before
        elif interface == "earlier router":
            self.write_with_earlier_router(content)
        else:
            write(interface, self.folder, content, self.service)
        if damage:
            # The service leaves a rebuild to its background work, which does not run here.
            askwho.Router.load(self.folder)
        self.old_exports.append(self.community.export())

    def write_with_earlier_router(self, rows):
        """A router that was loaded some steps ago saves its changes, or is told to load again."""
        self.earlier_router.update(rows)
        try:
            self.earlier_router.save(self.folder)
        except askwho.InputError as refusal:
            assert "load it and update it again" in str(refusal)
            self.earlier_router = askwho.Router.load(self.folder)
            self.earlier_router.update(rows)
            self.earlier_router.save(self.folder)

    def damage_cache(self, damage):
        cache = self.folder / "cache"
        if damage == "no cache":
            shutil.rmtree(cache)
        elif damage == "no manifest":
            (cache / "manifest.json").unlink()
        else:
            # The file is replaced, since writing into it would also change the running service's memory.
            (path,) = cache.glob("arrays-*")
            content = bytearray(path.read_bytes())
            content[len(content) // 2] ^= 1
            path.unlink()
            path.write_bytes(content if damage == "flipped bit" else bytes(len(content)))

    def one_post_changes(self, random):
        for _ in range(random.randint(1, 3)):
            before, interface = self.community.copy(), random.choice(ONE_POST)
            rows = [self.community.row(self.change_community(random))]
            if interface == "webhook":
                thread = [self.community.row(id) for id in (rows[0]["parent_id"], rows[0]["id"]) if id]
                # GitHub shows people by their logins, and sends no events from a deleted thread.
                has_logins = all(
                    (row["author_name"] or "").lower() == (row["author"] or "") for row in thread
                )
                is_possible = has_logins and not any(row["deleted_at"] for row in thread[:-1])
                interface, rows = ("webhook", thread) if is_possible else ("api", rows)
            self.deliver(random, interface, rows, before)
            self.agrees_with_the_model()

    def fresh_export_arrives(self, random):
        before, interface = self.community.copy(), random.choice(WHOLE_EXPORT)
        with_deleted = "update" in interface or random.random() < 0.5
        if random.random() < 0.8:
            id = self.change_community(random)
            old, new = before.posts.get(id), self.community.posts[id]
            is_dated = not old or any(old[name] != new[name] for name in DATES)
            if new["deleted_at"] and not with_deleted:
                self.left_out.add(id)
            if not (is_dated and with_deleted):
                # An export can vouch for an undated change only up to its last post.
                self.community.ask(random.choice(FOUNDERS))
        print(f"with deleted posts: {with_deleted}")
        self.deliver(random, interface, self.community.export(with_deleted), before)

    def old_export_arrives(self, random):
        print(f"export {(number := random.randrange(len(self.old_exports)))} of {len(self.old_exports)}")
        export, interfaces = self.old_exports[number], ["update", "Router.update", "earlier router"]
        # Given to `index` it is the whole truth, which only a dated deletion outweighs.
        if not any(row["id"] in self.left_out and not row["deleted_at"] for row in export):
            interfaces += ["index", "Router.fit"]
        self.deliver(random, random.choice(interfaces), export, self.community.copy())

    def replaced_version_arrives_late(self, random):
        posts = self.community.posts
        replaced = [
            row | {"author_name": None}
            for export in self.old_exports
            for row in export
            if any(row[name] != posts[row["id"]][name] for name in ("updated_at", "deleted_at"))
        ]
        if replaced:
            print(f"late: {(row := random.choice(replaced))}")
            interface = random.choice(("update", "Router.update", "earlier router", "api"))
            self.deliver(random, interface, [row], self.community.copy())

    def person_is_forgotten(self, random):
        before, person = self.community.copy(), random.choice(PEOPLE)
        has_posts = person in (before.writers[id] for id in before.live())
        if has_posts and person not in before.forgotten and len(before.forgotten) < 2:
            print(f"forget {person}")
            self.community.forgotten.add(person)
            self.deliver(random, random.choice(("forget", "askwho.forget")), person, before)

    def service_restarts(self, _random):
        self.service, self.earlier_router = start_service(self.folder), askwho.Router.load(self.folder)

    def stored_posts(self):
        rows = askwho.read(self.folder).to_dicts()
        return {row["id"]: comparable(row) for row in rows if not row["deleted_at"]}

    def is_as(self, community, router):
        """Whether the folder holds this state of the community."""
        if self.stored_posts() != community.facts():
            return False
        return all(router.person(id).name == name for id, name in community.shown_names().items())

    def agrees_with_the_model(self):
        # The bytes come first, because opening the folder could clean up what the writer has left.
        self.check_bytes()
        assert self.stored_posts() == self.community.facts()
        self.check_served_posts()
        self.check_routing()

    def check_bytes(self):
        community = self.community
        live = markers_in(community.facts())
        gone = [word for id in community.forgotten for word in (id, *community.past_names[id])]
        for path in filter(Path.is_file, self.folder.rglob("*")):
            content = path.read_bytes().lower()
            found = {word.decode() for word in MARKER.findall(content)}
            assert found <= live, f"{path.name} holds deleted text"
            assert not [word for word in gone if word.lower().encode() in content], path.name

    def check_served_posts(self):
        facts = self.community.facts()
        for id in self.community.posts.keys() - self.community.fixed:
            response = self.service.get(f"/v1/posts/{quote(id, safe='')}")
            if id in facts:
                assert (comparable(response.json()), response.json()["deleted_at"]) == (facts[id], None)
            else:
                assert response.status_code == 404 or response.json()["deleted_at"]
                assert not markers_in(response.json())

    def check_routing(self):
        community, router = self.community, askwho.Router.load(self.folder)
        assert {question.id for question in open_questions(router.index)} == community.open_questions()
        served = self.service.get("/v1/questions", params={"limit": 1000}).json()["questions"]
        assert {question["id"] for question in served} == community.open_questions()

        facts, answerers = community.facts(), community.answerers()
        answers = Counter(person for people in answerers.values() for person in people)
        for id, name in community.shown_names().items():
            for person in (vars(router.person(id)), self.service.get(f"/v1/people/{id}").json()):
                assert (id, person["name"], person["answers"]) == (id, name, answers[id])
        assert set(router.ask("", k=100, method="active").ids) == set(answers)

        answered = [id for id, people in answerers.items() if people and facts[id]["title"]]
        for id in answered:
            post = facts[id]
            questions = [{"title": word} for word in sorted(markers_in([post["title"], post["body"]]))]
            for question in [*questions, {"title": "", "tags": post["tags"]}]:
                assert matched(router.ask(**question, method="bm25").as_json()) == answerers[id]
            served = self.service.post("/v1/ask", json=questions[0] | {"method": "bm25"})
            assert matched(served.json()) == answerers[id]
        (word,) = markers_in(facts[answered[-1]]["title"])
        printed = command("ask", self.folder, word, "--method", "bm25", "--json")
        assert matched(json.loads(printed)) == answerers[answered[-1]]


def matched(answer):
    return {person["id"] for person in answer["answerers"] if person["score"] > 0}


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    write("index", spare := tmp_path_factory.mktemp("spare") / "index", Community().export())
    program = [sys.executable, store_interfaces.__file__, spare]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


@pytest.mark.skipif(not hasattr(os, "fork"), reason="kills need fork")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_folder_always_agrees_with_the_model(killer, seed, monkeypatch):
    monkeypatch.setattr(store_model, "_numbers", count())
    random = Random(seed)
    with closing(Folder(killer)) as folder:
        events = [
            folder.one_post_changes,
            folder.fresh_export_arrives,
            folder.old_export_arrives,
            folder.replaced_version_arrives_late,
            folder.person_is_forgotten,
            folder.service_restarts,
        ]
        folder.agrees_with_the_model()
        for event in random.choices(events, k=STEPS):
            print(event.__name__)
            event(random)
            folder.agrees_with_the_model()
