"""A tiny community that is pulled in this process, for tests of `connect`, `sync` and `serve`."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from askwho.sources.reader import read
from askwho.sources.remote.connector import Connector, Page
from askwho.sources.remote.http import PlatformError

URL = "http://127.0.0.1/fake"
SUBJECTS = {"ann": "espresso grinder burrs", "bob": "bicycle chain gears", "cy": "sourdough starter flour"}
THREADS_PER_PAGE = 10


class Community:
    """Threads, and a log of those that changed. Each question of its history is answered in two hours."""

    def __init__(self):
        self.threads, self.log, self.pages_served, self.reread = {}, [], 0, []
        self.pages_until_outage, self.holds = None, {}
        self.before_reread = lambda: None
        for number in range(30):
            person, subject = list(SUBJECTS.items())[number % 3]
            age = 24 * (40 - number)
            self.ask(f"old{number}", subject, age)
            self.answer(f"old{number}", person, age - 2)

    def _post(self, id, parent, author, text, hours_ago):
        created = datetime.fromtimestamp(int(time.time() - hours_ago * 3600), UTC)
        return {"id": id, "parent_id": parent, "author": author, "created_at": created, "body": text}

    def ask(self, id, subject, hours_ago):
        self.threads[id] = [self._post(id, None, f"asker-{id}", subject, hours_ago) | {"title": subject}]
        self.log.append(id)

    def answer(self, question, person, hours_ago=0, is_logged=True):
        text = f"Here is what to do about {SUBJECTS[person]}, step by step."
        self.threads[question].append(self._post(f"{question}-{person}", question, person, text, hours_ago))
        self.log += [question] if is_logged else []

    def rows(self, ids=None):
        return [post for id in (self.threads if ids is None else ids) for post in self.threads[id]]

    def page(self, ids, cursor=None):
        if self.pages_until_outage == 0:
            raise PlatformError("the forum is down")
        if self.pages_until_outage:
            self.pages_until_outage -= 1
        self.pages_served += 1
        there = [id for id in dict.fromkeys(ids) if id in self.threads]
        posts = read(self.rows(there), site="fake.example") if there else None
        if holds := [{"id": id, "reason": self.holds[id]} for id in there if id in self.holds]:
            posts.side = replace(posts.side, holds=pl.DataFrame(holds))
        return Page(posts, cursor, there, [id for id in ids if id not in self.threads])

    def connector(self):
        community = self

        class FakeConnector(Connector):
            platform = "fake"

            @classmethod
            def recognises(cls, url):
                return url.startswith(URL)

            def pull(self, cursor):
                for start in range(cursor.get("seen", 0), len(community.log) + 1, THREADS_PER_PAGE):
                    ids = community.log[start : start + THREADS_PER_PAGE]
                    yield community.page(ids, {"seen": start + len(ids)})

            def reread(self, questions):
                community.before_reread()
                community.reread.append(list(questions))
                yield community.page(questions)

        return FakeConnector
