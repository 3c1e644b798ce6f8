"""Which of a forum's categories are public. The webhooks of posts and topics do not say.

A folder that is connected to the forum knows from its last pull. Any other knows from the forum's category
events, and failing those takes a category for public if an export has brought questions from it.
"""

import json
from urllib.parse import urlsplit

from askwho.store.connection import Connection, connection_of, save_connection
from askwho.store.facts import Facts
from askwho.store.sites import site_of_post, stored_sites

_STATE = "public_categories"


class Categories:
    """The categories of one forum, each known by the tag that its questions have. Use it in a transaction.

    Args:
        facts: The store.
        host: The forum's host name.
        prefix: What the ids of the forum's posts begin with.
    """

    def __init__(self, facts: Facts, host: str, prefix: str) -> None:
        self.facts, self.host, self.prefix = facts, host, prefix

    def is_public(self, tag: str) -> bool | None:
        """Return whether everybody may read a category, or None if that is not known."""
        if connection := self._connection():
            # The next pull brings the topics of a public category that is newer than the last pull.
            return tag in connection.cursor["categories"]
        known: bool | None = self.facts.state(_STATE, {}).get(self.prefix + tag)
        if known is None and questions_tagged(self.facts, tag, self.prefix, exported_only=True):
            self.learn(tag, known := True)
        return known

    def learn(self, tag: str, is_public: bool) -> None:
        """Record whether a category is public."""
        if not (connection := self._connection()):
            self.facts.set_state(_STATE, self.facts.state(_STATE, {}) | {self.prefix + tag: is_public})
        elif not is_public:
            connection.cursor["categories"].pop(tag, None)
            save_connection(self.facts, connection)

    def _connection(self) -> Connection | None:
        """Return the folder's connection if it is to this forum and has pulled its categories."""
        connection = connection_of(self.facts)
        is_ours = connection and urlsplit(connection.url).netloc.lower() == self.host
        return connection if connection and is_ours and "categories" in connection.cursor else None


def questions_tagged(facts: Facts, tag: str, prefix: str, exported_only: bool = False) -> list[str]:
    """Return the ids of the questions that have a tag, on the site whose ids have this prefix.

    With `exported_only`, the questions that the service has received are left out.
    """
    query = "SELECT id FROM posts WHERE parent_id IS NULL AND instr(tags, ?) AND NOT (? AND received)"
    ids = [id for (id,) in facts.database.run(query, json.dumps(tag), exported_only)]
    sites = stored_sites(facts)
    return [id for id in ids if getattr(site_of_post(id, sites), "prefix", "") == prefix]
