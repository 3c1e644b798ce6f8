"""The posts that a store knows to be gone."""

from askwho.store.facts import Facts


def removed_posts(facts: Facts) -> list[tuple[str, int]]:
    """Return the id and creation time of each post that is deleted or taken out.

    A post that is absent only because the index was cut before it is not among them.
    """
    query = """SELECT id, created_at FROM posts_versions
        WHERE deleted_at NOT NULL OR (absent AND as_of >= created_at)"""
    return facts.database.run(query)
