"""A plain model of a community, and of what a folder that is told of all its changes must hold."""

import re
from copy import deepcopy
from datetime import UTC, datetime
from itertools import count

# Each title, body, tag and name has a word of this form that occurs nowhere else.
MARKER = re.compile(rb"zq\d{5}x")
PEOPLE = ("annika", "bertil", "cecily", "dorian")
# Their posts never change, so there is always somebody to ask.
FOUNDERS = ("xaviera", "yolanda")
COMPARED = ("parent_id", "author", "title", "body", "tags", "created_at", "updated_at", "closed_at")
_numbers = count()


def marker():
    return f"zq{next(_numbers) % 100_000:05}x"


class Community:
    """`posts` holds the platform's rows by id. Each change returns the id of the post that shows it."""

    def __init__(self):
        self.now = datetime(2024, 3, 1, tzinfo=UTC).timestamp()
        self.posts, self.writers, self.forgotten = {}, {}, set()
        self.names = {person: person.title() for person in PEOPLE + FOUNDERS}
        self.past_names = {person: set() for person in self.names}
        for asker, helper in (FOUNDERS, FOUNDERS[::-1]):
            self.reply(self.ask(asker), helper)
        self.fixed = set(self.posts)
        self.reply(self.ask("annika"), "bertil")
        self.reply(self.ask("bertil"), "cecily")
        self.ask("dorian")

    def copy(self):
        return deepcopy(self)

    def tick(self):
        self.now += 600
        return datetime.fromtimestamp(self.now, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def _add(self, id, author, **fields):
        self.writers[id] = author
        new = {"id": id, "author": author, "created_at": self.tick(), "body": f"Knead it {marker()}"}
        self.posts[id] = dict.fromkeys((*COMPARED, "deleted_at")) | new | fields
        return id

    def ask(self, author):
        number = len(self.posts) + 1
        url = f"https://github.com/example/bread/issues/{number}"
        return self._add(
            f"example/bread#{number}", author, url=url, title=f"Loaf {marker()}", tags=[marker()]
        )

    def reply(self, question, author):
        number = len(self.posts) + 1
        url = f"{self.posts[question]['url']}#issuecomment-{number}"
        return self._add(f"{question}.{number}", author, url=url, parent_id=question)

    def _change(self, id, **fields):
        self.posts[id] |= fields
        return id

    def edit(self, id):
        text = {"body": f"Bake it {marker()}"}
        if self.posts[id]["parent_id"] is None:
            text |= {"title": f"Crust {marker()}", "tags": [marker()]}
        return self._change(id, updated_at=self.tick(), **text)

    def redact(self, id):
        return self._change(id, updated_at=self.tick(), body="Removed")

    def close(self, id):
        return self._change(id, closed_at=self.tick())

    def reopen(self, id):
        return self._change(id, closed_at=None, updated_at=self.tick())

    def delete(self, id):
        return self._change(id, deleted_at=self.tick())

    def anonymise(self, id):
        self.tick()
        return self._change(id, author=None)

    def rename(self, id):
        self.tick()
        person = self.posts[id]["author"]
        self.names[person] = f"Baker {marker().replace('zq', 'nm')}"
        self.past_names[person].add(self.names[person])
        return id

    def live(self):
        return {id: post for id, post in self.posts.items() if not post["deleted_at"]}

    def row(self, id):
        return self.posts[id] | {"author_name": self.names.get(self.posts[id]["author"])}

    def export(self, with_deleted=True):
        """All rows. Without `with_deleted`, a deleted post is left out unless it has replies."""
        kept = {*self.live(), *(post["parent_id"] for post in self.posts.values())}
        return [self.row(id) for id in self.posts if with_deleted or id in kept]

    def facts(self):
        """The live posts. Of a forgotten person's, only the questions stay: closed, and without content."""
        facts = {}
        for id, post in self.live().items():
            if self.writers[id] not in self.forgotten:
                facts[id] = comparable(post)
            elif post["parent_id"] is None:
                facts[id] = comparable({"created_at": post["created_at"], "closed_at": post["created_at"]})
        return facts

    def answerers(self):
        """For each live question, the known people other than its asker who have a live reply to it."""
        facts = self.facts()
        return {
            id: {reply["author"] for reply in facts.values() if reply["parent_id"] == id}
            - {None, post["author"]}
            for id, post in facts.items()
            if post["parent_id"] is None
        }

    def open_questions(self):
        facts = self.facts()
        return {id for id, people in self.answerers().items() if not people and not facts[id]["closed_at"]}

    def shown_names(self):
        """The names of the people who have a live post."""
        return {author: self.names[author] for post in self.facts().values() if (author := post["author"])}


def comparable(row):
    """The columns of a row that the model predicts, with times as text."""
    values = {name: row.get(name) or None for name in COMPARED}
    if not (values["author"] or values["body"]):
        values["updated_at"] = None  # Whether a forgotten question keeps its edit time does not matter.
    return {
        name: value.strftime("%Y-%m-%dT%H:%M:%SZ") if isinstance(value, datetime) else value
        for name, value in values.items()
    }
